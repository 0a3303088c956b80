// Maps pointer and keyboard events on the canvas to camera movements and pixel picks.

import { dollyCamera, orbitCamera, panCamera, translateCamera } from "./camera.js";

/**
 * @typedef {import("./camera.js").Camera} Camera
 * @typedef {(camera: Camera, options: import("./progressive_renderer.js").RenderOptions) => Camera} CameraTransform
 */

const DRAG_THRESHOLD_PIXELS = 3;
const RADIANS_PER_PIXEL = 0.006;
const KEY_STEP = 0.05;
/** @type {Record<string, number[] | undefined>} */
const KEY_DIRECTIONS = {
  ArrowLeft: [-1, 0, 0],
  ArrowRight: [1, 0, 0],
  ArrowUp: [0, 0, 1],
  ArrowDown: [0, 0, -1],
  PageUp: [0, 1, 0],
  PageDown: [0, -1, 0],
};

/** @param {MouseEvent} a @param {MouseEvent} b */
const getDistance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

/** @param {HTMLCanvasElement} canvas @param {MouseEvent} event @returns {[number, number]} */
function getPixelCoordinates(canvas, event) {
  // The browser snaps the canvas's origin to the nearest integer pixel.
  const { left, top, width, height } = canvas.getBoundingClientRect();
  return [
    Math.floor(((event.clientX - Math.round(left)) * canvas.width) / width),
    Math.floor(((event.clientY - Math.round(top)) * canvas.height) / height),
  ];
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {object} viewer
 * @param {(transform: CameraTransform) => void} viewer.moveCamera
 * @param {(x: number, y: number) => void} viewer.inspectPixel
 * @param {(x: number, y: number) => void} viewer.setPivotToPixel
 */
export function attachCameraControls(canvas, { moveCamera, inspectPixel, setPivotToPixel }) {
  /** The last applied event of each pointer that is down, by pointer id. @type {Map<number, PointerEvent>} */
  const pointers = new Map();
  /** Whether the current or last gesture is a drag or a pinch, rather than a click. */
  let isDrag = false;

  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    isDrag = pointers.size > 1;
  });
  canvas.addEventListener("pointermove", (event) => {
    const previous = pointers.get(event.pointerId);
    if (!previous || (!isDrag && getDistance(event, previous) <= DRAG_THRESHOLD_PIXELS)) return;
    isDrag = true;
    pointers.set(event.pointerId, event);
    const [x, y] = [event.clientX - previous.clientX, event.clientY - previous.clientY];
    const other = [...pointers.values()].find((pointer) => pointer !== event);
    // Panning follows the centroid of the pointers.
    const panScale = 1 / (canvas.clientWidth * pointers.size);
    if (other || event.shiftKey || event.buttons !== 1) {
      const pinchFactor = other ? (getDistance(previous, other) + 1) / (getDistance(event, other) + 1) : 1;
      moveCamera((camera, options) => dollyCamera(panCamera(camera, x * panScale, y * panScale, options), pinchFactor));
    } else {
      moveCamera((camera) => orbitCamera(camera, -x * RADIANS_PER_PIXEL, y * RADIANS_PER_PIXEL));
    }
  });
  canvas.addEventListener("pointerup", (event) => {
    if (pointers.has(event.pointerId) && !isDrag && event.button === 0) {
      inspectPixel(...getPixelCoordinates(canvas, event));
    }
  });
  canvas.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("dblclick", (event) => isDrag || setPivotToPixel(...getPixelCoordinates(canvas, event)));
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    // A pinch on a touchpad is a wheel event with ctrlKey set, and a delta of -100 ln(scale).
    moveCamera((camera) => dollyCamera(camera, Math.exp(event.deltaY / (event.ctrlKey ? 100 : 1000))));
  });
  canvas.addEventListener("keydown", (event) => {
    if (event.key === "Enter") inspectPixel(canvas.width >> 1, canvas.height >> 1);
    const direction = KEY_DIRECTIONS[event.key];
    if (!direction || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const [x, y, z] = direction.map((component) => component * KEY_STEP);
    moveCamera((camera) => (event.shiftKey ? orbitCamera(camera, x, z) : translateCamera(camera, x, y, z)));
  });
}
