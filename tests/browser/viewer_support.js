// The scene and the actions that the viewer's tests share.

import assert from "node:assert/strict";
import { assertImagesEqual, captureDownload, readImage, readPixels, waitUntil } from "./support.js";

export const makeMatteSurface = (color) => `{ /v /u /face ${color} point 1.0 0.0 1.0 }`;
export const SPHERE_INCLUDE = `${makeMatteSurface("1.0 0.0 0.0")} sphere /orb\n`;
// A sphere whose height depends on the frame, a cube at the center of the image, and a reflective ground plane.
export const SCENE = `#include "sphere.ins"
${makeMatteSurface("0.0 0.5 1.0")} cube -0.25 -0.75 3.0 translate /box
{ /v /u /face 0.8 0.8 0.8 point 0.5 0.5 9.0 } plane 0.0 -1.0 0.0 translate /ground
1.0 1.0 1.0 point [
#ifdef CAMERA
  CAMERA
#endif
] orb -2.0 frame real 0.1 mulf 4.0 translate box union ground union 2 70.0 161 121 "a.ppm" render
`;

export const waitForRender = (page) => page.waitForSelector("body[data-stage=finished]");

export async function openScene(fixture, ...args) {
  fixture.writeFile("sphere.ins", SPHERE_INCLUDE);
  fixture.writeFile("scene.gml", SCENE);
  const viewer = await fixture.startViewer("scene.gml", ...args);
  const page = await fixture.openPage(viewer.url);
  await waitForRender(page);
  return { viewer, page };
}

export async function waitForRenderedImage(fixture, page, ...args) {
  const expected = await fixture.renderImage(...args);
  await waitUntil(async () => assertImagesEqual(await readImage(page, "#image"), expected));
  await waitForRender(page);
}

/** Runs `action`, waits for the render, and returns the camera. */
export async function readCameraAfter(page, action) {
  await action();
  // A wheel event may be dispatched after `action` returns.
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  await waitForRender(page);
  const line = await page.inputValue("#camera");
  const coordinates = line.match(/-?[\d.]+(e-?\d+)?(?= )/g).map(Number);
  const [eye, target] = [coordinates.slice(0, 3), coordinates.slice(3, 6)];
  return { line, eye, target, distance: Math.hypot(...eye.map((value, axis) => value - target[axis])) };
}

export async function dragPointer(page, x, y, options) {
  const box = await page.locator("#image").boundingBox();
  const [centerX, centerY] = [box.x + box.width / 2, box.y + box.height / 2].map(Math.floor);
  await page.mouse.move(centerX, centerY);
  await page.mouse.down(options);
  await page.mouse.move(centerX + x, centerY + y, { steps: 4 });
  await page.mouse.up(options);
}

export const assertNear = (actual, expected) =>
  assert.ok(Math.abs(actual - expected) < 0.002, `${actual} is not ${expected}`);

/** Blocks each request for a band of rows until `release` is called. Previews are not blocked. */
export async function blockRefinement(page) {
  await page.evaluate(() => {
    const released = new Promise((resolve) => (window.releaseRefinement = resolve));
    const originalFetch = window.fetch;
    window.fetch = async (path, options) => {
      if (path === "render" && !JSON.parse(options.body).supersedes) await released;
      return originalFetch(path, options);
    };
  });
  return { release: () => page.evaluate(() => window.releaseRefinement()) };
}

/** Clicks Save, runs `action`, and returns the name and the pixels of the downloaded file. */
export async function saveImage(page, action = () => {}) {
  const { name, bytes } = await captureDownload(page, async () => {
    await page.click("#save");
    await action();
  });
  const bitmap = await page.evaluateHandle((array) => createImageBitmap(new Blob([new Uint8Array(array)])), [...bytes]);
  return { name, image: await readPixels(bitmap) };
}
