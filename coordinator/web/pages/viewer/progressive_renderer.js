// Renders a view into a canvas: first a low-resolution preview that is sized to a time budget, and then passes at the
// full resolution with increasing sample counts, each requested in bands of rows. A pass does not build on the previous
// one, so the last pass has exactly the pixels of `tessera render`.

import { clamp, sleep } from "../common/common.js";
import { fetchWithRetry } from "./server.js";

/**
 * @typedef {object} RenderOptions the values that the scene provides, and that the user can override
 * @property {number} width
 * @property {number} height
 * @property {number} fov
 * @property {number} depth
 * @property {number} samples
 * @property {number} exposure
 * @property {number} lensRadius
 * @property {number} focusDistance
 *
 * @typedef {object} ViewSettings
 * @property {number} callIndex
 * @property {import("./camera.js").Camera | null} camera null for the scene's camera
 * @property {string} pass
 * @property {boolean} wireframes
 *
 * @typedef {import("./call_selector.js").Evaluation & RenderOptions & ViewSettings} ViewParameters everything that
 *   determines the image
 *
 * @typedef {object} View
 * @property {ViewParameters} parameters
 * @property {import("./call_selector.js").SceneInfo} scene
 * @property {import("./camera.js").Camera} [userCamera]
 *
 * @typedef {{traceSeconds: number, warning: string, isDraft: boolean, targetDistance?: number}} RenderMetadata
 *
 * @typedef {object} RenderCallbacks
 * @property {(signal: AbortSignal) => Promise<View>} getView
 * @property {(view: View, metadata?: RenderMetadata) => void} onDisplay the canvas has changed to `view`
 * @property {(stage: "previewing" | "refining" | "finished", statusText: string) => void} onProgress
 * @property {(error: unknown) => void} onError
 */

const PREVIEW_BUDGET_SECONDS = 0.022;
const BAND_BUDGET_SECONDS = 0.1;
const BAND_ROW_ALIGNMENT = 16;
const MIN_PREVIEW_WIDTH = 24;
// During continuous input, refinement starts only after a pause of this length.
const REFINEMENT_DELAY_MS = 80;
// Each pass halves the noise, and the earlier passes together add at most a third to the time of the last.
const SAMPLE_COUNT_RATIO = 4;

const getTimeSeconds = () => performance.now() / 1000;

/** @param {Uint8Array} rgb @param {number} width */
function toImageData(rgb, width) {
  const image = new ImageData(width, rgb.length / 3 / width);
  const pixels = new Uint32Array(image.data.buffer);
  for (let index = 0, offset = 0; offset < rgb.length; ++index, offset += 3) {
    pixels[index] = rgb[offset] | (rgb[offset + 1] << 8) | (rgb[offset + 2] << 16) | 0xff000000;
  }
  return image;
}

/** @param {{width: number, height: number}} size */
function createOffscreenContext({ width, height }) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { alpha: false });
  return /** @type {OffscreenCanvasRenderingContext2D} */ (context);
}

/** Returns the sample count of each pass. @param {View} view */
function listSampleCounts({ parameters: { samples }, scene }) {
  const counts = [1];
  for (let count = SAMPLE_COUNT_RATIO; count * SAMPLE_COUNT_RATIO <= samples; count *= SAMPLE_COUNT_RATIO) {
    if (scene.isPathTraced) counts.push(count);
  }
  return samples > 1 ? [...counts, samples] : counts;
}

export class ProgressiveRenderer {
  #canvas;
  #context;
  #callbacks;
  #abortController = new AbortController();
  /** Resolves when the current render finishes, fails or is aborted. */
  #renderEnded = Promise.resolve();
  /** A copy of the last finished image. @type {{view: View, canvas: OffscreenCanvas} | undefined} */
  #finishedImage;
  #isPreviewing = false;
  /** Set while new input waits for the preview in flight. @type {number | undefined} */
  #previewTimeoutId;
  #lastPreviewSeconds = 0;
  #secondsPerSample = 2e-6;
  /** The estimated fixed cost of a preview: network latency, evaluation and scene preparation. */
  #overheadSeconds = 0;

