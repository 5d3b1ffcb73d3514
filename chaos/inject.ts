// When each fault is injected.
import { setTimeout as sleep } from "node:timers/promises";
import { START_WAIT_MS } from "../src/namespace/start-wait.ts";
import { type Fault, pick } from "./faults.ts";

const MEAN_GAP_MS = 220;
/** A fault of the store stops everyone, so they get this long to work between two, besides the wait that follows a start. */
const STORE_REST_MS = 5000;

/** Injects faults, several at a time, until there are `enough`. Once all have healed, returns the count of each. */
export async function injectFaults(
  faults: readonly Fault[],
  enough: (injected: ReadonlyMap<string, number>) => boolean,
): Promise<Map<string, number>> {
  const counts = new Map(faults.map(({ name }) => [name, 0]));
  const active = new Map<string, Promise<void>>();
  const errors: unknown[] = [];
  let storeDueMs = performance.now() + STORE_REST_MS / 2;

  async function run({ name, target, inject }: Fault): Promise<void> {
    try {
      if ((await inject()) !== false) counts.set(name, (counts.get(name) ?? 0) + 1);
    } catch (error) {
      errors.push(error);
    }
    if (target === "store") storeDueMs = performance.now() + START_WAIT_MS + STORE_REST_MS;
    active.delete(target);
  }

  while (errors.length === 0 && !enough(counts)) {
    const possible = faults.filter(
      ({ target }) => !active.has(target) && (target !== "store" || performance.now() > storeDueMs),
    );
    // The rarest kinds first, so that a short run meets them all.
    const fewest = Math.min(...possible.map(({ name }) => counts.get(name) ?? 0));
    const fault = pick(possible.filter(({ name }) => counts.get(name) === fewest));
    if (fault !== undefined) active.set(fault.target, run(fault));
    await sleep(2 * MEAN_GAP_MS * Math.random());
  }
  await Promise.all(active.values());
  if (errors.length > 0) throw errors[0];
  return counts;
}
