// Tests that apply to both the viewer and the dashboard.

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import * as runner from "node:test";
import { makeFixtureTest, waitForText } from "./support.js";

const test = makeFixtureTest(runner);

const SCENE = '1.0 1.0 1.0 point [ ] { /v /u /f u v 1.0 point 1.0 0.0 1.0 } cube 0 90.0 900 600 "a.png" render';

/** Starts a viewer, and a coordinator with one completed job. */
async function startServers(fixture) {
  fixture.writeFile("scene.gml", SCENE);
  const [viewer, coordinator] = [await fixture.startViewer("scene.gml"), await fixture.startCoordinator()];
  fixture.startWorker("one");
  await fixture.runTessera("wait", await fixture.runTessera("submit", "scene.gml"));
  return { viewer, coordinator };
}

/** Returns the HTTP status. Sends `path` verbatim, which fetch would normalize. */
async function fetchStatus(url, path, body) {
  const request = http.request(url, { path, method: body === undefined ? "GET" : "POST" }).end(body);
  const [response] = await once(request, "response");
  response.resume();
  return response.statusCode;
}

test.chromiumOnly("requires the token, and serves only assets and job images", async (fixture) => {
  const { viewer, coordinator } = await startServers(fixture);
  assert.match(viewer.url, /^http:\/\/127\.0\.0\.1:/);
  const otherUrl = new URL((await fixture.startViewer("scene.gml", "--http", "127.0.0.2:0")).url);
  assert.equal(otherUrl.hostname, "127.0.0.2");
  assert.equal((await fetch(otherUrl)).status, 200);
  assert.notEqual(otherUrl.pathname, new URL(viewer.url).pathname);
  await assert.rejects(fetch(viewer.url.replace("127.0.0.1", "127.0.0.2")));
  for (const [{ url }, route] of [
    [viewer, "config"],
    [coordinator, "removable-jobs"],
  ]) {
    const root = new URL(url).pathname;
    const wrongRoot = root.replace(/[0-9a-f]\/$/, "x/");
    assert.equal(await fetchStatus(url, root + route, '{"filter": ""}'), 200);
    assert.equal(await fetchStatus(url, root + route, "{"), 400);
    assert.equal(await fetchStatus(url, root + route), 404);
    for (const prefix of ["/", wrongRoot]) {
      for (const name of ["", "common/common.js", "image?job=1&frameIndex=0&callIndex=0"]) {
        assert.equal(await fetchStatus(url, prefix + name), 403);
      }
      assert.equal(await fetchStatus(url, prefix + route, '{"filter": ""}'), 403);
    }
    for (const name of [
      "scene.gml",
      "state/join.json",
      "../scene.gml",
      "..%2fscene.gml",
      fixture.getPath("scene.gml"),
    ]) {
      assert.equal(await fetchStatus(url, root + name), 404);
    }
    assert.equal((await fetch(url.slice(0, -1))).url, url);
  }

  const root = new URL(coordinator.url).pathname;
  const fetchImageStatus = (query) => fetchStatus(coordinator.url, `${root}image?${query}`);
  assert.equal(await fetchImageStatus("job=1&frameIndex=0&callIndex=0"), 200);
  for (const query of [
    "job=1&frameIndex=0&callIndex=1",
    "job=2&frameIndex=0&callIndex=0",
    "job=..&frameIndex=0&callIndex=0",
    "job=1&frameIndex=-1&callIndex=0",
    "",
  ]) {
    assert.equal(await fetchImageStatus(query), 422);
  }
  assert.equal(await fetchStatus(coordinator.url, "/metrics"), 200);
});

