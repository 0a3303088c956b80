import assert from "node:assert/strict";
import fs from "node:fs";
import * as runner from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  HTML_INJECTION,
  assertCaretUnderToken,
  assertImagesEqual,
  captureDownload,
  makeFixtureTest,
  readImage,
  waitForText,
  waitUntil,
} from "./support.js";
import {
  SLOW_OPTIONS,
  WALL_SCENE,
  discardJob,
  getJob,
  getJobSelector,
  isWall,
  openDashboard,
  pressJobButton,
} from "./dashboard_support.js";

const test = makeFixtureTest(runner);

// The live preview's color for rendered pixels that it lacks.
const isGapColor = (red, green, blue) => red === 128 && green === 128 && blue === 128;

/** Returns one letter per timeline cell: the initial of the legend entry that has the cell's color. */
async function readTimeline(page, cellCount) {
  const timeline = await readImage(page, "#frame-states");
  const legend = await page.$$eval("#legend [data-state]", (entries) =>
    entries.map((entry) => [getComputedStyle(entry, "::before").backgroundColor, entry.textContent[0]]),
  );
  const letters = Object.fromEntries(legend);
  const getCellCenter = (cell) => Math.floor(((cell + 0.5) * timeline.width) / cellCount);
  return Array.from(
    { length: cellCount },
    (_, cell) => letters[`rgb(${timeline.getPixel(getCellCenter(cell), 0).join(", ")})`],
  ).join("");
}

test.chromiumOnly("lists workers with their heartbeat age", async (fixture) => {
  const { page } = await openDashboard(fixture);
  await waitForText(page, "main", /No jobs[^]*No workers are connected/);
  fixture.startWorker("node-10", 2);
  const suspendedWorker = fixture.startWorker("node-9");
  await waitForText(
    page,
    "#workers",
    /^node-9\t127.0.0.1:\d+\tidle\t1\t(avx512|avx2|sse4|neon)\t0.00\t[^]*node-10\t\S+\tidle\t2\t/,
  );
  await waitForText(page, "#summary", /2 workers · 3 threads/);
  suspendedWorker.kill("SIGSTOP");
  await waitForText(page, "#workers", /^node-9.*\t([7-9]|\d\d) s ago\s+Drain\s+node-10.*\tjust now\s/);
  await fixture.killProcess(suspendedWorker);
  await fixture.runTessera("submit", "wall.gml", "--size", "2000x2000", "--samples", "16", "--frames", "1-1000");
  await waitForText(
    page,
    "#workers",
    /^node-9\t\S*\toffline\t[^]*node-10\t\S+\tbusy\t2\t\w+\t(?!0.00)[\d.]+\tjust now/,
  );
  await waitForText(page, "#summary", /1 worker · 2 threads/);
});

test("shows a job's progress and remaining time, and applies its controls", async (fixture) => {
  const { page } = await openDashboard(fixture);
  await fixture.runTessera("submit", "wall.gml", "--frames", "1-100000", "--samples", "256");
  await waitForText(page, getJobSelector(1), /running[^]*\n0 of 100,000 frames · no workers/);
  fixture.startWorker("one");
  await waitForText(page, getJobSelector(1), /running[^]*\n[1-9][\d,]* of 100,000 frames · \d+ (s|min|h \d+ min) left/);
  assert.ok((await page.locator(`${getJobSelector(1)} progress`).evaluate((bar) => bar.value)) > 0);
  await waitUntil(async () => assert.match(await readTimeline(page, 400), /^[dr]+q+$/));

  for (const [button, state] of [
    ["Pause", "paused"],
    ["Resume", "running"],
    ["Cancel", "cancelled"],
    ["Retry", "running"],
  ]) {
    await (button === "Cancel" ? discardJob : pressJobButton)(page, 1, button);
    await waitForText(page, `${getJobSelector(1)} .state`, new RegExp(state));
    assert.equal((await getJob(fixture, 1)).state, state);
  }
  await page.fill(`${getJobSelector(1)} input`, "-7");
  await page.keyboard.press("Enter");
  await waitUntil(async () => assert.equal((await getJob(fixture, 1)).priority, -7));
  await page.keyboard.press("Tab");
  await fixture.runTessera("priority", "1", "3");
  await waitUntil(async () => assert.equal(await page.inputValue(`${getJobSelector(1)} input`), "3"));
});

