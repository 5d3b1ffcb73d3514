// The ISO form of a time. `toISOString` costs more than all the rest of an inspection, so it runs once for each day.

const DAY_MS = 86_400_000;
const [ZERO, DOT, DASH, COLON, T, Z] = [48, 46, 45, 58, 84, 90];

/** The days from 1970 to 2149, each as the number YYYYMMDD once it has been asked for. */
const dates = /* @__PURE__ */ new Int32Array(65_536);

const digit = (value: number, unit: number) => ZERO + (((value / unit) | 0) % 10);

/** What `new Date(ms).toISOString()` gives, for whole milliseconds. */
export function isoTime(ms: number): string {
  const day = Math.floor(ms / DAY_MS);
  if (day < 0 || day >= dates.length) return new Date(ms).toISOString();
  dates[day] ||= Number(new Date(ms).toISOString().slice(0, 10).replaceAll("-", ""));
  const date = dates[day] as number;
  const rest = (ms - day * DAY_MS) | 0;
  const hour = (rest / 3_600_000) | 0;
  const minute = ((rest / 60_000) | 0) % 60;
  const second = ((rest / 1000) | 0) % 60;
  // biome-ignore format: a row is a part of the text
  return String.fromCharCode(
    digit(date, 1e7), digit(date, 1e6), digit(date, 1e5), digit(date, 1e4), DASH,
    digit(date, 1000), digit(date, 100), DASH,
    digit(date, 10), digit(date, 1), T,
    digit(hour, 10), digit(hour, 1), COLON,
    digit(minute, 10), digit(minute, 1), COLON,
    digit(second, 10), digit(second, 1), DOT,
    digit(rest, 100), digit(rest, 10), digit(rest, 1), Z,
  );
}
