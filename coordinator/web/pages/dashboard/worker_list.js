// The table of workers, with the administrator's Drain buttons.

import { getElement, onSingleClick, setText, setVisible } from "../common/common.js";
import { sendCommand } from "./commands.js";
import { ControlList } from "./control_list.js";
import { formatCount, formatDuration } from "./format.js";

/**
 * @typedef {object} Worker WorkerList.Worker of proto/job.proto
 * @property {string} name
 * @property {string} address
 * @property {string} state
 * @property {boolean} connected
 * @property {boolean} drained
 * @property {number} threads
 * @property {string} simd_isa
 * @property {string[]} [gpu_names]
 * @property {number} pixels_per_second
 * @property {number} seconds_since_heartbeat
 */

const collator = new Intl.Collator("en", { numeric: true });

/** @param {number} pixelCount */
const formatMegapixels = (pixelCount) => (pixelCount / 1e6).toFixed(pixelCount < 1e7 ? 2 : 0);

/** @param {HTMLElement} row @param {Worker} worker @param {boolean} isNew */
function updateWorkerRow(row, worker, isNew) {
  if (isNew) {
    const button = getElement("button", HTMLElement, row);
    const toggleDrain = () => sendCommand("drain", { worker: worker.name, drained: button.textContent === "Drain" });
    onSingleClick("button", toggleDrain, row);
  }
  const heartbeatAge = Math.round(worker.seconds_since_heartbeat);
  if (row.dataset.state !== worker.state) row.dataset.state = worker.state;
  setText(".name", worker.name, row);
  setText(".address", worker.address, row);
  setText(".state", worker.state, row);
  setText(".threads", worker.threads, row);
  setText(".simd-isa", [worker.simd_isa, ...(worker.gpu_names ?? [])].join(", "), row);
  setText(".rate", formatMegapixels(worker.pixels_per_second), row);
  setText(".heartbeat", heartbeatAge < 5 ? "just now" : `${formatDuration(heartbeatAge)} ago`, row);
  setText("button", worker.drained ? "Undrain" : "Drain", row);
}

const workerList = new ControlList(
  getElement("#workers", HTMLElement),
  (worker) => worker.address + worker.name,
  updateWorkerRow,
);

/** @param {Worker[]} workers */
export function showWorkers(workers) {
  workers.sort((a, b) => collator.compare(a.name, b.name));
  const connectedWorkers = workers.filter((worker) => worker.connected);
  setVisible("#no-workers", connectedWorkers.length === 0);
  setVisible("#worker-table", workers.length > 0);
  workerList.setItems(workers);
  const threadCount = connectedWorkers.reduce((sum, worker) => sum + worker.threads, 0);
  const pixelsPerSecond = connectedWorkers.reduce((sum, worker) => sum + worker.pixels_per_second, 0);
  const counts = `${formatCount(connectedWorkers.length, "worker")} · ${formatCount(threadCount, "thread")}`;
  setText("#summary", `${counts} · ${formatMegapixels(pixelsPerSecond)} Mpixel/s`);
}
