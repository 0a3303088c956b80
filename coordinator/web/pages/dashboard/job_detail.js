// The panel of the selected job: its frame timeline, diagnostics and live preview.

import { getElement, onClick, setText, setVisible, updateList } from "../common/common.js";
import { showDiagnostic } from "../common/diagnostic.js";
import { formatCount, formatJobTitle } from "./format.js";
import { FramePlayer } from "./frame_player.js";

/**
 * @typedef {import("./job_list.js").Job} Job
 *
 * @typedef {object} Diagnostic
 * @property {"error" | "warning"} severity
 * @property {string} message
 * @property {string} [frames] those that failed with this error, in the syntax of --frames
 *
 * @typedef {object} JobDetail
 * @property {Job} job
 * @property {string} cellStates a key of CELL_COLORS for each timeline cell; a cell covers one or more frames
 * @property {number[]} cellFrameIndices the index of the frame that each cell selects
 * @property {number} firstFrame
 * @property {number} lastFrame
 * @property {number} framesPerSecond
 * @property {Diagnostic[]} diagnostics the first `diagnosticLimit` of them: the errors, and then the warnings
 * @property {number} diagnosticCount
 * @property {{frame: number, name: string, revision: number}} [livePreview]
 */

// The CSS variable of each cell state, in drawing order: where cells share a pixel, the later state is visible.
const CELL_COLORS = { q: "--border", d: "--success", r: "--accent", f: "--error" };
const MIN_SEPARATED_CELL_WIDTH = 8;
const DIAGNOSTIC_PAGE_SIZE = 100;

/** The number of diagnostics to request. */
export let diagnosticLimit = DIAGNOSTIC_PAGE_SIZE;

const cursor = getElement("#cursor", HTMLInputElement);
const liveImage = getElement("#live-image", HTMLImageElement);
/** @type {JobDetail | undefined} */
let currentDetail;
const framePlayer = new FramePlayer((fraction) => {
  if (currentDetail && document.activeElement !== cursor) {
    cursor.valueAsNumber = Math.floor(fraction * currentDetail.cellStates.length);
  }
});

/** @param {string} cellStates */
function drawTimeline(cellStates) {
  const canvas = getElement("#frame-states", HTMLCanvasElement);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const style = getComputedStyle(canvas);
  canvas.width = canvas.clientWidth * devicePixelRatio;
  const cellWidth = canvas.width / cellStates.length;
  for (const [state, color] of Object.entries(CELL_COLORS)) {
    context.fillStyle = style.getPropertyValue(color);
    for (let index = cellStates.indexOf(state); index >= 0; index = cellStates.indexOf(state, index + 1)) {
      const left = Math.floor(index * cellWidth);
      context.fillRect(left, 0, Math.ceil((index + 1) * cellWidth) - left, 1);
    }
  }
  if (cellWidth >= MIN_SEPARATED_CELL_WIDTH) {
    for (let index = 1; index < cellStates.length; ++index) context.clearRect(Math.floor(index * cellWidth), 0, 1, 1);
  }
  cursor.max = String(cellStates.length - 1);
  cursor.style.setProperty("--cell-width", `${100 / cellStates.length}cqw`);
}

/** @param {JobDetail} detail */
function showDiagnostics({ job, diagnostics, diagnosticCount }) {
  /** @param {Diagnostic} diagnostic */
  const getKey = ({ severity, message }) => severity + message;
  updateList(getElement("#diagnostics", HTMLElement), diagnostics, getKey, (row, { severity, message, frames }) => {
    const heading = frames && job.frames > 1 ? `Frame${/^-?\d+$/.test(frames) ? "" : "s"} ${frames}\n` : "";
    row.classList.add(severity);
    showDiagnostic(row, heading + message);
  });
  setVisible("#more-diagnostics", diagnosticCount > diagnostics.length);
  setText("#more-diagnostics", `Show more of the ${formatCount(diagnosticCount, "message")}`);
}

/** @param {JobDetail} detail */
function showLivePreview({ job, livePreview }) {
  setVisible("#live-preview", livePreview !== undefined);
  if (!livePreview) return liveImage.removeAttribute("src");
  if (!liveImage.complete) return;
  setText("#live-name", job.frames === 1 ? livePreview.name : `frame ${livePreview.frame}`);
  const url = `live-preview?job=${job.id}&revision=${livePreview.revision}`;
  if (liveImage.getAttribute("src") !== url) liveImage.src = url;
}

/** Updates the panel, or hides it if `detail` is undefined. @param {JobDetail} [detail] */
export function showJobDetail(detail) {
  if (detail?.job.id !== currentDetail?.job.id) {
    cursor.valueAsNumber = 0;
    diagnosticLimit = DIAGNOSTIC_PAGE_SIZE;
    liveImage.removeAttribute("src");
  }
  currentDetail = detail;
  setVisible("#job", detail !== undefined);
  framePlayer.setJob(detail?.job, detail?.framesPerSecond ?? 0);
  if (!detail) return;
  const { job, firstFrame, lastFrame } = detail;
  setText("#job-title", `Job ${formatJobTitle(job)}`);
  setText("#job-origin", [job.owner, job.scene !== job.name && job.scene].filter(Boolean).join(" · "));
  setText("#frame-range", job.frames > 1 ? `frames ${firstFrame} to ${lastFrame}` : `frame ${firstFrame}`);
  setVisible("#attached-notice", job.accessible && !job.stored);
  setVisible("#private-notice", !job.accessible);
  getElement("#frame-states", HTMLElement).ariaLabel =
    `${job.frames_done} of ${job.frames} frames done, ${job.frames_failed} failed`;
  drawTimeline(detail.cellStates);
  showDiagnostics(detail);
  showLivePreview(detail);
}

onClick("#more-diagnostics", () => (diagnosticLimit *= 2));
cursor.addEventListener("input", () => {
  if (currentDetail) framePlayer.seekToFrame(currentDetail.cellFrameIndices[cursor.valueAsNumber]);
});
liveImage.addEventListener("error", () => liveImage.removeAttribute("src"));
