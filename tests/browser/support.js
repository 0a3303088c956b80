// Runs the real programs in a temporary directory, and opens their pages in a headless browser.
// TESSERA_BROWSER=firefox selects Firefox instead of Chromium, and TESSERA_BIN another directory than build/bin.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { chromium, firefox } from "playwright-core";

export const HTML_INJECTION = "<img src=x onerror=alert(1)>";
export const IS_FIREFOX = process.env.TESSERA_BROWSER === "firefox";
const BINARY_DIRECTORY = process.env.TESSERA_BIN ?? fileURLToPath(new URL("../../build/bin", import.meta.url));
// Long enough for a loaded host; no test measures speed.
const TIMEOUT_MS = 40_000;

const DOWNLOAD_DIRECTORY = fs.mkdtempSync(path.join(os.tmpdir(), "tessera-downloads-"));
process.on("exit", () => fs.rmSync(DOWNLOAD_DIRECTORY, { recursive: true, force: true }));

const findProgram = (name) =>
  execFileSync("sh", ["-c", `command -v ${name}`])
    .toString()
    .trim();

export function launchBrowser() {
  if (IS_FIREFOX) {
    // This channel drives an unpatched Firefox through WebDriver BiDi. Without DNS, it contacts no update service.
    const firefoxUserPrefs = {
      "network.dns.disabled": true,
      "network.proxy.type": 0,
      "browser.download.alwaysOpenPanel": false,
    };
    const executablePath = findProgram("firefox-esr");
    return firefox.launch({
      channel: "moz-firefox",
      executablePath,
      firefoxUserPrefs,
      downloadsPath: DOWNLOAD_DIRECTORY,
    });
  }
  const executablePath = process.env.CHROMIUM ?? findProgram("chromium");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Calls `check` until it does not throw, and returns its result. Rethrows after TIMEOUT_MS. */
export async function waitUntil(check) {
  for (const deadline = Date.now() + TIMEOUT_MS; ; await sleep(25)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

// Firefox gives a list no innerText.
const getVisibleText = (element) =>
  element.options ? Array.from(element.options, (option) => option.text).join("\n") : element.innerText;

export const waitForText = (page, selector, pattern) =>
  waitUntil(async () => assert.match(await page.locator(selector).evaluate(getVisibleText), pattern));

export const waitForValue = (page, selector, expected) =>
  waitUntil(async () => assert.equal(await page.inputValue(selector), expected));

export async function enterText(page, selector, text) {
  await page.fill(selector, text);
  await page.press(selector, "Enter");
}

/** Returns whether the element that matches `selector` is inside the window, and nothing covers its center. */
export const isInView = (page, selector) =>
  page.locator(selector).evaluate((element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
  });

/** Asserts that the caret of the diagnostic at `selector` is in view, directly under the first character of `token`. */
export async function assertCaretUnderToken(page, selector, token) {
  await waitUntil(async () => assert.ok(await isInView(page, `${selector} pre span`)));
  const offset = await page.locator(`${selector} pre`).evaluate((excerpt, text) => {
    const range = document.createRange();
    range.setStart(excerpt.firstChild, excerpt.textContent.indexOf(text));
    range.setEnd(excerpt.firstChild, range.startOffset + 1);
    const [character, caret] = [range, excerpt.lastChild].map((box) => box.getBoundingClientRect());
    return { x: caret.left - character.left, lineCount: Math.round((caret.top - character.top) / caret.height) };
  }, token);
  assert.ok(Math.abs(offset.x) < 1 && offset.lineCount === 1, JSON.stringify(offset));
}

/** Returns the 8-bit RGB pixels of the canvas or image element that matches `selector`. */
export const readImage = (page, selector) => readPixels(page.locator(selector));

/** As readImage, for a locator or a handle of any image source. */
export async function readPixels(handle) {
  const { width, height, base64 } = await handle.evaluate((source) => {
    const copy = new OffscreenCanvas(source.naturalWidth ?? source.width, source.naturalHeight ?? source.height);
    const context = copy.getContext("2d");
    context.drawImage(source, 0, 0);
    const rgb = context.getImageData(0, 0, copy.width, copy.height).data.filter((_, index) => index % 4 < 3);
    return {
      width: copy.width,
      height: copy.height,
      base64: btoa(Array.from(rgb, (byte) => String.fromCharCode(byte)).join("")),
    };
  });
  return makeImage(width, height, Buffer.from(base64, "base64"));
}

function makeImage(width, height, rgb) {
  const getPixel = (x, y) => [...rgb.subarray(3 * (y * width + x), 3 * (y * width + x + 1))];
  const countPixels = (predicate) => {
    let count = 0;
    for (let offset = 0; offset < rgb.length; offset += 3) {
      if (predicate(rgb[offset], rgb[offset + 1], rgb[offset + 2])) ++count;
    }
    return count;
  };
  return { width, height, rgb, getPixel, countPixels };
}

export function assertImagesEqual(actual, expected) {
  assert.deepEqual([actual.width, actual.height], [expected.width, expected.height]);
  assert.ok(actual.rgb.equals(expected.rgb), "the pixels differ");
}

/** Returns the name and the bytes of the file that `action` downloads. */
export async function captureDownload(page, action) {
  if (IS_FIREFOX) {
    // It reports no download of a blob, but saves each file under its own name.
    await action();
    const name = await waitUntil(() => {
      const names = fs.readdirSync(DOWNLOAD_DIRECTORY);
      assert.ok(names.length === 1 && fs.statSync(path.join(DOWNLOAD_DIRECTORY, names[0])).size > 0, `${names}`);
      return names[0];
    });
    const bytes = fs.readFileSync(path.join(DOWNLOAD_DIRECTORY, name));
    fs.rmSync(path.join(DOWNLOAD_DIRECTORY, name));
    return { name, bytes };
  }
  const [download] = await Promise.all([page.waitForEvent("download"), action()]);
  return { name: download.suggestedFilename(), bytes: fs.readFileSync(await download.path()) };
}

/** Owns one test's temporary directory, processes and pages. */
export class Fixture {
  directory = fs.mkdtempSync(path.join(os.tmpdir(), "tessera-browser-"));
  environment = {
    ...process.env,
    DISPLAY: "",
    WAYLAND_DISPLAY: "",
    TESSERA_JOIN: "state/join.json",
    XDG_STATE_HOME: this.directory,
  };
  #children = [];
  #contexts = [];
  #pageErrors = [];

  constructor(browser) {
    this.browser = browser;
  }

  /** Releases everything. Fails if a page threw, opened a dialog, or sent a request to a host other than 127.0.0.1. */
  async close() {
    for (const context of this.#contexts) await context.close();
    await Promise.all(this.#children.map((child) => this.killProcess(child)));
    fs.rmSync(this.directory, { recursive: true });
    assert.deepEqual(this.#pageErrors, []);
  }

  /** Excuses the page errors so far that match `pattern`. */
  excusePageErrors(pattern) {
    this.#pageErrors = this.#pageErrors.filter((error) => !pattern.test(error));
  }

  getPath(name) {
    return path.join(this.directory, name);
  }

  writeFile(name, contents) {
    fs.writeFileSync(this.getPath(name), contents);
  }

  /** Returns the child process, with its stdout and stderr in `output` and a promise of its exit in `exited`. */
  startProcess(program, ...args) {
    const child = spawn(path.join(BINARY_DIRECTORY, program), args, { cwd: this.directory, env: this.environment });
    child.output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (child.output += text));
    child.exited = once(child, "close");
    this.#children.push(child);
    return child;
  }

  /** Returns a promise of [exit code, signal]. */
  killProcess(child, signal = "SIGKILL") {
    child.kill(signal);
    return child.exited;
  }

  /** Returns the command's stdout. Throws if it fails. */
  async runTessera(...args) {
    const options = { cwd: this.directory, env: this.environment };
    return (await promisify(execFile)(path.join(BINARY_DIRECTORY, "tessera"), args, options)).stdout.trim();
  }

  /** Starts `tessera`, and waits until it has printed `readyText` and its page's URL, which is stored in `url`. */
  async #startServer(args, readyText) {
    const child = this.startProcess("tessera", ...args);
    await waitUntil(() => assert.ok(child.output.includes(readyText), child.output));
    child.url = await waitUntil(() => child.output.match(/http:\S+\/[0-9a-f]{32}\//)[0]);
    return child;
  }

  startViewer(...args) {
    return this.#startServer(["view", ...args], "Ctrl-C");
  }

  /** Reuses the ports of the coordinator `previous`, if given. */
  async startCoordinator(previous) {
    const addresses = previous?.addresses ?? ["127.0.0.1:0", "127.0.0.1:0"];
    const options = ["--state", "state", "--listen", addresses[0], "--http", addresses[1]];
    const child = await this.#startServer(["serve", ...options], "to render:");
    child.addresses = [child.output.match(/serving at (\S+)/)[1], new URL(child.url).host];
    return child;
  }

  startWorker(name, threadCount = 1) {
    const args = ["--join", "state/worker.json", `--name=${name}`, `--threads=${threadCount}`];
    return this.startProcess("tessera-worker", ...args);
  }

  /** Replaces xdg-open with a script that appends its arguments to the file `opened`. */
  stubXdgOpen() {
    fs.writeFileSync(this.getPath("xdg-open"), '#!/bin/sh\necho "$@" >>opened\n', { mode: 0o755 });
    this.environment.PATH = `${this.directory}:${process.env.PATH}`;
  }

  /** Returns the file of the only call of xdg-open, which must be private. */
  async waitForOpenedFile() {
    const file = await waitUntil(() => fs.readFileSync(this.getPath("opened"), "utf8").match(/^(\/.*\.html)\n$/)[1]);
    assert.equal(fs.statSync(file).mode & 0o777, 0o600);
    return file;
  }

  /** Returns the image that `tessera render` writes for `args`. */
  async renderImage(...args) {
    const name = await this.runTessera("render", ...args, "-o", "expected.ppm");
    const file = fs.readFileSync(this.getPath(name));
    const [header, width, height] = file.toString("latin1", 0, 200).match(/^P6\n#.*\n(\d+) (\d+)\n255\n/);
    return makeImage(Number(width), Number(height), file.subarray(header.length));
  }

  async openPage(url, options = {}) {
    const context = await this.browser.newContext({ viewport: { width: 1281, height: 721 }, ...options });
    this.#contexts.push(context);
    context.setDefaultTimeout(TIMEOUT_MS);
    return this.openTab(context, url);
  }

  /** Opens `url` in `context`, whose pages share their connections. */
  async openTab(context, url) {
    const page = await context.newPage();
    page.on("pageerror", (error) => this.#pageErrors.push(error.stack));
    page.on("dialog", (dialog) => this.#pageErrors.push(`unexpected dialog: ${dialog.message()}`) && dialog.dismiss());
    page.on("request", (request) => {
      const { hostname, protocol } = new URL(request.url());
      if (protocol.startsWith("http") && hostname !== "127.0.0.1")
        this.#pageErrors.push(`external request: ${request.url()}`);
    });
    await page.goto(url);
    return page;
  }
}

/**
 * Wraps node:test's `test`, so that each test body receives a new Fixture. The result's `chromiumOnly` is for a test
 * that needs the DevTools protocol, or that does not depend on the browser.
 */
export function makeFixtureTest({ before, after, test }) {
  let browser;
  before(async () => (browser = await launchBrowser()));
  after(() => browser.close());
  const addTest = (name, body) =>
    test(name, async (context) => {
      const fixture = new Fixture(browser);
      context.after(() => fixture.close());
      await body(fixture);
    });
  return Object.assign(addTest, { chromiumOnly: IS_FIREFOX ? () => {} : addTest });
}
