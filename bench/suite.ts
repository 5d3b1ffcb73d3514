// What a suite in bench/suites/ gives the runner.
import { createRequire } from "node:module";

/** A suite exports one of the two. */
export interface Suite {
  run?(): Promise<Row[]>;
  /** Rows that can each be run alone, as `SUITE/ROW`. */
  readonly ROWS?: Record<string, () => Promise<Row>>;
}

export interface Figure {
  /** Who was measured: `graupel`, a baseline, or a peer with its version. */
  readonly subject: string;
  readonly value: number;
  readonly unit: string;
  /** The 99.99th percentile of single calls, in the same unit, where it was taken. */
  readonly slowest?: number | undefined;
}

export interface Target {
  /** What is compared, such as `times a bare Date.now()`. */
  readonly measure: string;
  readonly value: number;
  readonly bound: "at most" | "at least";
  readonly limit: number;
}

/** One piece of work, with everyone who was measured at it in the same run. */
export interface Row {
  readonly work: string;
  readonly figures: readonly Figure[];
  readonly targets: readonly Target[];
}

export function atMost(limit: number, measure: string, value: number): Target {
  return { measure, value, bound: "at most", limit };
}

export function atLeast(limit: number, measure: string, value: number): Target {
  return { measure, value, bound: "at least", limit };
}

export function isMet({ value, bound, limit }: Target): boolean {
  return bound === "at most" ? value <= limit : value >= limit;
}

export function round(value: number): string {
  return value.toLocaleString("en", { maximumSignificantDigits: 3 });
}

/** The value that `share` of the samples do not exceed. */
export function quantile(samples: ArrayLike<number>, share: number): number {
  const sorted = Float64Array.from(samples).sort();
  return sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))] ?? Number.NaN;
}

/** An installed package's name and version. */
export function versioned(name: string): string {
  return `${name} ${createRequire(import.meta.url)(`../node_modules/${name}/package.json`).version}`;
}

/** How many values are a second or later copy. It sorts them in place. */
export function countDuplicates(values: BigUint64Array): number {
  values.sort();
  let duplicates = 0;
  for (let n = 1; n < values.length; n++) if (values[n] === values[n - 1]) duplicates++;
  return duplicates;
}
