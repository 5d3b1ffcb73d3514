// Which integers a sequence hands out, and how clients come to agree on that.
import { checkBoolean, invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import type { SequenceSettings } from "./api.ts";

/** The integers from `start` to `max` that leave `offset` when divided by `step`. */
export interface Series {
  readonly strict: boolean;
  readonly start: bigint;
  readonly max: bigint;
  readonly step: bigint;
  readonly offset: bigint;
}

/** The settings that a client insists on. */
export type RequestedSettings = { readonly [Name in keyof Series]: Series[Name] | undefined };

/** `count` adjacent values of a series. */
export interface Block {
  readonly first: bigint;
  readonly count: number;
}

export const SETTING_NAMES = ["strict", "start", "max", "step", "offset"] as const;
export const MAX_VALUE: bigint = 2n ** 63n - 1n;
const MAX_STEP = 1_000_000_000n;

/** A number past 2^53 is refused: it has lost digits already. */
export function checkBigint(name: string, value: unknown, min: bigint, max: bigint): bigint {
  const exact = Number.isSafeInteger(value) ? BigInt(value as number) : value;
  if (typeof exact === "bigint" && exact >= min && exact <= max) return exact;
  const hint = max > Number.MAX_SAFE_INTEGER ? " (a bigint, from 2^53 up)" : "";
  throw invalid(name, value, `a whole number from ${min} to ${max}${hint}`);
}

export function checkSettings(settings: SequenceSettings): RequestedSettings {
  const named = (name: keyof Series, min: bigint, max: bigint) =>
    settings[name] === undefined ? undefined : checkBigint(name, settings[name], min, max);
  const start = named("start", 0n, MAX_VALUE);
  const step = named("step", 1n, MAX_STEP);
  return {
    strict: settings.strict === undefined ? undefined : checkBoolean("strict", settings.strict),
    start,
    max: named("max", start ?? 0n, MAX_VALUE),
    step,
    offset: named("offset", 0n, (step ?? MAX_STEP) - 1n),
  };
}

/** The series of a new sequence. */
export function newSeries({
  strict = false,
  start = 1n,
  max = MAX_VALUE,
  step = 1n,
  offset,
}: RequestedSettings): Series {
  if (offset !== undefined && offset >= step) throw invalid("step", step, `above the offset, ${offset}`);
  const series = { strict, start, max, step, offset: offset ?? start % step };
  const first = firstFrom(series, start);
  if (first > max) throw invalid("max", max, `from the first value, ${first}, to ${MAX_VALUE}`);
  return series;
}

export function checkAgreement(name: string, series: Series, asked: RequestedSettings): void {
  const differing = SETTING_NAMES.filter((setting) => (asked[setting] ?? series[setting]) !== series[setting]);
  if (differing.length === 0) return;
  const describe = (settings: RequestedSettings) =>
    differing.map((setting) => `${setting}: ${settings[setting]}`).join(", ");
  throw new GraupelError(
    "SETTINGS_MISMATCH",
    `Sequence "${name}" has ${describe(series)}, but this client asks for ${describe(asked)}. A sequence keeps its settings for good: name none, or use another sequence.`,
  );
}

/** The first value that is at least `bound`. It may lie past `max`. */
export function firstFrom({ start, step, offset }: Series, bound: bigint): bigint {
  const from = higher(start, bound);
  return from + ((offset + step - (from % step)) % step);
}

/** How many values are at least `bound`. */
export function countFrom(series: Series, bound: bigint): bigint {
  const first = firstFrom(series, bound);
  return first > series.max ? 0n : (series.max - first) / series.step + 1n;
}

/** The value that follows a block. */
export function endOf({ first, count }: Block, step: bigint): bigint {
  return first + BigInt(count) * step;
}

export function higher(a: bigint, b: bigint): bigint {
  return a > b ? a : b;
}
