// The Image list, which selects one of the program's `render` and `preview` calls and follows it across edits.

import { HttpError, HttpStatus, getElement, setVisible, updateList } from "../common/common.js";
import { fetchWithRetry } from "./server.js";

/**
 * @typedef {object} Evaluation identifies one run of the program
 * @property {number} revision
 * @property {number} frame
 * @property {string} integrator empty for that of the scene
 *
 * @typedef {object} Call see RenderCallSummary in coordinator/viewer/async_evaluator.h
 * @property {number} index
 * @property {string} label
 * @property {string} outputName
 * @property {string} fingerprint
 *
 * @typedef {object} CallList
 * @property {Call[]} calls
 * @property {string[]} messages warnings, and the output of `print`
 * @property {string} error the error that ended the program, which may be after the selected call, or an empty string
 *
 * @typedef {object} SceneInfo
 * @property {Call} call
 * @property {boolean} isPreview
 * @property {boolean} isPathTraced
 * @property {boolean} hasTarget false if the camera's target is only a direction
 * @property {number} maxSamples
 * @property {import("./camera.js").Camera} camera
 * @property {import("./progressive_renderer.js").RenderOptions} options
 */

/**
 * Returns the index of the call that corresponds to `call`, which is from another revision or frame. Throws the
 * program's error if that may have ended the list before the call.
 * @param {CallList} callList @param {Call} call
 */
function findCallIndex({ calls, error }, { index, outputName, fingerprint }) {
  const unchangedCall = calls.find((call) => call.fingerprint === fingerprint);
  if (unchangedCall) return unchangedCall.index;
  if (calls[index]?.outputName === outputName) return index;
  if (error) throw new HttpError(error, HttpStatus.UNPROCESSABLE_CONTENT);
  const callWithName = calls.find((call) => outputName && call.outputName === outputName);
  return callWithName?.index ?? Math.max(0, Math.min(index, calls.length - 1));
}

/**
 * Returns false if `call` has neither the position nor the file name of `previousCall`, so that a camera that was
 * chosen for one does not suit the other.
 * @param {Call | undefined} previousCall @param {Call} call
 */
export function isSameImage(previousCall, call) {
  return previousCall?.index === call.index || previousCall?.outputName === call.outputName;
}

/**
 * Returns the scene of the call that corresponds to `call`, or of the first call if that is undefined. It waits for
 * the whole program only if the call has moved or changed.
 * @param {Evaluation} evaluation @param {Call | undefined} call @param {AbortSignal} [signal]
 * @returns {Promise<SceneInfo>}
 */
export async function fetchSceneInfo(evaluation, call, signal) {
  /** @param {number} callIndex */
  const fetchCall = (callIndex) => fetchWithRetry("call", { ...evaluation, callIndex, supersedes: true }, signal);
  if (!call) return fetchCall(0);
  // The list request reports any error again.
  const sceneInfo = await fetchCall(call.index).catch(() => undefined);
  if (sceneInfo?.call.fingerprint === call.fingerprint) return sceneInfo;
  const callList = await fetchWithRetry("calls", { ...evaluation, callIndex: call.index }, signal);
  return fetchCall(findCallIndex(callList, call));
}

export class CallSelector {
  #select = getElement("#call", HTMLSelectElement);
  /** @type {Call[]} */
  #calls = [];
  /** The request for which `#calls` was fetched, as JSON. */
  #requestKey = "";
  #abortController = new AbortController();
  #onProgramEnd;

  /**
   * @param {(call: Call) => void} onSelect
   * @param {(callList: CallList) => void} onProgramEnd
   */
  constructor(onSelect, onProgramEnd) {
    this.#onProgramEnd = onProgramEnd;
    this.#select.addEventListener("change", () => onSelect(this.#calls[this.#select.selectedIndex]));
  }

  /** Stops the update in progress, which would replace the server's evaluation of a newer view with its own. */
  cancelUpdate() {
    this.#abortController.abort();
    this.#requestKey = "";
  }

  /** @param {Evaluation} evaluation @param {number} callIndex the selected call */
  async updateCalls({ revision, frame, integrator }, callIndex) {
    const request = { revision, frame, integrator, callIndex };
    if (this.#requestKey === JSON.stringify(request)) return;
    this.cancelUpdate();
    this.#requestKey = JSON.stringify(request);
    const { signal } = (this.#abortController = new AbortController());
    /** @type {CallList | undefined} */
    const callList = await fetchWithRetry("calls", request, signal).catch(() => undefined);
    if (!callList) return;
    this.#onProgramEnd(callList);
    if (callList.calls.length <= callIndex) return;
    this.#calls = callList.calls;
    const labels = this.#calls.map(({ index, label }) => `${index + 1}. ${label}`);
    updateList(this.#select, labels, String, (option, label) => (option.textContent = label));
    this.#select.selectedIndex = callIndex;
    setVisible("#calls", labels.length > 1);
  }
}