test.chromiumOnly("lists 500 workers, and shows one failed frame among 100,000", async (fixture) => {
  const { page } = await openDashboard(fixture);
  for (let workerCount = 0; workerCount < 500;) {
    do fixture.startWorker(`node-${++workerCount}`);
    while (workerCount % 100 > 0);
    await waitForText(page, "#summary", new RegExp(`^${workerCount} workers`));
  }
  assert.equal(await page.locator("#workers > tr").count(), 500);
  fixture.writeFile("animation.gml", `1 frame 7 subi divi\n${WALL_SCENE}`);
  await fixture.runTessera("submit", "animation.gml", "--frames", "1-100000", "--size", "4x4");
  await waitForText(page, getJobSelector(1), /of 100,000 frames · 1 failed/);
  await pressJobButton(page, 1, "Pause");
  await waitForText(page, `${getJobSelector(1)} .state`, /paused/);
  await waitForText(page, "#diagnostics", /^Frame 7\n/);
  await waitUntil(async () => assert.match(await readTimeline(page, 400), /^f[drq]+q$/));
});

test("shows failed frames and their errors, before and after a restart", async (fixture) => {
  const { coordinator, page } = await openDashboard(fixture);
  await fixture.runTessera("submit", "wall.gml", "--frames", "1-12", "-DFAULTY");
  await waitUntil(async () => assert.match(await readTimeline(page, 12), /^q{4}[qf]q{4}[qf]qq$/));
  fixture.startWorker("one");
  const expectFailures = async () => {
    await waitForText(
      page,
      getJobSelector(1),
      /failed[^]*\n10 of 12 frames · 2 failed[^]*wall.gml:2:16: error: `divi`/,
    );
    await waitForText(
      page,
      "#diagnostics",
      /^Frames 5,10\nwall.gml:2:16: error: .*\n {2}1 frame 5 modi divi \/unused\n +\^$/,
    );
    await waitUntil(async () => assert.equal(await readTimeline(page, 12), "ddddfddddfdd"));
  };
  await expectFailures();

  await fixture.killProcess(coordinator);
  await waitForText(page, "#connection-error", /Disconnected from the coordinator/);
  await pressJobButton(page, 1, "Retry");
  await waitForText(page, "#notice", /did not respond/);
  const restarted = await fixture.startCoordinator(coordinator);
  await waitForText(page, "#connection-error", /has restarted.*run: tessera dashboard --join/);
  await page.goto(await fixture.runTessera("dashboard"));
  await expectFailures();
  restarted.kill("SIGSTOP");
  await waitForText(page, "#connection-error", /Disconnected from the coordinator/);
  restarted.kill("SIGCONT");
  await page.waitForSelector("#connection-error", { state: "hidden" });
});

test("shows every error and warning, and keeps the error line of a paused job", async (fixture) => {
  const { page } = await openDashboard(fixture);
  await page.setViewportSize({ width: 320, height: 2000 });
  // Each frame but the first fails with its own index in the message.
  fixture.writeFile("errors.gml", `${"1 /unused ".repeat(6)}[ 0 ] frame get /unused\n${WALL_SCENE}{ } cube`);
  await fixture.runTessera("submit", "errors.gml", "--frames", "0-120");
  await waitForText(page, getJobSelector(1), /120 failed/);
  await pressJobButton(page, 1, "Pause");
  await waitForText(page, getJobSelector(1), /paused[^]*errors.gml:1:73: error: `get`/);
  await assertCaretUnderToken(page, "#diagnostics > :first-child", "get");
  await page.click("#more-diagnostics");
  await waitForText(page, "#diagnostics", /\nFrame 120\nerrors.gml:1:73: error: [^]*warning: /);
  assert.equal(await page.locator("#diagnostics .error").count(), 120);
});

test("says that a linked job was removed, and shows no other job", async (fixture) => {
  const { coordinator, page } = await openDashboard(fixture);
  for (let count = 0; count < 2; ++count) await fixture.runTessera("submit", "wall.gml");
  await page.goto(`${coordinator.url}#2`);
  await waitForText(page, "#job-title", /^Job 2/);
  await fixture.runTessera("cancel", "2");
  await fixture.runTessera("remove", "2");
  await page.waitForSelector("#missing-job");
  await waitForText(page, "#missing-job", /^Job 2 does not exist/);
  assert.ok(await page.isHidden("#job"));
  await page.click(`${getJobSelector(1)} a`);
  await waitForText(page, "#job-title", /^Job 1/);
  assert.ok(await page.isHidden("#missing-job"));
});