  /** @param {HTMLCanvasElement} canvas @param {RenderCallbacks} callbacks */
  constructor(canvas, callbacks) {
    this.#canvas = canvas;
    this.#context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
    this.#callbacks = callbacks;
  }

  /** Aborts the current render and starts a new one. */
  restart(refinementDelayMs = 0) {
    clearTimeout(this.#previewTimeoutId);
    this.#previewTimeoutId = undefined;
    this.#abortController.abort();
    const { signal } = (this.#abortController = new AbortController());
    this.#renderEnded = this.#renderView(signal, refinementDelayMs).catch((error) => {
      if (signal.aborted) return;
      if (this.#previewTimeoutId !== undefined) return this.restart();
      // An error in a pixel that the preview did not sample must not leave that preview on display.
      if (!this.#isPreviewing) this.#restoreFinishedImage();
      this.#isPreviewing = false;
      this.#callbacks.onError(error);
    });
  }

  /**
   * Restarts once the preview in flight completes or times out. Use it for continuous input, where `restart` would
   * abort every preview before it is displayed.
   */
  scheduleRestart() {
    if (!this.#isPreviewing) return this.restart(REFINEMENT_DELAY_MS);
    const timeoutSeconds = Math.max(0.25, 2 * this.#lastPreviewSeconds);
    this.#previewTimeoutId ??= setTimeout(() => {
      // The next preview gets fewer pixels and a longer timeout, so that one of them completes.
      this.#secondsPerSample *= 4;
      this.#lastPreviewSeconds = timeoutSeconds;
      this.restart();
    }, 1000 * timeoutSeconds);
  }

  /**
   * Returns the finished image of `parameters` as a PNG. Renders it off screen if the canvas changes to another view
   * before it is finished.
   * @param {ViewParameters} parameters
   */
  async encodeFinishedImage(parameters) {
    const isFinished = () => JSON.stringify(this.#finishedImage?.view.parameters) === JSON.stringify(parameters);
    if (!isFinished()) await this.#renderEnded;
    if (this.#finishedImage && isFinished()) return this.#finishedImage.canvas.convertToBlob();
    const context = createOffscreenContext(parameters);
    await this.#renderPass(parameters, context);
    return context.canvas.convertToBlob();
  }

  /** @param {{width: number, height: number}} size */
  #resizeCanvas({ width, height }) {
    if (this.#canvas.width !== width || this.#canvas.height !== height) Object.assign(this.#canvas, { width, height });
  }

  #restoreFinishedImage() {
    if (!this.#finishedImage) return;
    this.#resizeCanvas(this.#finishedImage.canvas);
    this.#context.drawImage(this.#finishedImage.canvas, 0, 0);
    this.#callbacks.onDisplay(this.#finishedImage.view);
  }

  /** @param {AbortSignal} signal @param {number} refinementDelayMs */
  async #renderView(signal, refinementDelayMs) {
    const startTime = getTimeSeconds();
    this.#isPreviewing = true;
    this.#callbacks.onProgress("previewing", "Previewing");
    const view = await this.#callbacks.getView(signal);
    const isFullResolution = await this.#renderPreview(view, signal, startTime);
    this.#isPreviewing = false;
    if (this.#previewTimeoutId !== undefined) return this.restart(REFINEMENT_DELAY_MS);
    await sleep(refinementDelayMs);
    for (const samples of listSampleCounts(view).slice(isFullResolution ? 1 : 0)) {
      const label = samples > 1 ? `Refining to ${samples} samples` : "Refining";
      await this.#renderPass({ ...view.parameters, samples }, this.#context, signal, (percent) =>
        this.#callbacks.onProgress("refining", `${label}, ${percent}%`),
      );
    }
    signal.throwIfAborted();
    const copy = createOffscreenContext(this.#canvas);
    copy.drawImage(this.#canvas, 0, 0);
    this.#finishedImage = { view, canvas: copy.canvas };
    this.#callbacks.onProgress("finished", `Finished in ${(getTimeSeconds() - startTime).toFixed(2)} s`);
  }

  /**
   * Draws the preview, scaled up to fill the canvas. Returns true if it is exact and has the full resolution.
   * @param {View} view @param {AbortSignal} signal @param {number} startTime
   */
  async #renderPreview(view, signal, startTime) {
    const { parameters, scene } = view;
    const pixelBudget = Math.max(PREVIEW_BUDGET_SECONDS, this.#overheadSeconds) / this.#secondsPerSample;
    const maxWidth = Math.round(Math.sqrt((pixelBudget * parameters.width) / parameters.height));
    const width = clamp(maxWidth, MIN_PREVIEW_WIDTH, parameters.width);
    const height = Math.ceil((parameters.height * width) / parameters.width);
    const measureDistance = parameters.camera === null && !scene.hasTarget;
    const request = { ...parameters, width, height, samples: 1, measureDistance, supersedes: true };
    const { image, metadata, seconds } = await this.#fetchRows(request, 0, height, signal);

    this.#resizeCanvas(parameters);
    this.#context.putImageData(image, 0, 0);
    if (width < parameters.width) {
      this.#context.drawImage(this.#canvas, 0, 0, width, height, 0, 0, parameters.width, parameters.height);
    }
    this.#lastPreviewSeconds = getTimeSeconds() - startTime;
    // Limits the estimate's growth, because an outlier, such as the first preview after an edit, does not recur.
    this.#overheadSeconds = Math.min(this.#lastPreviewSeconds - seconds, 2 * this.#overheadSeconds + 0.01);
    this.#callbacks.onDisplay(view, metadata);
    return width === parameters.width && !metadata.isDraft;
  }

  /**
   * @param {ViewParameters} parameters @param {CanvasImageData} context @param {AbortSignal} [signal]
   * @param {(percent: number) => void} [onProgress]
   */
  async #renderPass(parameters, context, signal, onProgress) {
    const { width, height, samples } = parameters;
    for (let firstRow = 0, rowCount; firstRow < height; firstRow += rowCount) {
      signal?.throwIfAborted();
      onProgress?.(Math.floor((100 * firstRow) / height));
      const secondsPerRow = this.#secondsPerSample * samples * width;
      const rowBudget = Math.max(BAND_BUDGET_SECONDS, this.#overheadSeconds) / secondsPerRow;
      rowCount = Math.min(Math.ceil(rowBudget / BAND_ROW_ALIGNMENT) * BAND_ROW_ALIGNMENT, height - firstRow);
      context.putImageData((await this.#fetchRows(parameters, firstRow, rowCount, signal)).image, 0, firstRow);
    }
  }

  /**
   * Requests rows of an image, and updates the estimated cost per sample. The result's `seconds` is the time spent on
   * tracing, transfer and decoding.
   * @param {ViewParameters & {supersedes?: boolean}} request only a preview sets `supersedes`
   * @param {number} firstRow @param {number} rowCount @param {AbortSignal} [signal]
   */
  async #fetchRows(request, firstRow, rowCount, signal) {
    let responseTime = 0;
    /** @type {Uint8Array} */
    const bytes = await fetchWithRetry("render", { ...request, firstRow, rowCount }, signal, async (response) => {
      responseTime = getTimeSeconds();
      return new Uint8Array(await response.arrayBuffer());
    });
    const newlineOffset = bytes.indexOf(10);
    /** @type {RenderMetadata} */
    const metadata = JSON.parse(new TextDecoder().decode(bytes.subarray(0, newlineOffset)));
    const image = toImageData(bytes.subarray(newlineOffset + 1), request.width);
    const seconds = metadata.traceSeconds + getTimeSeconds() - responseTime;
    // A band may contain only background, so bands can raise the estimate but not lower it.
    const secondsPerSample = seconds / (request.width * rowCount * request.samples);
    if (request.supersedes || secondsPerSample > this.#secondsPerSample) {
      this.#secondsPerSample = Math.sqrt(this.#secondsPerSample * secondsPerSample);
    }
    return { image, metadata, seconds };
  }
}
