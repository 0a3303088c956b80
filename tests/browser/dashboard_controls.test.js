// Tests the dashboard's job list and its controls.

import assert from "node:assert/strict";
import * as runner from "node:test";
import { isInView, makeFixtureTest, waitForText, waitForValue, waitUntil } from "./support.js";
import {
  WALL_SCENE,
  discardJob,
  getJob,
  getJobSelector,
  openDashboard,
  pressJobButton,
  waitForJobOrder,
  waitForPoll,
} from "./dashboard_support.js";

const test = makeFixtureTest(runner);

test("lists active jobs first, filters them, and removes finished ones", async (fixture) => {
  const { page } = await openDashboard(fixture);
  for (const name of ["Teapot", "bunny", "teapot-2", "dragon", "lucy"]) {
    await fixture.runTessera("submit", "wall.gml", "--name", name);
  }
  await fixture.runTessera("cancel", "1", "3", "5");
  await fixture.runTessera("pause", "2");
  await waitForJobOrder(page, [4, 2, 5, 3, 1]);
  await waitForText(page, getJobSelector(4), /^4 · dragon\s+admin\s+running/);
  for (const [filter, ids] of Object.entries({ PAUSED: [2], "admin dragon": [4], 5: [5], teapot: [3, 1] })) {
    await page.fill("#filter", filter);
    await waitForJobOrder(page, ids);
  }
  await page.fill("#filter", "teapot");
  await page.press("#remove-finished", "Enter");
  await waitForText(page, "#question", /^Remove 2 finished jobs of admin\?/);
  await page.press("#confirm", "Enter");
  await page.fill("#filter", "");
  await waitForJobOrder(page, [4, 2, 5]);
  await discardJob(page, 5, "Remove");
  await waitForJobOrder(page, [4, 2]);
});

test("applies a double click once, and asks before it cancels", async (fixture) => {
  const { page } = await openDashboard(fixture);
  await fixture.runTessera("submit", "wall.gml", "--name", "teapot");
  // The button's label changes between the two clicks.
  await page.click(`${getJobSelector(1)} .toggle`);
  await waitForText(page, `${getJobSelector(1)} .toggle`, /Resume/);
  await page.locator(`${getJobSelector(1)} .toggle`).dispatchEvent("click", { detail: 2 });
  await page.dblclick(`${getJobSelector(1)} .discard`);
  await waitForText(page, "#question", /^Cancel job 1 · teapot, of admin\?$/);
  await page.keyboard.press("Escape");
  await pressJobButton(page, 1, "Cancel");
  await page.keyboard.press("Enter");
  await waitForPoll(page);
  assert.ok(await page.isHidden("#confirmation"));
  assert.equal((await getJob(fixture, 1)).state, "paused");
});

test("moves no row while the pointer is over the list", async (fixture) => {
  const { page } = await openDashboard(fixture);
  for (let count = 0; count < 3; ++count) await fixture.runTessera("submit", "wall.gml");
  await fixture.runTessera("cancel", "1");
  await fixture.runTessera("pause", "3");
  await waitForJobOrder(page, [2, 3, 1]);
  const button = page.locator(`${getJobSelector(3)} .discard`);
  await button.hover();
  const box = await button.boundingBox();
  await fixture.runTessera("submit", "wall.gml");
  await fixture.runTessera("cancel", "2");
  await fixture.runTessera("remove", "2");
  await page.waitForSelector(`${getJobSelector(2)}[inert]`);
  await waitForJobOrder(page, [2, 3, 1, 4]);
  assert.deepEqual(await button.boundingBox(), box);
  await page.hover("h1");
  await waitForJobOrder(page, [4, 3, 1]);
});

test("changes a priority only to a value that the user entered knowingly", async (fixture) => {
  const { page } = await openDashboard(fixture);
  await fixture.runTessera("submit", "wall.gml");
  const field = `${getJobSelector(1)} input`;
  await page.click(field, { position: { x: 4, y: 10 } });
  await page.mouse.wheel(0, -120);
  await waitForPoll(page);
  assert.equal(await page.inputValue(field), "0");
  await fixture.runTessera("priority", "1", "5");
  await waitForValue(page, field, "5");

  await page.fill(field, "2");
  await fixture.runTessera("priority", "1", "7");
  await waitForPoll(page);
  await page.press(field, "Enter");
  await waitForText(page, "#notice", /^Priority 2 was not applied/);
  await waitForValue(page, field, "7");
  await page.press(field, "ArrowUp");
  await waitUntil(async () => assert.equal((await getJob(fixture, 1)).priority, 8));
});

