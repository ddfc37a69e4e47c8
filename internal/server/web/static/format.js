// @ts-check
// Formats numbers, amounts and times.

const decimal = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });
const usual = ["disk", "gpu", "memory", "cpu"];

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${decimal.format(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {string} resource */
export function amount(resource, n = 0) {
  if (n < 1 || (resource !== "memory" && resource !== "disk")) return decimal.format(n);
  const power = [6, 5, 4, 3, 2, 1].find((p) => n >= 1024 ** p) ?? 0;
  const cut = (n / 1024 ** power).toFixed(6).slice(0, -4); // the command line cuts, so that it never shows more than there is
  return `${Number(cut)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power]}`;
}

/** Like amount, for a mean, whose last digits say nothing. @param {string} resource */
export const meanAmount = (resource, n = 0) => amount(resource, n > 1 ? Math.round(n * 10) / 10 : n);

/** The names in any of the arguments, with the common resources first. @param {(Resources | undefined)[]} all */
export function resourceNames(all) {
  const names = new Set(all.flatMap((r) => Object.keys(r ?? {}).filter((name) => (r?.[name] ?? 0) > 0)));
  return [...names].sort().sort((a, b) => usual.indexOf(b) - usual.indexOf(a));
}

/** @param {Resources} r */
export const resources = (r, format = amount) => resourceNames([r]).map((name) => `${format(name, r[name])} ${name}`).join(", ") || "nothing";

/** @param {number} millis */
export function span(millis) {
  const s = Math.floor(Math.max(millis, 0) / 1000), m = Math.floor(s / 60), hours = Math.floor(m / 60);
  if (hours >= 24) return `${Math.floor(hours / 24)}d ${hours % 24}h`;
  if (hours) return `${hours}h ${m % 60}m`;
  return m ? `${m}m ${s % 60}s` : `${s}s`;
}

/** @param {number} time */
export const dateTime = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

/** @param {string} code */
export const words = (code) => code.replaceAll("_", " ");
