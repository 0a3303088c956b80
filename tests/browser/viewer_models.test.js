// Tests the viewer with models, data files and the path integrator.

import assert from "node:assert/strict";
import * as runner from "node:test";
import { enterText, makeFixtureTest, readImage, waitForText, waitUntil } from "./support.js";
import {
  assertNear,
  dragPointer,
  openScene,
  readCameraAfter,
  waitForRender,
  waitForRenderedImage,
} from "./viewer_support.js";

const test = makeFixtureTest(runner);

// A square that faces the default camera, as two triangles.
const makeSquare = (size) =>
  `v -${size} -${size} -2\nv ${size} -${size} -2\nv ${size} ${size} -2\nv -${size} ${size} -2\nf 1 2 3\nf 1 3 4\n`;

test("shows and picks a model, and reloads when it or a frame's data file changes", async (fixture) => {
  fixture.writeFile("square.obj", makeSquare(1));
  for (const frame of ["00", "01"]) fixture.writeFile(`data${frame}.csv`, "x\n0\n");
  fixture.writeFile(
    "scene.gml",
    `"data##.csv" "x" column 0 get /x
1.0 1.0 1.0 point [ ] "square.obj" model x 0.0 0.0 translate 0 90.0 61 61 "a.ppm" render`,
  );
  const page = await fixture.openPage((await fixture.startViewer("scene.gml", "--samples", "1")).url);
  await waitForRenderedImage(fixture, page, "scene.gml");
  await page.click("#image", { position: { x: 25, y: 25 } });
  await waitForText(page, "#pixel-info", /solid scene.gml:2:\d+\s+face 1 .*\s+position -0.49\d+ 0.49\d+ 2.0000/);

  const countLitPixels = async () => (await readImage(page, "#image")).countPixels((red) => red > 0);
  assert.equal(await countLitPixels(), 21 * 21);
  fixture.writeFile("square.obj", makeSquare(2));
  await waitUntil(async () => assert.equal(await countLitPixels(), 41 * 41));
  await enterText(page, "#frame", "1");
  await waitForRender(page);
  fixture.writeFile("data01.csv", "x\n100\n");
  await waitUntil(async () => assert.equal(await countLitPixels(), 0));

  await enterText(page, "#frame", "2");
  await waitForText(page, "#error", /data02.csv/);
  fixture.writeFile("data02.csv", "x\n0\n");
  await waitUntil(async () => assert.equal(await countLitPixels(), 41 * 41));
});

test("takes a model file as the scene", async (fixture) => {
  fixture.writeFile("square.obj", makeSquare(1));
  const options = ["square.obj", "--size", "48x32", "--samples", "4"];
  const page = await fixture.openPage((await fixture.startViewer(...options)).url);
  await waitForRenderedImage(fixture, page, ...options);
  assert.equal(await page.inputValue("#integrator"), "path");
  await page.press("#image", "Enter");
  await waitForText(page, "#solid", /^square.obj/);
  const { target } = await readCameraAfter(page, () => dragPointer(page, 20, 0));
  [0, 0, 2].forEach((expected, axis) => assertNear(target[axis], expected));
});

test("refines a path-traced image, with controls for the integrator, exposure and focus", async (fixture) => {
  const options = ["scene.gml", "--size", "48x36", "--seed", "5", "--frames", "3"];
  const { page } = await openScene(fixture, ...options.slice(1));
  await page.evaluate(() => {
    window.statusTexts = [];
    const onChange = (records) => records.forEach((record) => window.statusTexts.push(record.addedNodes[0].data));
    new MutationObserver(onChange).observe(document.querySelector("#status"), { childList: true });
  });
  await page.selectOption("#integrator", "path");
  await waitForRenderedImage(fixture, page, ...options, "--integrator", "path");
  assert.match(await page.evaluate(() => window.statusTexts.join()), /to 4 samples.*to 16 samples.*to 64 samples/);

  await enterText(page, "#samples", "4");
  await enterText(page, "#exposure", "-1.5");
  const pathOptions = [...options, "--integrator=path", "--samples=4", "--exposure=-1.5"];
  await waitForRenderedImage(fixture, page, ...pathOptions);

  await page.click("#image", { position: { x: 10, y: 18 } });
  await page.click("#set-focus");
  await waitUntil(async () => assert.match(await page.inputValue("#focusDistance"), /^4\.\d+$/));
  const { line } = await readCameraAfter(page, () => enterText(page, "#lensRadius", "0.25"));
  await waitForRenderedImage(fixture, page, ...pathOptions, `-DCAMERA=${line.match(/0.25 4\.\d+ lens$/)[0]}`);

  await page.click("#reset");
  await page.selectOption("#integrator", "whitted");
  await waitForRenderedImage(fixture, page, ...options, "--samples", "16");
});