test.chromiumOnly("rejects invalid render requests, and then serves a valid one", async (fixture) => {
  fixture.writeFile("scene.gml", SCENE);
  const { url } = await fixture.startViewer("scene.gml");
  const view = { frame: 0, callIndex: 0, camera: null, width: 8, height: 8, fov: 90, depth: 0, samples: 1, pass: "" };
  const requestRender = (changes) => {
    const body = JSON.stringify({
      ...view,
      revision: 1,
      integrator: "",
      exposure: 0,
      lensRadius: 0,
      focusDistance: 1,
      wireframes: true,
      firstRow: 0,
      rowCount: 8,
      measureDistance: true,
      ...changes,
    });
    return fetchStatus(url, `${new URL(url).pathname}render`, body);
  };
  const camera = { eye: [0, 0, 0], target: [0, 0, 0], up: [0, 1, 0], orthographicHeight: 0 };
  for (const changes of [
    { width: 0 },
    { width: 9000 },
    { firstRow: -1 },
    { rowCount: 9 },
    { fov: 180 },
    { samples: -1 },
    { callIndex: 1 },
    { exposure: 100 },
    { lensRadius: -1 },
    { camera },
  ]) {
    assert.equal(await requestRender(changes), 422, JSON.stringify(changes));
  }
  assert.equal(await requestRender({ depth: "deep" }), 400);
  assert.equal(await requestRender({ revision: 2 }), 410);
  assert.equal(await requestRender({}), 200);
});

test("blocks cross-origin posts, frames and images, even with the token", async (fixture) => {
  const { viewer, coordinator } = await startServers(fixture);
  const otherServer = http.createServer((request, response) => response.end("another page")).listen(0, "127.0.0.1");
  await once(otherServer, "listening");
  const page = await fixture.openPage(`http://127.0.0.1:${otherServer.address().port}/`);
  otherServer.close();

  const body = JSON.stringify({ jobs: [1], verb: "set_priority", priority: 9 });
  for (const url of [`${viewer.url}config`, `${coordinator.url}control`]) {
    const submitted = page.waitForResponse(url);
    await page.evaluate((action) => {
      const frame = Object.assign(document.createElement("iframe"), { name: action });
      const form = Object.assign(document.createElement("form"), { action, method: "post", target: action });
      document.body.append(frame, form);
      form.submit();
    }, url);
    assert.equal((await submitted).status(), 403);
    await page.evaluate(
      (request) => fetch(request.url, { method: "POST", mode: "no-cors", body: request.body }).catch(() => {}),
      { url, body },
    );
  }
  assert.equal(JSON.parse(await fixture.runTessera("jobs", "--json")).jobs[0].priority, 0);

  const loadElement = (tag, src) =>
    page.evaluate(
      (options) =>
        new Promise((resolve) => {
          const handlers = { onload: () => resolve(true), onerror: () => resolve(false) };
          document.body.append(Object.assign(document.createElement(options.tag), { src: options.src }, handlers));
        }),
      { tag, src },
    );
  assert.equal(await loadElement("img", `${coordinator.url}thumbnail?job=1&frameIndex=0&callIndex=0`), false);
  for (const { url } of [viewer, coordinator]) {
    await loadElement("iframe", url);
    assert.ok(!page.frames().some((frame) => frame.url() === url));
  }
  // Firefox reports what it blocks as errors of the page.
  fixture.excusePageErrors(/frame-ancestors|Cross-Origin-Resource-Policy/);
});

async function openBothPages(fixture) {
  const { viewer, coordinator } = await startServers(fixture);
  const pages = [await fixture.openPage(viewer.url), await fixture.openPage(coordinator.url)];
  await waitForText(pages[0], "#status", /Finished/);
  await waitForText(pages[1], "#player-name", /a.png/);
  return pages;
}

test.chromiumOnly("follows the color scheme", async (fixture) => {
  const pages = await openBothPages(fixture);
  for (const [colorScheme, isExpectedLevel] of [
    ["light", (level) => level > 200],
    ["dark", (level) => level < 50],
  ]) {
    const colors = [];
    for (const page of pages) {
      await page.emulateMedia({ colorScheme });
      colors.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    }
    assert.equal(colors[0], colors[1]);
    assert.ok(colors[0].match(/\d+/g).every(isExpectedLevel), colors[0]);
  }
});

test("fits a narrow window, and tabs through every control", async (fixture) => {
  for (const page of await openBothPages(fixture)) {
    await page.setViewportSize({ width: 320, height: 640 });
    assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 320);
    const controls = await page.locator(":is(a, button, input, select, #image):visible:not(:disabled)").all();
    assert.ok(controls.length >= 8);
    for (const control of controls) {
      await page.keyboard.press("Tab");
      assert.ok(await control.evaluate((element) => element === document.activeElement));
    }
  }
});
