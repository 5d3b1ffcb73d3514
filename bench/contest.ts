import { inTurns } from "./isolate.ts";
import type { Figure } from "./suite.ts";
import type { Timing } from "./timing.ts";

/** Times each subject, given by its name as the arguments of a script. `node` is another binary to run them with. */
export async function contest<Name extends string>(
  script: URL,
  subjects: Readonly<Record<Name, readonly string[]>>,
  node?: string,
): Promise<Record<Name, Figure>> {
  const timings = await inTurns<Timing>(script, Object.values(subjects), node);
  const figures = Object.keys(subjects).map((subject, n) => {
    const { ns, slowestNs } = timings[n] as Timing;
    return [subject, { subject, value: ns, unit: "ns", slowest: slowestNs }];
  });
  return Object.fromEntries(figures);
}

/** How many times as fast as the fastest of the others. */
export function leadOver(ours: Figure, others: readonly Figure[]): number {
  return Math.min(...others.map(({ value }) => value)) / ours.value;
}
