import { onTestFinished } from "vitest";
import { fenceSequence } from "../../src/admin/fence-sequence.ts";
import { resume as resumeCounters } from "../../src/admin/index.ts";
import { systemRuntime } from "../../src/core/runtime.ts";
import { openInTerm } from "../../src/namespace/view.ts";
import { run } from "../../src/records/run.ts";
import { openSequence } from "../../src/sequence/index.ts";

export const KEY = "default/sequence/orders";

/** A store that answers on a later turn of the event loop, with its contents and its calls open to the test. */
export function remoteStore(values = new Map()) {
  const store = {
    values,
    calls: [] as string[],
    /** Stands between a call and its effect, which is `apply`. */
    intercept: (_call, _key, apply) => apply(),
    get: (key) => call("get", key, () => values.get(key)),
    list: (prefix) =>
      call("list", prefix, () =>
        [...values].filter(([key]) => key.startsWith(prefix)).map(([key, value]) => ({ key, value })),
      ),
    swap: (key, expected, next, options?) =>
      call("swap", key, () => holds(options?.guard?.entry) && values.get(key) === expected && !!values.set(key, next)),
    close: async () => {},
    record: (key = KEY) => JSON.parse(values.get(key)),
    /** Returns how to restore the store to this moment. */
    backUp() {
      const copy = [...values];
      return () => {
        values.clear();
        for (const [key, value] of copy) values.set(key, value);
      };
    },
    /** Intercepts the next swap only. */
    onNextSwap(handle) {
      const usual = store.intercept;
      store.intercept = (name, key, apply) => {
        if (name !== "swap") return usual(name, key, apply);
        store.intercept = usual;
        return handle(apply);
      };
    },
    /** Holds the next swap, before it lands or after, until `release` is called. */
    holdNextSwap({ landed }) {
      return new Promise<{ release: () => boolean }>((held) =>
        store.onNextSwap((apply) => {
          const early = landed ? apply() : undefined;
          return new Promise((answer) => {
            const release = () => {
              const won = early ?? apply();
              answer(won);
              return won;
            };
            held({ release });
          });
        }),
      );
    },
  };
  const holds = (entry) => entry === undefined || values.get(entry.key) === entry.value;
  async function call(name, key, apply) {
    store.calls.push(`${name} ${key}`);
    await new Promise(setImmediate);
    return store.intercept(name, key, apply);
  }
  return store;
}

/** The same store with a term that never ends, so that it is given each swap's guard, as a SQL server is. */
export function guardedStore(values = new Map()) {
  const term = async () => ({ id: "1", continues: true, volatile: false, nowMs: Date.now() });
  return Object.assign(remoteStore(values), { term });
}

export function fail(): never {
  throw new Error("connection reset");
}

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

export function fence(store, above, rest = {}) {
  return runOn(store, fenceSequence({ namespace: "default", name: "orders", above, ...rest }, systemRuntime));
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
