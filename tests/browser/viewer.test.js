import assert from "node:assert/strict";
import fs from "node:fs";
import * as runner from "node:test";
import {
  HTML_INJECTION,
  assertImagesEqual,
  enterText,
  makeFixtureTest,
  readImage,
  waitForText,
  waitForValue,
  waitUntil,
} from "./support.js";
import {
  SCENE,
  SPHERE_INCLUDE,
  blockRefinement,
  dragPointer,
  makeMatteSurface,
  openScene,
  readCameraAfter,
  saveImage,
  waitForRender,
  waitForRenderedImage,
} from "./viewer_support.js";

const test = makeFixtureTest(runner);

// Its surface function counts down from STEPS at every hit.
const SLOW_SCENE = `{ /self /n n 0 eqi { 0.0 } { n 1 subi self self apply } if } /countdown
1.0 1.0 1.0 point [ ] { /v /u /face u 0.0 mulf floor STEPS addi countdown countdown apply 1.0 0.0 point 1.0 0.0 1.0 }
sphere 0.0 0.0 1.0 translate 0 60.0 160 120 "slow.ppm" render`;

test("shows a low-resolution preview, and refines it to the pixels of `tessera render`", async (fixture) => {
  const { page } = await openScene(fixture);
  const { release } = await blockRefinement(page);
  await enterText(page, "#height", "960");
  await enterText(page, "#width", "1280");
  await enterText(page, "#samples", "2");
  await waitForText(page, "#status", /Refining/);
  const preview = await readImage(page, "#image");
  const expected = await fixture.renderImage("scene.gml", "--size", "1280x960", "--samples", "2");
  assert.deepEqual(preview.getPixel(640, 480), expected.getPixel(640, 480));
  assert.ok(!preview.rgb.equals(expected.rgb));
  await release();
  await waitForRender(page);
  assertImagesEqual(await readImage(page, "#image"), expected);
});

test("saves the finished image of the view that was clicked, named for its call and frame", async (fixture) => {
  const { page } = await openScene(fixture);
  const renderFrame = (frame) => fixture.renderImage("scene.gml", "--samples", "16", `--frames=${frame}`);
  const finished = await saveImage(page);
  assert.equal(finished.name, "a-0000.png");
  assertImagesEqual(finished.image, await renderFrame(0));

  const { release } = await blockRefinement(page);
  await page.locator("#frame").selectText();
  await page.keyboard.type("7");
  const deferred = await saveImage(page, async () => {
    await waitForText(page, "#save", /when done/);
    await enterText(page, "#frame", "12");
    await waitForText(page, "#status", /Refining/);
    await release();
  });
  assert.equal(deferred.name, "a-0007.png");
  assertImagesEqual(deferred.image, await renderFrame(7));
  await waitForRenderedImage(fixture, page, "scene.gml", "--samples", "16", "--frames=12");

  const lastImage = await readImage(page, "#image");
  fixture.writeFile("scene.gml", "oops");
  await waitForText(page, "#error", /oops/);
  assertImagesEqual((await saveImage(page)).image, lastImage);
});

test("saves nothing if an edit interrupts the image", async (fixture) => {
  const { page } = await openScene(fixture);
  page.on("download", () => assert.fail("a preview was saved"));
  const { release } = await blockRefinement(page);
  await enterText(page, "#frame", "3");
  await waitForText(page, "#status", /Refining/);
  await page.click("#save");
  fixture.writeFile("scene.gml", "oops");
  await waitForText(page, "#error", /oops/);
  await release();
  await waitForText(page, "#notice", /^The image was not saved: the scene has been edited$/);
  await waitForText(page, "#save", /^Save image$/);
});

test("updates a focused field from the scene, and reverts a rejected value", async (fixture) => {
  const { page } = await openScene(fixture, "--samples", "1");
  await page.focus("#fov");
  fixture.writeFile("scene.gml", SCENE.replace("70.0", "55.0"));
  await waitForValue(page, "#fov", "55");
  for (const [selector, text, expected] of [
    ["#fov", "200", "55"],
    ["#fov", "", "55"],
    ["#depth", "1.5", "2"],
    ["#samples", "5000", "1"],
    ["#frame", "1e30", "0"],
  ]) {
    await enterText(page, selector, text);
    assert.equal(await page.inputValue(selector), expected);
  }
  await waitForText(page, "#notice", /^Frame was not changed\. \w/);

  // Text that is being typed survives an edit.
  await page.fill("#width", "9");
  fixture.writeFile("scene.gml", SCENE);
  await waitForValue(page, "#fov", "70");
  assert.equal(await page.inputValue("#width"), "9");
  await page.keyboard.press("Escape");
  assert.equal(await page.inputValue("#width"), "161");
  await waitForRenderedImage(fixture, page, "scene.gml");
});

