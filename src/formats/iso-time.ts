// The ISO form of a time. `toISOString` costs more than all the rest of an inspection, so it runs once for each day.

const DAY_MS = 86_400_000;
/** 90 years. The cache is emptied when it is full. */
const MAX_CACHED_DAYS = 32_768;

const dates = /* @__PURE__ */ new Map<number, string>();

const padded = (count: number, width: number, ending: string) =>
  Array.from({ length: count }, (_, n) => `${n}`.padStart(width, "0") + ending);

const [HOURS_OR_MINUTES, SECONDS, MILLISECONDS] = [padded(60, 2, ":"), padded(60, 2, "."), padded(1000, 3, "Z")];

/** What `new Date(ms).toISOString()` gives, for whole milliseconds. */
export function isoTime(ms: number): string {
  const day = Math.floor(ms / DAY_MS);
  let date = dates.get(day);
  if (date === undefined) {
    if (dates.size === MAX_CACHED_DAYS) dates.clear();
    date = new Date(ms).toISOString().slice(0, -"00:00:00.000Z".length);
    dates.set(day, date);
  }
  const rest = (ms - day * DAY_MS) | 0;
  const hoursAndMinutes = `${HOURS_OR_MINUTES[(rest / 3_600_000) | 0]}${HOURS_OR_MINUTES[((rest / 60_000) | 0) % 60]}`;
  return `${date}${hoursAndMinutes}${SECONDS[((rest / 1000) | 0) % 60]}${MILLISECONDS[rest % 1000]}`;
}