test("retries a failed image list and failed thumbnails", async (fixture) => {
  const { page } = await openDashboard(fixture);
  const failedUrls = new Set();
  await page.route(/\/(images$|thumbnail\?)/, (route) => {
    if (failedUrls.has(route.request().url())) return route.continue();
    failedUrls.add(route.request().url());
    return route.abort();
  });
  fixture.startWorker("one");
  await fixture.runTessera("wait", await fixture.runTessera("submit", "wall.gml", "--frames", "1-2"));
  for (const [selector, expectedRed] of [
    ["#thumbnails > :nth-child(1) img", 10],
    ["#thumbnails > :nth-child(2) img", 20],
    ["#player-image", 10],
  ]) {
    await waitUntil(async () => assert.equal((await readImage(page, selector)).getPixel(0, 0)[0], expectedRed));
  }
  assert.equal(failedUrls.size, 3);
});

test("shows commands that work, on the empty page", async (fixture) => {
  const { page } = await openDashboard(fixture);
  await waitForText(page, "#submit-command", /^tessera submit SCENE --join '\/.*\/state\/join.json'$/);
  const commands = await Promise.all(["#submit-command", "#worker-command"].map((id) => page.innerText(id)));
  // Neither the directory nor the environment may be needed.
  delete fixture.environment.TESSERA_JOIN;
  for (const command of commands) {
    const words = command.replace("SCENE", "wall.gml").match(/'.*'|\S+/g);
    fixture.startProcess(...words.map((word) => word.replace(/^'(\/.*)'$/, "$1")));
  }
  await waitForText(page, `${getJobSelector(1)} .state`, /done/);
});

test("pages, plays and downloads completed images", async (fixture) => {
  const { page } = await openDashboard(fixture);
  fixture.startWorker("one");
  const readDisplayedFrame = async () => (await readImage(page, "#player-image")).getPixel(0, 0)[0] / 10;
  const outputOptions = ["--gamma", "1", "-o", "output/{name}-##.exr"];
  await fixture.runTessera("submit", "wall.gml", "--frames", "1-20", "--fps", "10", ...outputOptions);
  await fixture.runTessera("wait", "1");
  await waitForText(page, getJobSelector(1), /done/);
  await waitForText(page, "#thumbnails", /^1\n2\n[^]*\n12$/);
  await waitUntil(async () =>
    assert.equal((await readImage(page, "#thumbnails > :nth-child(7) img")).getPixel(0, 0)[0], 70),
  );
  await page.press("#next-page", "Enter");
  await waitForText(page, "#thumbnails", /^13\n[^]*\n20$/);
  await page.getByRole("button", { name: "18" }).press("Enter");
  await waitUntil(async () => assert.equal(await readDisplayedFrame(), 18));
  const { name, bytes } = await captureDownload(page, () => page.press("#download", "Enter"));
  assert.equal(name, "wall-18.exr");
  assert.ok(bytes.equals(fs.readFileSync(fixture.getPath("output/wall-18.exr"))));

  await page.evaluate(() => {
    const caption = document.querySelector("#player-name");
    window.playedFrames = [];
    new MutationObserver(() => window.playedFrames.push(caption.textContent.split(" ")[1])).observe(caption, {
      childList: true,
    });
  });
  await page.press("#play", "Enter");
  await waitUntil(async () => assert.match(await page.evaluate(() => window.playedFrames.join()), /^19,20,1,2,3/));
  await page.press("#play", "Enter");
  await waitUntil(async () =>
    assert.equal(await readDisplayedFrame(), Number(await page.evaluate(() => window.playedFrames.at(-1)))),
  );

  await page.press("#previous-page", "Enter");
  await waitForText(page, "#thumbnails", /^1\n[^]*\n12$/);
  const { width } = await page.locator("#timeline").boundingBox();
  await page.click("#cursor", { position: { x: (width * 14.1) / 20, y: 10 } });
  await waitUntil(async () => assert.equal(await readDisplayedFrame(), 15));

  for (const [id, ...options] of [[2], [3, "--format", "ppm"], [4, "--format", "ppm", "--plain"]]) {
    await fixture.runTessera("submit", "wall.gml", `--frames=${id}`, "--region", "8,8,40,30", ...options);
    await page.click(`${getJobSelector(id)} a`);
    const expected = await fixture.renderImage("wall.gml", `--frames=${id}`, "--region", "8,8,40,30");
    await waitUntil(async () => assertImagesEqual(await readImage(page, "#player-image"), expected));
  }
});

