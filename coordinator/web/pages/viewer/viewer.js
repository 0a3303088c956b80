// The viewer's entry point and controls. The view state is in the page, so it persists across edits of the program,
// and in the tab's session storage, so it persists across reloads.

import { HttpError, HttpStatus, getElement, onClick, onSingleClick, setText, showNotice } from "../common/common.js";
import { showDiagnostic } from "../common/diagnostic.js";
import { NumberField } from "../common/number_field.js";
import { CallSelector, fetchSceneInfo, isSameImage } from "./call_selector.js";
import { formatCamera, getTargetDistance, roundCamera, setPivot, setTargetDistance } from "./camera.js";
import { attachCameraControls } from "./camera_controls.js";
import { hidePixelPanel, showPixelPanel } from "./pixel_panel.js";
import { ProgressiveRenderer } from "./progressive_renderer.js";
import { fetchWithRetry, isConnected, monitorConnection, watchRevision } from "./server.js";

/**
 * @typedef {import("./camera.js").Camera} Camera
 * @typedef {import("./progressive_renderer.js").RenderOptions} RenderOptions
 * @typedef {import("./progressive_renderer.js").View} View
 *
 * @typedef {object} ViewState
 * @property {number} frame
 * @property {string} integrator
 * @property {string} pass
 * @property {boolean} wireframes
 * @property {Partial<RenderOptions>} overrides
 * @property {import("./call_selector.js").Call} [call]
 * @property {Camera} [userCamera] set once the user has moved the camera
 * @property {Camera} [fittedCamera] the initial camera of a `preview` call. Refitting it after each edit would hide an
 *   edit that moves the solid.
 */

const CAMERA_OPTION_NAMES = /** @type {const} */ (["fov", "lensRadius", "focusDistance"]);
const OPTION_NAMES = /** @type {const} */ (["width", "height", "depth", "samples", "exposure", ...CAMERA_OPTION_NAMES]);
const NO_CAMERAS = { userCamera: undefined, fittedCamera: undefined };
// The path contains the access token, so another run of `tessera view` starts from its own options.
const STORAGE_KEY = location.pathname;

const canvas = getElement("#image", HTMLCanvasElement);
const integratorSelect = getElement("#integrator", HTMLSelectElement);
const passSelect = getElement("#pass", HTMLSelectElement);
/** @param {string} id */
const getInput = (id) => getElement(`#${id}`, HTMLInputElement);

void monitorConnection();
/**
 * @type {{scene: string, revision: number, frame: number, minFrame: number, maxFrame: number, pass: string,
 *   maxDimension: number, maxExposure: number}}
 */
const config = await fetchWithRetry("config", {});
let { revision } = config;
/** @type {ViewState} */
const state = {
  ...{ frame: config.frame, integrator: "", pass: config.pass, wireframes: false, overrides: {} },
  ...JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "{}"),
};
/** The last result of fetchSceneInfo. @type {{key: string, scene: View["scene"]} | undefined} */
let cachedScene;
/** @type {View | undefined} */
let displayedView;
/** The surface that the pixel panel shows. @type {import("./pixel_panel.js").Surface | undefined} */
let inspectedSurface;
/** `render` is the error that stopped the current view. `program` may be one after the selected call. */
const errors = { render: "", program: "" };
let pendingSaveCount = 0;

const getEvaluation = () => ({ revision, frame: state.frame, integrator: state.integrator });
const getSceneKey = () => JSON.stringify([getEvaluation(), state.call?.index, state.call?.fingerprint]);

/** @param {Partial<typeof errors>} changes */
function updateErrors(changes) {
  Object.assign(errors, changes);
  showDiagnostic(getElement("#error", HTMLElement), errors.render || errors.program);
}

/**
 * Returns the scene of the selected call, and updates `state.call` if an edit has moved or deleted that call.
 * @param {AbortSignal} [signal]
 */
async function getSelectedScene(signal) {
  const sceneKey = getSceneKey();
  if (cachedScene?.key === sceneKey) return cachedScene.scene;
  callSelector.cancelUpdate();
  const scene = await fetchSceneInfo(getEvaluation(), state.call, signal);
  if (sceneKey === getSceneKey()) {
    if (!isSameImage(state.call, scene.call)) Object.assign(state, NO_CAMERAS);
    if (scene.isPreview) state.fittedCamera ??= scene.camera;
    state.call = scene.call;
    cachedScene = { key: getSceneKey(), scene };
  }
  return scene;
}

/**
 * Combines the selected call with the state at the time of this call.
 * @param {AbortSignal} [signal] @returns {Promise<View>}
 */