test("matches the `tessera render` option for each control", async (fixture) => {
  const { page } = await openScene(fixture, "--samples", "1", "--frames", "0-20", "--gamma", "srgb");
  const options = ["scene.gml", "--gamma", "srgb"];
  const expectRender = (...extraArgs) => waitForRenderedImage(fixture, page, ...options, ...extraArgs);
  await expectRender();
  for (const [id, value] of Object.entries({ fov: "50.5", depth: "0", samples: "4" })) {
    await enterText(page, `#${id}`, value);
    options.push(`--${id}`, value);
    await expectRender();
  }
  await enterText(page, "#width", "200");
  await enterText(page, "#height", "90");
  options.push("--size", "200x90");
  await expectRender();
  await page.press("#timeline", "End");
  await expectRender("--frames", "20");
  await enterText(page, "#frame", "-3");
  options.push("--frames=-3");
  await expectRender();
  for (const pass of ["uv", "normal"]) {
    await page.selectOption("#pass", pass);
    await expectRender("--show", pass);
  }

  await page.click("#reset");
  await waitForRenderedImage(
    fixture,
    page,
    "scene.gml",
    "--gamma",
    "srgb",
    "--frames=-3",
    "--samples",
    "4",
    "--show",
    "normal",
  );
  await page.click("#fit");
  await waitUntil(async () =>
    assert.deepEqual(await page.locator("#image").boundingBox(), await page.locator("#viewport").boundingBox()),
  );
});

