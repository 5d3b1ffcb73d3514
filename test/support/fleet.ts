import { vi } from "vitest";
import { defineLayout, openGenerator } from "../../src/index.ts";
import { fakeServer } from "./fake-store.ts";

export const T = 1_700_000_000_000;

export const withNodes = (bits) =>
  defineLayout({ epoch: "2020-01-01", fields: { time: 41, ...(bits && { node: bits }), sequence: 12 } });

/**
 * One store under fake timers, with clients that each reach it over a link that a test can break.
 * With `server`, the store has terms: those are the facts that it tells of its term.
 */
export function fleet(defaults = {}, server = undefined) {
  vi.useFakeTimers({ now: T });
  const shared = fakeServer({ term: server, tellsTime: true, instant: true });

  function link() {
    const store = shared.connect();
    return { store, calls: store.calls, faults: store.faults };
  }

  async function open(options = {}, over = link()) {
    const events = [];
    const onEvent = (event) => events.push(event);
    const usual = { store: over.store, create: true, neverUsed: true, onEvent };
    const ids = await openGenerator({ ...usual, ...defaults, ...options });
    return { ...over, ids, events, types: () => events.map(({ type }) => type) };
  }

  return {
    shared,
    link,
    open,
    record: (node) => shared.record(`default/node/${node}`),
    overwrite: (key, value) => shared.values.set(key, value),
    meta: () => shared.record("default/meta"),
    backUp: shared.backUp,
    /** Gives the server another term. */
    failOver(facts = {}) {
      shared.term = { ...shared.term, id: `${Number(shared.term.id) + 1}`, ...facts };
    },
  };
}

export const tickOf = (ms) => ms - Date.parse("2020-01-01");
export const alarms = (events) => events.filter(({ level }) => level === "alarm");
export const ofType = (events, wanted) => events.filter(({ type }) => type === wanted);
