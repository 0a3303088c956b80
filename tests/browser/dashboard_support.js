// The scene and the actions that the dashboard's tests share.

import assert from "node:assert/strict";
import { waitUntil } from "./support.js";

// A wall whose red channel is ten times the frame number. With -DFAULTY, every fifth frame fails.
export const WALL_SCENE = `#ifdef FAULTY
1 frame 5 modi divi /unused
#endif
1.0 1.0 1.0 point [ ] { /v /u /face frame real 25.5 divf v 0.1 mulf 0.5 addf 1.0 point 1.0 0.0 1.0 } plane
-90.0 rotatex 0.0 0.0 3.0 translate 0 60.0 64 48 "wall.png" render
`;
export const isWall = (red, green, blue) => blue === 255;
// Options for an image of many batches, which takes about a minute to render.
export const SLOW_OPTIONS = ["--size", "640x2000", "--samples", "4096"];

export const getJobSelector = (id) => `#jobs > [data-key="${id}"]`;
export const pressJobButton = (page, id, name) =>
  page.locator(getJobSelector(id)).getByRole("button", { name }).press("Enter");
export const getJob = async (fixture, id) =>
  JSON.parse(await fixture.runTessera("jobs", "--json")).jobs.find((job) => job.id === id);

export async function openDashboard(fixture) {
  fixture.writeFile("wall.gml", WALL_SCENE);
  const coordinator = await fixture.startCoordinator();
  return { coordinator, page: await fixture.openPage(coordinator.url) };
}

/** Presses the job's Cancel or Remove button, and confirms. */
export async function discardJob(page, id, verb) {
  await pressJobButton(page, id, verb);
  await page.getByRole("button", { name: `${verb} job` }).press("Enter");
}

export const waitForJobOrder = (page, ids) =>
  waitUntil(async () =>
    assert.deepEqual(await page.$$eval("#jobs > li", (rows) => rows.map((row) => Number(row.dataset.key))), ids),
  );

/** Waits until the page has shown the result of a poll that started after this call. */
export async function waitForPoll(page) {
  for (let requestCount = 0; requestCount < 2; ++requestCount) await page.waitForRequest("**/status");
}