// Frame 9 has a linear red value of 90/255. By default, an EXR image is displayed with sRGB gamma.
for (const [format, expectedRed] of Object.entries({ exr: 160, ppm: 90 })) {
  test(`updates the ${format} live preview, with rows rendered before the page opened`, async (fixture) => {
    fixture.writeFile("wall.gml", WALL_SCENE);
    const coordinator = await fixture.startCoordinator();
    fixture.startWorker("one");
    await fixture.runTessera("submit", "wall.gml", "--frames", "9-10", ...SLOW_OPTIONS, "--format", format);
    await waitUntil(async () => assert.ok((await getJob(fixture, 1)).progress > 0.01));

    const page = await fixture.openPage(coordinator.url);
    await waitForText(page, "#live-name", /^frame 9$/);
    const initialImage = await waitUntil(async () => {
      const image = await readImage(page, "#live-image");
      assert.deepEqual([image.getPixel(0, 0)[0], image.getPixel(0, 0)[2]], [expectedRed, 255]);
      return image;
    });
    assert.ok(!isWall(...initialImage.getPixel(0, initialImage.height - 1)));
    await waitUntil(async () =>
      assert.ok((await readImage(page, "#live-image")).countPixels(isWall) > initialImage.countPixels(isWall) + 1000),
    );
    assert.equal(await readTimeline(page, 2), "rq");
  });
}

test("selects the running job of highest priority, until the user selects one", async (fixture) => {
  const { page } = await openDashboard(fixture);
  for (const priority of ["0", "5", "1"]) await fixture.runTessera("submit", "wall.gml", "--priority", priority);
  await waitForText(page, getJobSelector(3), /wall/);
  await waitForText(page, "#job-title", /^Job 2/);
  await page.press(`${getJobSelector(1)} a`, "Enter");
  await fixture.runTessera("submit", "wall.gml", "--priority", "9");
  await waitForText(page, getJobSelector(4), /wall/);
  await waitForText(page, "#job-title", /^Job 1/);
});

test("previews an attached job from its first row, and cancels it", async (fixture) => {
  fixture.writeFile("wall.gml", WALL_SCENE);
  const coordinator = await fixture.startCoordinator();
  fixture.startWorker("one");
  const render = fixture.startProcess("tessera", "render", "wall.gml", ...SLOW_OPTIONS, "--join", "state/join.json");
  await waitUntil(async () => assert.ok((await getJob(fixture, 1)).progress > 0.02));
  const page = await fixture.openPage(coordinator.url);
  await waitForText(page, "#job", /Live preview\s+wall.png[^]*images are sent to the tessera render/);
  const image = await waitUntil(() => readImage(page, "#live-image"));
  assert.ok(isWall(...image.getPixel(0, 0)));
  assert.equal(image.countPixels(isGapColor), 0);
  await discardJob(page, 1, "Cancel");
  assert.deepEqual(await render.exited, [1, null]);
  await waitForText(page, "main", /No jobs/);
});

test("sends no requests while the page is hidden", async (fixture) => {
  const { page } = await openDashboard(fixture);
  await waitForText(page, "#summary", /0 workers/);
  // A headless browser never changes a page's visibility.
  const setHidden = (value) =>
    page.evaluate((hidden) => {
      Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
      return performance.now();
    }, value);
  const hiddenTime = await setHidden(true);
  await sleep(1500);
  const startTimes = await page.evaluate(() =>
    performance.getEntriesByType("resource").map((entry) => entry.startTime),
  );
  assert.deepEqual(
    startTimes.filter((start) => start > hiddenTime),
    [],
  );
  await fixture.runTessera("submit", "wall.gml");
  await setHidden(false);
  await waitForText(page, getJobSelector(1), /wall.gml/);
});

test("shows names and errors as text, in any encoding", async (fixture) => {
  const { page } = await openDashboard(fixture);
  fixture.writeFile(
    HTML_INJECTION,
    Buffer.from(
      `${WALL_SCENE.replace("wall.png", `${HTML_INJECTION}.png`)} frame 1 eqi { } { oops } if % \xff ${HTML_INJECTION}`,
      "latin1",
    ),
  );
  await fixture.runTessera("submit", HTML_INJECTION, "--frames", "1-2");
  fixture.startWorker(HTML_INJECTION);
  for (const selector of [
    `${getJobSelector(1)} a`,
    ".reason",
    "#job-title",
    "#diagnostics",
    "#player-name",
    "#workers",
  ]) {
    await waitForText(page, selector, /<img src=x onerror=alert\(1\)>/);
  }
  assert.equal(await page.locator("img[src=x]").count(), 0);
  assert.equal(await page.getAttribute("#download", "download"), `${HTML_INJECTION}.0001.png`);
});
