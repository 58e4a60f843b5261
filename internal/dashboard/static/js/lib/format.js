// Writes numbers, times and names for people.

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const timeOfDay = dateFormat({ timeStyle: "medium", hourCycle: "h23" });
const hourOfDay = dateFormat({ timeStyle: "short", hourCycle: "h23" });
const dayOfYear = dateFormat({ month: "short", day: "numeric" });

// dateFormat loads the calendar's data on first use, which is slow, and most pages show no date.
function dateFormat(options) {
  let made;
  return (date) => (made ??= new Intl.DateTimeFormat(undefined, options)).format(date);
}

export const number = whole.format;
export const compact = short.format;
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export function bytes(n) {
  const power = Math.min(3, Math.floor(Math.log2(n || 1) / 10));
  return `${threeDigits.format(n / 1024 ** power)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

export function duration(ms) {
  if (ms < 1000) return `${threeDigits.format(Number(ms.toFixed(ms < 10 ? 1 : 0)))} ms`;
  return ms < 120_000 ? `${threeDigits.format(ms / 1000)} s` : `${threeDigits.format(ms / 60_000)} min`;
}

// moment gives the date only when it is not today's.
export function moment(time, seconds = true) {
  const date = new Date(time), clock = (seconds ? timeOfDay : hourOfDay)(date);
  return date.toDateString() === new Date().toDateString() ? clock : `${dayOfYear(date)} ${clock}`;
}

export function ago(time) {
  const minutes = Math.floor((Date.now() - new Date(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

export const qualified = (server, name) => (server ? `${server}.${name}` : name);
export const place = ({ file, line }) => (line ? `${file}:${line}` : file);
export const lastName = (path) => path.split(/[\\/]/).findLast(Boolean) ?? path;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
