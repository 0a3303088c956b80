// Tests the viewer's camera controls.

import assert from "node:assert/strict";
import * as runner from "node:test";
import { enterText, makeFixtureTest, readImage, waitForText, waitUntil } from "./support.js";
import {
  assertNear,
  dragPointer,
  makeMatteSurface,
  openScene,
  readCameraAfter,
  waitForRenderedImage,
} from "./viewer_support.js";

const test = makeFixtureTest(runner);

test("moves the camera with the mouse and keyboard, and copies it as GML", async (fixture) => {
  const { page } = await openScene(fixture, "--samples", "1");
  const initial = await readCameraAfter(page, () => {});
  assert.deepEqual(
    [initial.eye, initial.target],
    [
      [0, 0, -1],
      [0, 0, 3],
    ],
  );

  const panned = await readCameraAfter(page, () => dragPointer(page, 20, 0, { button: "right" }));
  const twentyPixels = (20 / 161) * 2 * Math.tan((35 * Math.PI) / 180) * 4;
  assertNear(panned.eye[0], -twentyPixels);
  assertNear(panned.target[0], -twentyPixels);
  const stepped = await readCameraAfter(page, () => page.keyboard.press("ArrowUp"));
  assertNear(stepped.eye[2], -0.8);
  const shifted = await readCameraAfter(page, () => page.keyboard.press("ArrowRight"));
  assertNear(shifted.eye[0], 0.2 - twentyPixels);

  const orbited = await readCameraAfter(page, () => dragPointer(page, 60, 40));
  assert.deepEqual(orbited.target, shifted.target);
  assertNear(orbited.distance, 4);
  assert.ok(orbited.eye[0] < shifted.eye[0] - 1 && orbited.eye[1] > 0.5, orbited.line);
  const rotated = await readCameraAfter(page, () => page.keyboard.press("Shift+ArrowRight"));
  assert.deepEqual(rotated.target, shifted.target);
  assert.ok(rotated.eye[0] > orbited.eye[0]);
  await page.mouse.wheel(0, -200);
  await waitUntil(async () => assert.ok((await readCameraAfter(page, () => {})).distance < 3.5));

  await page.getByRole("button", { name: "Copy camera" }).press("Enter");
  await page.evaluate(() =>
    addEventListener("paste", (event) => (window.pasted = event.clipboardData.getData("text"))),
  );
  await page.press("#x", "Control+v");
  const copied = await page.evaluate(() => window.pasted);
  assert.match(copied, /^(\S+ \S+ \S+ point +){3}camera$/);
  await waitForRenderedImage(fixture, page, "scene.gml", `-DCAMERA=${copied}`);
});

// The target is behind the cube, which is the surface at the center of the image.
const CAMERA_OPTION = "-DCAMERA=0.0 0.0 -2.0 point 0.0 0.0 5.0 point 0.0 1.0 0.0 point camera";

// Playwright cannot send a double click to Firefox.
test.chromiumOnly("orbits the scene camera's target, until a double click sets the pivot", async (fixture) => {
  const { page } = await openScene(fixture, "--samples", "1", CAMERA_OPTION);
  const orbited = await readCameraAfter(page, () => dragPointer(page, 100, 0));
  assert.deepEqual(orbited.target, [0, 0, 5]);
  assertNear(orbited.distance, 7);

  await readCameraAfter(page, () => page.click("#restore-camera"));
  await page.dblclick("#image", { position: { x: 42, y: 60 } });
  await waitForText(page, "#camera-source", /Overriding/);
  const pivoted = await readCameraAfter(page, () => {});
  assert.deepEqual(pivoted.eye, [0, 0, -2]);
  const [x, y, z] = pivoted.target;
  assertNear(Math.hypot(x + 2, y, z - 4), 1);
  assert.deepEqual((await readCameraAfter(page, () => dragPointer(page, 50, 0))).target, pivoted.target);
  assert.deepEqual((await readImage(page, "#image")).getPixel(80, 60), [255, 0, 0]);
});

test.chromiumOnly("zooms on a pinch, on a touch screen and on a touchpad", async (fixture) => {
  const { page } = await openScene(fixture, "--samples", "1", CAMERA_OPTION);
  const session = await page.context().newCDPSession(page);
  const box = await page.locator("#image").boundingBox();
  const touch = (type, ...offsets) =>
    session.send("Input.dispatchTouchEvent", {
      type,
      touchPoints: offsets.map((offset, id) => ({ id, x: box.x + 80 + offset, y: box.y + 60 })),
    });
  const pinched = await readCameraAfter(page, async () => {
    await touch("touchStart", -30, 30);
    for (const offset of [40, 50, 60]) await touch("touchMove", -offset, offset);
    await touch("touchEnd");
  });
  assert.ok(Math.abs(pinched.distance - 3.5) < 0.1, pinched.line);
  assert.ok(Math.abs(pinched.eye[0]) < 0.1, pinched.line);
  assert.ok(await page.isHidden("#pixel-info"));

  await page.hover("#image");
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, 100 * Math.log(2));
  await waitUntil(async () => assertNear((await readCameraAfter(page, () => {})).distance, 2 * pinched.distance));
});

test("keeps the camera and settings across a reload, and says when it overrides the scene's camera", async (fixture) => {
  const { page } = await openScene(fixture, "--samples", "1");
  await waitForText(page, "#camera-source", /^Using the scene's camera$/);
  const { line } = await readCameraAfter(page, () => dragPointer(page, -30, 30));
  for (const [id, value] of Object.entries({ fov: "50", samples: "3", frame: "4" }))
    await enterText(page, `#${id}`, value);
  await page.selectOption("#pass", "normal");
  await page.reload();
  const options = ["scene.gml", "--samples=3", "--frames=4", "--show=normal"];
  await waitForRenderedImage(fixture, page, ...options, "--fov=50", `-DCAMERA=${line}`);
  assert.deepEqual(await Promise.all(["#fov", "#frame", "#pass"].map((id) => page.inputValue(id))), [
    "50",
    "4",
    "normal",
  ]);
  await waitForText(page, "#camera-source", /^Overriding the scene's camera$/);

  await page.click("#restore-camera");
  await waitForRenderedImage(fixture, page, ...options);
  await waitForText(page, "#camera-source", /^Using/);
});

test("frames the bounded part of a `preview` that includes a plane", async (fixture) => {
  const ball = `${makeMatteSurface("1.0 0.0 0.0")} sphere 50.0 1.0 -20.0 translate`;
  fixture.writeFile("scene.gml", `${ball} ${makeMatteSurface("0.0 0.0 1.0")} plane union 40.0 61 61 preview`);
  const page = await fixture.openPage((await fixture.startViewer("scene.gml", "--samples", "1")).url);
  assert.deepEqual((await readCameraAfter(page, () => {})).target, [50, 1, -20]);
  const redCount = (await readImage(page, "#image")).countPixels((red) => red > 0);
  assert.ok(redCount > 600 && redCount < 2900, `${redCount} pixels`);
});

test("zooms and pans an orthographic camera, and copies it as GML", async (fixture) => {
  const { page } = await openScene(fixture, "--samples", "1", `${CAMERA_OPTION} 6.05 orthographic`);
  assertNear((await readCameraAfter(page, () => dragPointer(page, 20, 0, { button: "right" }))).eye[0], -1);
  await page.mouse.wheel(0, -200);
  await waitUntil(async () => assert.match(await page.inputValue("#camera"), /camera +4\.\d+ orthographic$/));
  await waitForRenderedImage(fixture, page, "scene.gml", `-DCAMERA=${await page.inputValue("#camera")}`);
});
