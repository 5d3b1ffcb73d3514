import { onTestFinished } from "vitest";
import { fenceSequence } from "../../src/admin/fence-sequence.ts";
import { resume as resumeCounters } from "../../src/admin/index.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { openInTerm } from "../../src/namespace/view.ts";
import { run } from "../../src/records/run.ts";
import { openSequence } from "../../src/sequence/index.ts";
import { checkSettings } from "../../src/sequence/series.ts";
import { fakeStore } from "./fake-store.ts";

export const KEY = "default/sequence/orders";

/** A store with a term that never ends, so that it is given each swap's guard, as a SQL server is. */
export const guardedStore = () => fakeStore({ term: { continues: true } });

/** Opens "orders" for the length of the test, and collects its events. */
export async function open(store, options = {}) {
  const events = [] as { type: string }[];
  const onEvent = (event) => events.push(event);
  const sequence = await openSequence({ store, name: "orders", create: true, neverUsed: true, onEvent, ...options });
  onTestFinished(() => sequence.close());
  return Object.assign(sequence, { events });
}

export function viewOf(store) {
  return runOn(store, openInTerm("default", undefined, systemRuntime));
}

export function runOn(store, steps) {
  return run(steps, store, systemRuntime, { timeoutMs: 30_000 });
}

export function fence(store, above, { settings = {}, ...rest } = {}) {
  const request = { namespace: "default", name: "orders", above, create: true, ...rest };
  return runOn(store, fenceSequence({ ...request, settings: checkSettings(settings) }, systemRuntime));
}

export function resume(store, skip) {
  return resumeCounters({ store, skip });
}

export function span(first, count, step = 1n) {
  return Array.from({ length: count }, (_, index) => first + BigInt(index) * step);
}

export async function oneByOne(counter, count) {
  const values = [] as bigint[];
  while (values.length < count) values.push(await counter.next());
  return values;
}

/** Pairs that a careless key, collation or driver would take for one. */
export const AWKWARD_SCOPES = [
  ...["a", "A", "a ", "a/", "a/b", "a_b", "a%2Fb", "../meta", ".", "\0", "a\0", "\ufeffa", "\ufffd", "__proto__"],
  ...["\u00e9", "e\u0301", "'; DROP TABLE graupel; --", "x".repeat(90), "x".repeat(200), "🌨".repeat(50)],
];