async function getView(signal) {
  const [snapshot, evaluation] = [structuredClone(state), getEvaluation()];
  const scene = await getSelectedScene(signal);
  const { userCamera, fittedCamera } = isSameImage(snapshot.call, scene.call) ? snapshot : NO_CAMERAS;
  const camera = userCamera ?? (scene.isPreview ? (fittedCamera ?? scene.camera) : undefined);
  const options = { ...scene.options, ...snapshot.overrides };
  const scale = Math.min(1, config.maxDimension / Math.max(options.width, options.height));
  const parameters = {
    ...evaluation,
    ...options,
    width: Math.ceil(options.width * scale),
    height: Math.ceil(options.height * scale),
    samples: Math.min(options.samples, scene.maxSamples),
    callIndex: scene.call.index,
    camera: camera ? roundCamera(camera) : null,
    pass: snapshot.pass,
    wireframes: snapshot.wireframes,
  };
  return { parameters, scene, userCamera };
}

/** Updates the controls that depend on the scene. @param {View} view */
function showViewParameters({ parameters, scene, userCamera }) {
  getInput("samples").max = String(scene.maxSamples);
  getInput("x").max = String(parameters.width - 1);
  getInput("y").max = String(parameters.height - 1);
  for (const name of OPTION_NAMES) optionFields[name].setValue(parameters[name]);
  integratorSelect.value = state.integrator || (scene.isPathTraced ? "path" : "whitted");
  getInput("camera").value = formatCamera(parameters.camera ?? scene.camera, parameters);
  const isOverridden =
    Boolean(userCamera) || CAMERA_OPTION_NAMES.some((name) => parameters[name] !== scene.options[name]);
  setText("#camera-source", isOverridden ? "Overriding the scene's camera" : "Using the scene's camera");
  getElement("#camera-source", HTMLElement).classList.toggle("is-overridden", isOverridden);
  getElement("#restore-camera", HTMLButtonElement).disabled = !isOverridden;
}

const callSelector = new CallSelector(
  (call) => updateState({ call, ...NO_CAMERAS }),
  ({ error, messages }) => {
    updateErrors({ program: error });
    showDiagnostic(getElement("#messages", HTMLElement), messages.join("\n"));
  },
);

const renderer = new ProgressiveRenderer(canvas, {
  getView,
  onDisplay(view, metadata) {
    displayedView = view;
    if (metadata?.targetDistance) view.scene.camera = setTargetDistance(view.scene.camera, metadata.targetDistance);
    showViewParameters(view);
    canvas.hidden = false;
    hidePixelPanel();
    if (!metadata) return;
    showDiagnostic(getElement("#warning", HTMLElement), metadata.warning);
    updateErrors({ render: "" });
    void callSelector.updateCalls(view.parameters, view.parameters.callIndex);
  },
  onProgress(stage, statusText) {
    document.body.dataset.stage = stage;
    setText("#status", statusText);
  },
  onError(error) {
    if (!(error instanceof HttpError)) throw error;
    // The program has changed, and watchRevision starts the next render.
    if (error.status === HttpStatus.GONE) return;
    document.body.dataset.stage = "failed";
    setText("#status", "Stopped");
    hidePixelPanel();
    updateErrors({ render: error.message });
    // Discards any camera movement that was not displayed.
    if (displayedView && state.userCamera) state.userCamera = displayedView.userCamera;
    const options = { ...displayedView?.scene.options, ...state.overrides };
    for (const name of OPTION_NAMES) optionFields[name].setValue(options[name] ?? NaN);
    void callSelector.updateCalls(getEvaluation(), state.call?.index ?? 0);
  },
});

/** @param {Partial<ViewState>} changes */
function updateState(changes) {
  Object.assign(state, changes);
  renderer.restart();
}

/** @param {Partial<RenderOptions>} changes */
function updateOverrides(changes) {
  // A lens that is added to a pinhole camera starts with the target in focus.
  if (changes.lensRadius && displayedView?.scene.options.lensRadius === 0) {
    const distance = getTargetDistance(displayedView.parameters.camera ?? displayedView.scene.camera);
    state.overrides.focusDistance ??= Number(distance.toPrecision(5));
  }
  updateState({ overrides: { ...state.overrides, ...changes } });
}

/** @param {readonly (keyof RenderOptions)[]} names */
function clearOverrides(names) {
  for (const name of names) delete state.overrides[name];
}

/** @param {number} frame */
function setFrame(frame) {
  state.frame = frame;
  frameField.setValue(frame);
  const slider = getInput("timeline");
  slider.min = String(Math.min(config.minFrame, frame));
  slider.max = String(Math.max(Number(slider.max), config.maxFrame, frame));
  slider.valueAsNumber = frame;
  renderer.scheduleRestart();
}

/**
 * Does nothing while the movement could not be displayed.
 * @param {import("./camera_controls.js").CameraTransform} transform
 */
function moveCamera(transform) {
  if (!displayedView || errors.render || !isConnected) return;
  const { scene, parameters } = displayedView;
  if (!isSameImage(state.call, scene.call)) return;
  const initialCamera = (scene.isPreview && state.fittedCamera) || scene.camera;
  state.userCamera = transform(state.userCamera ?? initialCamera, parameters);
  renderer.scheduleRestart();
}

/**
 * Returns undefined if the request fails, or the canvas changes to another view meanwhile.
 * @param {number} x @param {number} y @returns {Promise<import("./pixel_panel.js").PixelInfo | undefined>}
 */
