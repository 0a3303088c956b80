// Formats the dashboard's numbers and titles.

const numberFormat = new Intl.NumberFormat("en");

/** @param {number} value */
export const formatNumber = (value) => numberFormat.format(value);

/** @param {number} count @param {string} noun */
export const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {{id: number, name: string}} job */
export const formatJobTitle = (job) => `${job.id} · ${job.name}`;

/** @param {number} seconds */
export function formatDuration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (minutes < 90) return `${minutes} min`;
  return minutes < 2880 ? `${Math.floor(minutes / 60)} h ${minutes % 60} min` : `${Math.round(minutes / 1440)} days`;
}
