// Measures the viewer and the dashboard in headless Chromium, for docs/performance.md.
// It sets no thresholds. tests/browser/run installs its dependencies.
//
//   node tests/bench/pages.js viewer SCENE...
//   node tests/bench/pages.js dashboard

import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Fixture, launchBrowser, waitForText } from "../browser/support.js";

const DRAG_SECONDS = 4;
const EDIT_COUNT = 15;

function formatMedianAndMax(values, unit) {
  const sorted = [...values].sort((a, b) => a - b);
  return `median ${sorted[sorted.length >> 1].toFixed(0)} ${unit}, max ${sorted.at(-1).toFixed(0)}`;
}

async function measureViewer(fixture, scene) {
  // Each edit rewrites a wrapper file that rotates the rendered solid by one more degree.
  const writeEdit = (degrees) => {
    const wrapper = `{ /f /h /w /a /d ${degrees}.0 rotatez d a w h f render } /rotated`;
    fixture.writeFile("edited.gml", `${wrapper}\n#define render rotated apply\n#include "${path.basename(scene)}"\n`);
  };
  writeEdit(0);
  const options = ["-I", path.dirname(scene), "--size", "960x540", "--samples", "16"];
  const { url } = await fixture.startViewer("edited.gml", ...options);
  const page = await fixture.openPage(url);
  const waitForRender = () => page.waitForSelector("body[data-stage=finished]");
  await waitForRender();
  // Records each preview when the browser begins the frame that displays it.
  await page.evaluate(() => {
    window.previews = [];
    const { putImageData } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.putImageData = function (image, ...position) {
      putImageData.call(this, image, ...position);
      if (document.body.dataset.stage !== "previewing") return;
      requestAnimationFrame((frame) => window.previews.push({ frame, time: Date.now(), width: image.width }));
    };
  });
  const takePreviews = () => page.evaluate(() => window.previews.splice(0));

  await page.mouse.move(480, 380);
  await page.mouse.down();
  for (const start = Date.now(); Date.now() - start < 1000 * DRAG_SECONDS;) {
    const angle = (Date.now() - start) / 300;
    await page.mouse.move(480 + 100 * Math.sin(angle), 400 - 20 * Math.cos(angle));
  }
  const previews = await takePreviews();
  await page.mouse.up();
  await waitForRender();
  const rate = new Set(previews.map(({ frame }) => frame)).size / DRAG_SECONDS;
  console.log(`${path.basename(scene)}: dragging shows ${rate.toFixed(0)} previews per second`);
  console.log(
    `  their width: ${formatMedianAndMax(
      previews.map(({ width }) => width),
      "pixels",
    )}`,
  );
  console.log(`  from the last move to 16 samples: ${await page.innerText("#status")}`);

  const delays = [];
  for (let degrees = 1; degrees <= EDIT_COUNT; ++degrees) {
    await takePreviews();
    const saved = Date.now();
    writeEdit(degrees);
    await page.waitForFunction(() => window.previews.length > 0, null, { polling: 100 });
    delays.push((await takePreviews())[0].time - saved);
    // Some edits then interrupt refinement, and some do not.
    await sleep(53 * degrees);
  }
  console.log(`  from a saved edit to its preview: ${formatMedianAndMax(delays, "ms")}`);
}

async function measureCpuUsage(child, seconds) {
  const readCpuTicks = () => {
    const fields = fs.readFileSync(`/proc/${child.pid}/stat`, "utf8").split(" ");
    return Number(fields[13]) + Number(fields[14]);
  };
  const before = readCpuTicks();
  await sleep(1000 * seconds);
  return `${((readCpuTicks() - before) / seconds).toFixed(1)}% of a core`;
}

async function measureDashboard(fixture) {
  const WORKER_COUNT = 500;
  fixture.writeFile(
    "animation.gml",
    '1.0 1.0 1.0 point [ ] { /v /u /f u v 1.0 point 1.0 0.0 1.0 } cube time rotatez 0 90.0 16 16 "a.ppm" render',
  );
  const coordinator = await fixture.startCoordinator();
  for (let worker = 0; worker < WORKER_COUNT; ++worker) fixture.startWorker(`node-${worker}`);
  while (JSON.parse(await fixture.runTessera("workers", "--json")).workers.length < WORKER_COUNT) await sleep(500);
  await fixture.runTessera("submit", "animation.gml", "--frames", "1-100000");
  await sleep(5000);

  const openTime = Date.now();
  const page = await fixture.openPage(coordinator.url);
  await waitForText(page, "#summary", /500 workers/);
  console.log(`from opening the page to all its rows: ${Date.now() - openTime} ms`);
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const readBusySeconds = async () =>
    (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  const before = await readBusySeconds();
  await sleep(10_000);
  console.log(`the page's main thread: ${(10 * ((await readBusySeconds()) - before)).toFixed(1)}% of a core`);
  const polls = await page.evaluate(() =>
    performance.getEntriesByName(new URL("status", location).href).map((entry) => entry.duration),
  );
  console.log(`poll latency during the job: ${formatMedianAndMax(polls, "ms")}`);

  const delay = await page.evaluate(
    () =>
      new Promise((resolve) => {
        const start = performance.now();
        new MutationObserver(() => resolve(performance.now() - start)).observe(document.querySelector("#jobs .state"), {
          childList: true,
        });
        document.querySelector("#jobs .toggle").click();
      }),
  );
  console.log(`from Pause to "paused": ${delay.toFixed(0)} ms, at ${await page.innerText("#jobs .count")}`);
  await sleep(2000);
  console.log(`the coordinator, with the page open: ${await measureCpuUsage(coordinator, 10)}`);
  await page.close();
  await sleep(4000);
  console.log(`the coordinator, with the page closed: ${await measureCpuUsage(coordinator, 10)}`);
}

const [target, ...scenes] = process.argv.slice(2);
const browser = await launchBrowser();
for (const scene of target === "viewer" ? scenes : [undefined]) {
  const fixture = new Fixture(browser);
  try {
    await (scene ? measureViewer(fixture, path.resolve(scene)) : measureDashboard(fixture));
  } finally {
    await fixture.close();
  }
}
await browser.close();