async function pickPixel(x, y) {
  const view = displayedView;
  const pixel = await fetchWithRetry("pick", { ...view?.parameters, x, y }).catch(() => undefined);
  return view === displayedView ? pixel : undefined;
}

/** @param {number} x @param {number} y */
async function inspectPixel(x, y) {
  const pixel = await pickPixel(x, y);
  if (!pixel) return;
  xField.setValue(x);
  yField.setValue(y);
  inspectedSurface = pixel.surface;
  showPixelPanel(pixel, y > canvas.height / 2);
}

/** @param {import("./pixel_panel.js").Surface | undefined} surface */
function setPivotToSurface(surface) {
  if (surface) moveCamera((camera) => setPivot(camera, surface.position));
}

/** Returns the stem of the call's output file or of the scene, with the frame number. @param {View} view */
function getDownloadName({ parameters: { frame }, scene: { call, isPreview } }) {
  /** @param {string} path */
  const getStem = (path) => path.replace(/^.*\/|\.[^./]*$/g, "");
  const stem = isPreview ? `${getStem(config.scene)}-preview${call.index + 1}` : getStem(call.outputName);
  return `${stem}-${frame < 0 ? "-" : ""}${String(Math.abs(frame)).padStart(4, "0")}.png`;
}

/** Downloads the finished image of the current view or, while an error shows, of the displayed view. */
async function saveImage() {
  ++pendingSaveCount;
  setText("#save", "Saving when done…");
  try {
    const view = errors.render && displayedView ? displayedView : await getView();
    const url = URL.createObjectURL(await renderer.encodeFinishedImage(view.parameters));
    Object.assign(document.createElement("a"), { href: url, download: getDownloadName(view) }).click();
    URL.revokeObjectURL(url);
  } catch (error) {
    if (!(error instanceof HttpError)) throw error;
    showNotice(`The image was not saved: ${error.message.split("\n")[0]}`);
  } finally {
    if (--pendingSaveCount === 0) setText("#save", "Save image");
  }
}

const optionFields = Object.fromEntries(
  OPTION_NAMES.map((name) => [name, new NumberField(getInput(name), (value) => updateOverrides({ [name]: value }))]),
);
const frameField = new NumberField(getInput("frame"), setFrame);
const [xField, yField] = ["x", "y"].map(
  (id) => new NumberField(getInput(id), () => inspectPixel(Number(getInput("x").value), Number(getInput("y").value))),
);
attachCameraControls(canvas, {
  moveCamera,
  inspectPixel,
  setPivotToPixel: async (x, y) => setPivotToSurface((await pickPixel(x, y))?.surface),
});
getInput("timeline").addEventListener("input", () => setFrame(getInput("timeline").valueAsNumber));
getInput("wireframes").addEventListener("change", () => updateState({ wireframes: getInput("wireframes").checked }));
passSelect.addEventListener("change", () => updateState({ pass: passSelect.value }));
integratorSelect.addEventListener("change", () => {
  // Each integrator has its own default sample count.
  clearOverrides(["samples"]);
  updateState({ integrator: integratorSelect.value });
});
onClick("#fit", () => {
  const { clientWidth, clientHeight } = getElement("#viewport", HTMLElement);
  updateOverrides({ width: clientWidth, height: clientHeight });
});
onClick("#reset", () => {
  clearOverrides(OPTION_NAMES.filter((name) => name !== "samples"));
  updateState(NO_CAMERAS);
});
onClick("#restore-camera", () => {
  clearOverrides(CAMERA_OPTION_NAMES);
  updateState(NO_CAMERAS);
});
onClick("#set-pivot", () => setPivotToSurface(inspectedSurface));
onClick("#set-focus", () => updateOverrides({ focusDistance: Number(inspectedSurface?.depth.toPrecision(5)) }));
onClick("#copy", () => {
  // navigator.clipboard is undefined in a page that is served over HTTP from a host other than loopback.
  getInput("camera").select();
  document.execCommand("copy");
});
onSingleClick("#save", saveImage);
addEventListener("keydown", (event) => event.key === "Escape" && hidePixelPanel());
addEventListener("pagehide", () => sessionStorage.setItem(STORAGE_KEY, JSON.stringify(state)));

document.title = `${config.scene} · Tessera`;
setText("#scene", config.scene);
getInput("width").max = getInput("height").max = String(config.maxDimension);
Object.assign(getInput("exposure"), { min: -config.maxExposure, max: config.maxExposure });
getInput("wireframes").checked = state.wireframes;
passSelect.value = state.pass;
setFrame(state.frame);

// A hidden tab does not render an edit until it is shown, since that would delay the visible one.
const restartRender = () => renderer.restart();
void watchRevision(revision, (latestRevision) => {
  revision = latestRevision;
  errors.program = "";
  if (document.hidden) document.addEventListener("visibilitychange", restartRender, { once: true });
  else restartRender();
});