test("shows a picked pixel's value, solid, face, u and v", async (fixture) => {
  const { page } = await openScene(fixture);
  await page.click("#image", { position: { x: 80, y: 60 } });
  await waitForText(
    page,
    "#pixel-info",
    /value 0.0000 0.5000 1.0000\s+solid scene.gml:2:47\s+face 0 u 0.2500 v 0.7500\s+position -?0.0000 -?0.0000 3.0000\s+\{.* cube /,
  );
  await enterText(page, "#x", "34");
  await waitForText(page, "#pixel-info", /value 1.0000 0.0000 0.0000\s+solid sphere.ins:1:47/);
  await enterText(page, "#y", "0");
  await waitForText(page, "#pixel-info", /value 0.0000 0.0000 0.0000\s+solid none$/);
  await page.press("#image", "Enter");
  await waitForText(page, "#solid", /scene.gml:2:47/);
});

test("lists each call, lights a `preview` from the camera, and draws wireframes", async (fixture) => {
  const white = makeMatteSurface("1.0 1.0 1.0");
  const drilled = `${white} sphere ${white} cylinder 0.3 4.0 0.3 scale 0.0 -2.0 0.0 translate difference`;
  fixture.writeFile("sphere.ins", SPHERE_INCLUDE);
  fixture.writeFile("scene.gml", `${SCENE}${drilled} 40.0 151 151 preview\n${white} cube 90.0 8 8 preview`);
  const page = await fixture.openPage((await fixture.startViewer("scene.gml", "--samples", "1")).url);
  await waitForText(page, "#call", /^1. a.ppm\n2. preview at scene.gml:9:\d+\n3. preview at scene.gml:10:\d+$/);
  await waitForRenderedImage(fixture, page, "scene.gml");

  await page.selectOption("#call", { index: 1 });
  for (const move of [() => {}, () => dragPointer(page, 400, 0)]) {
    await readCameraAfter(page, move);
    const shaded = await readImage(page, "#image");
    assert.equal(shaded.width, 151);
    assert.ok(shaded.getPixel(75, 75)[0] > 220 && shaded.getPixel(110, 75)[0] < 180 && shaded.getPixel(2, 75)[0] === 0);
    assert.equal(
      shaded.countPixels((red, green, blue) => red !== blue),
      0,
    );
  }
  await page.check("#wireframes");
  await waitForRender(page);
  const outlined = await readImage(page, "#image");
  assert.ok(outlined.countPixels((red, green, blue) => blue > red + 20) > 200, "the sphere has no wireframe");
  assert.ok(
    outlined.countPixels((red, green, blue) => red > blue + 20) > 200,
    "the subtracted cylinder has no wireframe",
  );

  fixture.writeFile("scene.gml", SCENE);
  await page.uncheck("#wireframes");
  await waitForRenderedImage(fixture, page, "scene.gml");
  await page.waitForSelector("#calls", { state: "hidden" });
});

test("follows the selected call when calls are inserted above it or its line is edited", async (fixture) => {
  const makeCall = (color, width, operator) =>
    `${operator === "preview" ? "" : "1.0 1.0 1.0 point [ ]"} ${makeMatteSurface(color)} sphere 0.0 0.0 3.0 translate ` +
    (operator === "preview" ? `60.0 ${width} 20 preview` : `0 60.0 ${width} 20 "${operator}" render`);
  const writeCalls = (...calls) => fixture.writeFile("scene.gml", calls.join("\n"));
  const [first, second] = [makeCall("1.0 0.0 0.0", 21, "a.ppm"), makeCall("0.0 1.0 0.0", 22, "b.ppm")];
  const inserted = makeCall("0.0 0.0 1.0", 23, "c.ppm");
  const [firstPreview, secondPreview] = [24, 25].map((width) => makeCall("1.0 1.0 1.0", width, "preview"));
  writeCalls(first, second);
  const page = await fixture.openPage((await fixture.startViewer("scene.gml")).url);
  const expectCall = async (label, width) => {
    await waitUntil(async () => assert.match(await page.inputValue("#call"), label));
    await waitForRender(page);
    assert.equal((await readImage(page, "#image")).width, width);
  };
  await page.selectOption("#call", { index: 1 });
  await expectCall(/^2. b.ppm/, 22);
  writeCalls(inserted, first, second);
  await expectCall(/^3. b.ppm/, 22);
  writeCalls(inserted, "oops", first, second);
  await waitForText(page, "#error", /oops/);
  writeCalls(secondPreview, inserted, first, makeCall("0.0 1.0 0.0", 32, "b.ppm"));
  await expectCall(/^4. b.ppm/, 32);

  await page.selectOption("#call", { index: 0 });
  await expectCall(/^1. preview/, 25);
  writeCalls(firstPreview, first, secondPreview);
  await expectCall(/^3. preview at scene.gml:3:/, 25);
  await page.reload();
  await expectCall(/^3. preview at scene.gml:3:/, 25);
  assert.equal((await saveImage(page)).name, "scene-preview3-0000.png");
});

test("shows the output of `print`", async (fixture) => {
  const { page } = await openScene(fixture, "--samples", "1");
  fixture.writeFile("scene.gml", `frame 40 addi print\n${SCENE}`);
  await waitForText(page, "#messages", /^scene.gml:1:15.*40$/);
  await enterText(page, "#frame", "2");
  await waitForText(page, "#messages", /^scene.gml:1:15.*42$/);
});

test("cancels a long render on new input", async (fixture) => {
  fixture.writeFile("scene.gml", SLOW_SCENE.replace("STEPS", "5000000"));
  const page = await fixture.openPage((await fixture.startViewer("scene.gml")).url);
  await Promise.all([page.waitForRequest("**/render"), page.reload()]);
  fixture.writeFile("scene.gml", SLOW_SCENE.replace("STEPS", "100"));
  await waitForRender(page);

  await enterText(page, "#samples", "4096");
  await enterText(page, "#width", "4000");
  await enterText(page, "#height", "3000");
  await waitForText(page, "#status", /Refining/);
  await page.click("#reset");
  await enterText(page, "#samples", "1");
  await waitForRenderedImage(fixture, page, "scene.gml");
});

test("warns of a camera inside a solid, and exits on SIGINT", async (fixture) => {
  const { viewer, page } = await openScene(fixture);
  fixture.writeFile("sphere.ins", SPHERE_INCLUDE.replace("sphere", "sphere 9.0 uscale"));
  await waitForText(page, "#warning", /^sphere.ins:1:47: warning: the camera is inside/);
  assert.deepEqual(await fixture.killProcess(viewer, "SIGINT"), [0, null]);
  await page.waitForSelector("#connection-error");
});

test("shows names and errors as text", async (fixture) => {
  const name = `${HTML_INJECTION}.gml`;
  fixture.writeFile("sphere.ins", SPHERE_INCLUDE);
  fixture.writeFile(
    name,
    `${SCENE.replace("a.ppm", HTML_INJECTION).replace("/box", `/box % ${HTML_INJECTION}`)} orb 9.0 9 9 preview "${HTML_INJECTION}" 1 addi`,
  );
  const page = await fixture.openPage((await fixture.startViewer(name)).url);
  await waitForRender(page);
  await page.press("#image", "Enter");
  for (const selector of ["#scene", "#call", "#error", "#solid", "#excerpt"]) {
    await waitForText(page, selector, /<img src=x onerror=alert\(1\)>/);
  }
  assert.equal(await page.locator("img[src=x]").count(), 0);
});

test("opens the desktop's browser without the token on its command line", async (fixture) => {
  fixture.stubXdgOpen();
  await openScene(fixture);
  fixture.environment.DISPLAY = ":99";
  await fixture.startViewer("scene.gml", "--no-open");
  const viewer = await fixture.startViewer("scene.gml");

  const file = await fixture.waitForOpenedFile();
  const page = await fixture.openPage(`file://${file}`);
  await waitForRender(page);
  assert.equal(page.url(), viewer.url);
  await fixture.killProcess(viewer, "SIGINT");
  assert.ok(!fs.existsSync(file));
});
