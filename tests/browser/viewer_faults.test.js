// Tests the viewer's response to errors in the scene and to faults of the connection.

import assert from "node:assert/strict";
import fs from "node:fs";
import * as runner from "node:test";
import {
  assertCaretUnderToken,
  assertImagesEqual,
  enterText,
  isInView,
  makeFixtureTest,
  readImage,
  waitForText,
  waitUntil,
} from "./support.js";
import {
  SCENE,
  SPHERE_INCLUDE,
  blockRefinement,
  dragPointer,
  openScene,
  readCameraAfter,
  waitForRender,
  waitForRenderedImage,
} from "./viewer_support.js";

const test = makeFixtureTest(runner);

test("keeps the camera after an edit, and shows errors over the last image", async (fixture) => {
  const { page } = await openScene(fixture, "--samples", "1");
  const camera = `-DCAMERA=${(await readCameraAfter(page, () => dragPointer(page, -30, 30))).line}`;
  fixture.writeFile("new.ins", SPHERE_INCLUDE.replace("1.0 0.0 0.0", "0.0 1.0 0.0"));
  fs.renameSync(fixture.getPath("new.ins"), fixture.getPath("sphere.ins"));
  await waitForRenderedImage(fixture, page, "scene.gml", camera);
  fixture.writeFile("scene.gml", SCENE.replace("cube", "cone"));
  await waitForRenderedImage(fixture, page, "scene.gml", camera);

  const lastImage = await readImage(page, "#image");
  for (const [text, error] of [
    [
      SCENE.replace("3.0 translate", "3 translate"),
      /^scene.gml:2:\d+: error: `translate` expects.*\n.*cube -0.25 -0.75 3 translate.*\n +\^/,
    ],
    [SCENE.replace("0.0 0.5 1.0", "0.0 -1.0 sqrt 1.0"), /^scene.gml:2:\d+: error: `sqrt`[^]*in this surface function/],
    ["% nothing", /neither `render` nor `preview`/],
    [`#include "more.ins"\n${SCENE}`, /^scene.gml:1:\d+: error: cannot find "more.ins"/],
  ]) {
    fixture.writeFile("scene.gml", text);
    await waitForText(page, "#error", error);
    assertImagesEqual(await readImage(page, "#image"), lastImage);
  }
  fixture.writeFile("more.ins", "");
  await waitForRenderedImage(fixture, page, "scene.gml", camera);
  assert.ok(await page.isHidden("#error"));

  fixture.writeFile("scene.gml", `${SCENE} oops`);
  await waitForText(page, "#error", /`oops` is not an operator/);
  await waitForRender(page);
});

test("ignores drags while an error shows", async (fixture) => {
  const { page } = await openScene(fixture, "--samples", "1");
  fixture.writeFile("scene.gml", "oops");
  await waitForText(page, "#error", /oops/);
  await dragPointer(page, 60, 40);
  await page.press("#image", "ArrowUp");
  fixture.writeFile("scene.gml", SCENE);
  await page.waitForSelector("#error", { state: "hidden" });
  await waitForRenderedImage(fixture, page, "scene.gml");
  await waitForText(page, "#camera-source", /^Using/);
});

test("restores the last finished image if refinement fails after the preview", async (fixture) => {
  const makeWall = (surface) =>
    `1.0 1.0 1.0 point [ ] { /v /u /face ${surface} point 1.0 0.0 1.0 } plane -90.0 rotatex 0 90.0 2 2 "a.ppm" render`;
  fixture.writeFile("scene.gml", makeWall("0.0 1.0 0.0"));
  const page = await fixture.openPage((await fixture.startViewer("scene.gml")).url);
  await waitForRender(page);
  const { release } = await blockRefinement(page);
  // The pixel centers have a u of ±0.5, and some of the 16 samples one above 0.6.
  fixture.writeFile("scene.gml", makeWall("0.6 u subf sqrt 0.0 0.0"));
  await waitUntil(async () => assert.equal((await readImage(page, "#image")).getPixel(0, 0)[1], 0));
  await release();
  await waitForText(page, "#error", /`sqrt`/);
  assert.deepEqual((await readImage(page, "#image")).getPixel(0, 0), [0, 255, 0]);
});

test("keeps the caret under its token in a narrow window", async (fixture) => {
  const { page } = await openScene(fixture, "--samples", "1");
  fixture.writeFile("scene.gml", `\t${"1 2 addi /unused ".repeat(5)}oops ${"1 /unused ".repeat(5)}`);
  await waitForText(page, "#error", /oops/);
  await page.setViewportSize({ width: 320, height: 568 });
  await assertCaretUnderToken(page, "#error", "oops");
});

test("reports a hung or lost server at any scroll position, and resumes", async (fixture) => {
  const { viewer, page } = await openScene(fixture, "--samples", "1");
  await page.setViewportSize({ width: 320, height: 400 });
  await page.locator("#help").scrollIntoViewIfNeeded();
  viewer.kill("SIGSTOP");
  await enterText(page, "#frame", "5");
  await waitForText(page, "#connection-error", /does not respond/);
  assert.ok((await page.evaluate(() => scrollY)) > 100 && (await isInView(page, "#connection-error")));
  viewer.kill("SIGCONT");
  await waitForRenderedImage(fixture, page, "scene.gml", "--frames=5");
  await page.waitForSelector("#connection-error", { state: "hidden" });

  await fixture.killProcess(viewer);
  await waitForText(page, "#connection-error", /does not respond/);
  await fixture.startViewer("scene.gml", "--http", new URL(viewer.url).host);
  await waitForText(page, "#connection-error", /has restarted. Open the new URL/);
});

test("retries each kind of request after it fails", async (fixture) => {
  const { page } = await openScene(fixture, "--samples", "2");
  const routeNames = ["config", "call", "render", "pick"];
  const failedNames = new Set();
  await page.route(new RegExp(`/(${routeNames.join("|")})$`), (route) => {
    const name = route.request().url().split("/").at(-1);
    if (failedNames.has(name)) return route.continue();
    failedNames.add(name);
    return route.abort();
  });
  await page.reload();
  await waitForRenderedImage(fixture, page, "scene.gml", "--samples", "2");
  await page.press("#image", "Enter");
  await waitForText(page, "#solid", /scene.gml:2:47/);
  assert.deepEqual([...failedNames], routeNames);
});

test("follows an edit in seven tabs that share their connections", async (fixture) => {
  const { viewer, page } = await openScene(fixture, "--samples", "1");
  const tabs = [page];
  while (tabs.length < 7) tabs.push(await fixture.openTab(page.context(), viewer.url));
  // A tab that waited for a connection would finish only when a poll of 20 s times out.
  const expectPromptRender = async (tab, frame) => {
    await tab.bringToFront();
    await enterText(tab, "#frame", String(frame));
    await tab.waitForSelector("body[data-stage=finished]", { timeout: 10_000 });
  };
  for (const [frame, tab] of tabs.entries()) await expectPromptRender(tab, frame + 1);
  fixture.writeFile("scene.gml", SCENE.replace("cube", "cone"));
  for (const [frame, tab] of tabs.entries()) {
    await tab.bringToFront();
    await waitForRenderedImage(fixture, tab, "scene.gml", `--frames=${frame + 1}`);
  }
});
