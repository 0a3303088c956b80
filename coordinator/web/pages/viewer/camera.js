// A look-at camera, as in the operands of GML's `camera`, and operations on it. Coordinates are left-handed.

import { clamp } from "../common/common.js";

/** @typedef {number[]} Vector */
/**
 * @typedef {{eye: Vector, target: Vector, up: Vector, orthographicHeight: number}} Camera `orthographicHeight` is 0
 *   for a perspective camera
 */

// In radians. Just under 90 degrees, where the view direction would be parallel to `up`.
const MAX_ELEVATION = 1.55;

/** Returns a + b * factor. @type {(a: Vector, b: Vector, factor?: number) => Vector} */
const add = (a, b, factor = 1) => a.map((value, axis) => value + b[axis] * factor);
/** @type {(a: Vector, factor: number) => Vector} */
const scale = (a, factor) => a.map((value) => value * factor);
/** @type {(a: Vector) => Vector} */
const normalize = (a) => scale(a, 1 / Math.hypot(...a));
/** @type {(a: Vector, b: Vector) => number} */
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
/** @type {(a: Vector, b: Vector) => Vector} */
const cross = ([x, y, z], [u, v, w]) => [y * w - z * v, z * u - x * w, x * v - y * u];

/** Returns the camera's orthonormal basis, and the distance from its eye to its target. @param {Camera} camera */
function computeBasis({ eye, target, up }) {
  const toTarget = add(target, eye, -1);
  const forward = normalize(toTarget);
  const right = normalize(cross(up, forward));
  return { right, up: cross(forward, right), forward, distance: Math.hypot(...toTarget) };
}

/**
 * Rotates the eye around the target. Both angles are in radians, and positive to the right and up.
 * @param {Camera} camera @param {number} deltaAzimuth @param {number} deltaElevation
 * @returns {Camera}
 */
export function orbitCamera(camera, deltaAzimuth, deltaElevation) {
  const { right, forward, distance } = computeBasis(camera);
  const pole = normalize(camera.up);
  const currentElevation = Math.asin(clamp(-dot(forward, pole), -1, 1));
  const elevation = clamp(currentElevation + deltaElevation, -MAX_ELEVATION, MAX_ELEVATION);
  const horizontal = add(scale(cross(pole, right), Math.cos(deltaAzimuth)), right, Math.sin(deltaAzimuth));
  const toEye = add(scale(horizontal, Math.cos(elevation)), pole, Math.sin(elevation));
  return { ...camera, eye: add(camera.target, toEye, distance) };
}

/**
 * Translates the eye and the target by (x, y, z) in camera space, in units of the distance between them.
 * @param {Camera} camera @param {number} x @param {number} y @param {number} z
 * @returns {Camera}
 */
export function translateCamera(camera, x, y, z) {
  const { right, up, forward, distance } = computeBasis(camera);
  const offset = add(add(scale(right, x), up, y), forward, z);
  return { ...camera, eye: add(camera.eye, offset, distance), target: add(camera.target, offset, distance) };
}

/**
 * Moves the eye along the view axis, which multiplies its distance to the target by `factor`. An orthographic view is
 * scaled by the same factor.
 * @param {Camera} camera @param {number} factor @returns {Camera}
 */
export function dollyCamera(camera, factor) {
  const { forward, distance } = computeBasis(camera);
  const newDistance = clamp(distance * factor, 1e-6, 1e12);
  const orthographicHeight = (camera.orthographicHeight * newDistance) / distance;
  return { ...camera, eye: add(camera.target, forward, -newDistance), orthographicHeight };
}

/**
 * Pans so that points at the target's depth move right by `x` and down by `y`, in units of the image's width.
 * @param {Camera} camera @param {number} x @param {number} y
 * @param {{fov: number, width: number, height: number}} options
 */
export function panCamera(camera, x, y, { fov, width, height }) {
  const screenWidth = camera.orthographicHeight
    ? (camera.orthographicHeight * width) / height / computeBasis(camera).distance
    : 2 * Math.tan((fov * Math.PI) / 360);
  return translateCamera(camera, -x * screenWidth, y * screenWidth, 0);
}

/**
 * Makes `point` the target. A perspective camera turns toward it, and an orthographic one keeps its direction.
 * @param {Camera} camera @param {Vector} point @returns {Camera}
 */
export function setPivot(camera, point) {
  if (!camera.orthographicHeight) return { ...camera, target: point };
  const { forward } = computeBasis(camera);
  return { ...camera, eye: add(point, forward, dot(add(camera.eye, point, -1), forward)), target: point };
}

/** @param {Camera} camera */
export function getTargetDistance(camera) {
  return computeBasis(camera).distance;
}

/**
 * Moves the target along the view axis to `distance` from the eye.
 * @param {Camera} camera @param {number} distance @returns {Camera}
 */
export function setTargetDistance(camera, distance) {
  return { ...camera, target: add(camera.eye, computeBasis(camera).forward, distance) };
}

/**
 * Drops the digits that are too small to be visible. The viewer renders the rounded camera, so the GML from
 * formatCamera reproduces its image exactly.
 * @param {Camera} camera @returns {Camera}
 */
export function roundCamera(camera) {
  const digits = clamp(5 - Math.floor(Math.log10(computeBasis(camera).distance)), 0, 15);
  /** @type {(a: Vector, decimalCount: number) => Vector} */
  const round = (a, decimalCount) => a.map((value) => Number(value.toFixed(decimalCount)) + 0);
  return {
    eye: round(camera.eye, digits),
    target: round(camera.target, digits),
    up: round(camera.up, 5),
    orthographicHeight: Number(camera.orthographicHeight.toPrecision(6)),
  };
}

/**
 * Returns the GML items for the rounded camera and its lens.
 * @param {Camera} camera @param {{lensRadius: number, focusDistance: number}} lens
 */
export function formatCamera(camera, { lensRadius, focusDistance }) {
  const { eye, target, up, orthographicHeight } = roundCamera(camera);
  /** @param {number} value */
  const formatReal = (value) => (Number.isInteger(value) ? value.toFixed(1) : String(value));
  const items = [[eye, target, up].map((point) => `${point.map(formatReal).join(" ")} point`).join("  ") + " camera"];
  if (orthographicHeight > 0) items.push(`${formatReal(orthographicHeight)} orthographic`);
  if (lensRadius > 0) items.push(`${formatReal(lensRadius)} ${formatReal(focusDistance)} lens`);
  return items.join("  ");
}
