// The panel that describes a picked pixel.

import { getElement, setText, setVisible } from "../common/common.js";
import { showDiagnostic } from "../common/diagnostic.js";

/**
 * @typedef {object} PixelInfo
 * @property {(number | null)[]} value linear RGB, with null for a channel that is not finite
 * @property {Surface} [surface] set if the pixel shows one
 *
 * @typedef {object} Surface
 * @property {string} location the source position of the solid
 * @property {string} excerpt
 * @property {number} face
 * @property {number} u
 * @property {number} v
 * @property {number[]} position in world space
 * @property {number} depth the distance along the camera's axis
 */

/** @param {(number | null)[]} vector */
const formatVector = (vector) => vector.map((component) => (component ?? NaN).toFixed(4)).join(" ");

export function hidePixelPanel() {
  setVisible("#pixel-info", false);
}

/**
 * @param {PixelInfo} pixel
 * @param {boolean} isAtTop selects the panel's side of the viewport, so that it does not cover the pixel
 */
export function showPixelPanel({ value, surface }, isAtTop) {
  setText("#value", formatVector(value));
  setText("#solid", surface?.location ?? "none");
  setVisible("#surface", surface !== undefined);
  if (surface) {
    setText("#face", surface.face);
    setText("#u", surface.u.toFixed(4));
    setText("#v", surface.v.toFixed(4));
    setText("#position", formatVector(surface.position));
    showDiagnostic(getElement("#excerpt", HTMLElement), surface.excerpt);
  }
  getElement("#pixel-info", HTMLElement).classList.toggle("at-top", isAtTop);
  setVisible("#pixel-info", true);
}