test("is usable from the keyboard with 40 jobs", async (fixture) => {
  const { page } = await openDashboard(fixture);
  for (let count = 0; count < 40; ++count) await fixture.runTessera("submit", "wall.gml");
  await page.waitForSelector(getJobSelector(40));
  const pressKeys = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await page.focus("#remove-finished");
  await pressKeys("Tab", "End", "ArrowUp", "Enter");
  await waitForText(page, "#job-title", /^Job 39 /);
  assert.ok(await isInView(page, ":focus"));
  await pressKeys("Tab", "Tab", "Enter");
  // The row moves, and keeps the focus.
  await waitForText(page, `${getJobSelector(39)} :focus`, /Resume/);
  await pressKeys("Tab", "Tab");
  assert.equal(await page.getAttribute(":focus", "id"), "cursor");
});

test("cuts off no name at a width of 320 pixels", async (fixture) => {
  const { page } = await openDashboard(fixture);
  const name = `${"turntable_".repeat(8)}final`;
  fixture.writeFile(`${name}.gml`, WALL_SCENE.replace("wall.png", `${name}.png`));
  fixture.startWorker(name.slice(0, 40));
  await fixture.runTessera("wait", await fixture.runTessera("submit", `${name}.gml`));
  await waitForText(page, "#player-name", /final.png$/);
  for (const width of [1280, 320]) {
    await page.setViewportSize({ width, height: 568 });
    const clippedElements = await page.$$eval("html, section, #jobs, li, .name, button, th, td", (elements) =>
      elements
        .filter((element) => element.scrollWidth > element.clientWidth + 1)
        .map((element) => element.tagName + element.className),
    );
    assert.deepEqual(clippedElements, []);
  }
});

test("drains and undrains a worker", async (fixture) => {
  const { page } = await openDashboard(fixture);
  fixture.startWorker("one");
  await page.getByRole("button", { name: "Drain" }).click();
  await waitForText(page, "#workers .state", /^drained$/);
  await fixture.runTessera("submit", "wall.gml");
  await waitForPoll(page);
  assert.equal((await getJob(fixture, 1)).frames_done, 0);
  await page.getByRole("button", { name: "Undrain" }).press("Enter");
  await waitForText(page, `${getJobSelector(1)} .state`, /done/);
});

test("shows a user the progress of all jobs, and the contents and controls of only their own", async (fixture) => {
  const { coordinator, page } = await openDashboard(fixture);
  fixture.startWorker("one");
  for (const user of ["alice", "bob"]) {
    fixture.writeFile(`${user}.json`, await fixture.runTessera("user", "add", user));
    await fixture.runTessera("submit", "wall.gml", "--frames=4-5", "-DFAULTY", `--join=${user}.json`, "--name=shot");
  }
  const url = await fixture.runTessera("dashboard", "--join", "alice.json");
  assert.notEqual(url, coordinator.url);
  await page.goto(url);
  await waitForText(page, "#user", /^alice$/);
  await waitForText(page, "#job", /^Job 1 [^]*`divi`[^]*Download/);
  await waitForText(page, getJobSelector(2), /^2 · shot\s+bob\s+failed\s+Priority\s+1 of 2 frames · 1 failed\s*$/);
  await page.click(`${getJobSelector(2)} a`);
  await waitForText(page, "#job", /^Job 2 [^]*Only this job's owner/);
  assert.doesNotMatch(await page.innerText("#job"), /divi|wall|Download/);
  assert.equal(await page.locator(`:is(${getJobSelector(2)}, #workers) :is(button, input):visible:enabled`).count(), 0);

  const post = (route, body) => fetch(url + route, { method: "POST", body: JSON.stringify(body) });
  const status = await post("status", { job: 2, filter: "bob", jobLimit: 9, diagnosticLimit: 9 });
  assert.doesNotMatch(await status.text(), /divi|wall|worker.json/);
  for (const response of await Promise.all([
    ...["image", "thumbnail", "live-preview"].map((route) => fetch(`${url}${route}?job=2&frameIndex=0&callIndex=0`)),
    post("images", { job: 2, frameIndex: 0, callIndex: 0, count: 1, reverse: false }),
    post("control", { jobs: [2], verb: "remove", priority: 0 }),
    post("drain", { worker: "one", drained: true }),
  ])) {
    assert.equal(response.status, 422);
    assert.match(await response.text(), /bob|administrator|another user/);
  }
  await page.click("#remove-finished");
  await waitForText(page, "#question", /^Remove 1 finished job of alice\?/);
  await page.click("#confirm");
  await waitUntil(async () => assert.equal(await getJob(fixture, 1), undefined));

  await fixture.runTessera("user", "remove", "alice");
  await fixture.runTessera("user", "add", "alice");
  await waitForText(page, "#connection-error", /^Your account was removed/);
});

test("`tessera dashboard` opens the browser without the token on its command line", async (fixture) => {
  fixture.stubXdgOpen();
  const coordinator = await fixture.startCoordinator();
  assert.equal(await fixture.runTessera("dashboard"), coordinator.url);
  fixture.environment.DISPLAY = ":99";
  await fixture.runTessera("dashboard", "--no-open");
  await fixture.runTessera("dashboard");
  const page = await fixture.openPage(`file://${await fixture.waitForOpenedFile()}`);
  await waitForText(page, "#user", /^admin$/);
});
