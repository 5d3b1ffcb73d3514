import { vi } from "vitest";
import { defineLayout, openGenerator } from "../../src/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";

export const T = 1_700_000_000_000;

export const withNodes = (bits) =>
  defineLayout({ epoch: "2020-01-01", fields: { time: 41, ...(bits && { node: bits }), sequence: 12 } });

/**
 * One store under fake timers, with clients that each reach it over a link that a test can break.
 * With `server`, the store has terms: those are the facts that it tells of its term.
 */
export function fleet(defaults = {}, server = undefined) {
  vi.useFakeTimers({ now: T });
  const data = memoryStore().sync;
  const shared = {
    data,
    now: () => Date.now(),
    term: { id: "1", continues: false, volatile: false, ...server },
    replicasAsked: [],
  };
  const names = (guard, part) => [undefined, shared.term[part] ?? guard[part]].includes(guard[part]);
  const passes = (guard) =>
    !guard ||
    (guard.term === shared.term.id &&
      names(guard, "identity") &&
      names(guard, "start") &&
      (!guard.entry || shared.data.get(guard.entry.key) === guard.entry.value));

  function link() {
    const calls = [];
    const faults = {};
    const call =
      (name, real) =>
      async (...args) => {
        calls.push(name);
        const fault = faults[name] ?? faults.all;
        return fault ? fault(() => real(...args), ...args) : real(...args);
      };
    const store = {
      get: call("get", (key) => shared.data.get(key)),
      list: call("list", (prefix) => shared.data.list(prefix)),
      swap: call("swap", (key, expected, next, { guard, replicas } = {}) => {
        shared.replicasAsked.push(replicas);
        return passes(guard) && shared.data.swap(key, expected, next);
      }),
      ...(server && {
        term: call("term", () => ({ ...shared.term, nowMs: shared.now() })),
        checkReplicas: call("checkReplicas", () => {}),
      }),
      now: call("now", () => shared.now()),
      close: call("close", () => {}),
    };
    return { store, calls, faults };
  }

  async function open(options = {}, over = link()) {
    const events = [];
    const onEvent = (event) => events.push(event);
    const usual = { store: over.store, create: true, neverUsed: true, onEvent };
    const ids = await openGenerator({ ...usual, ...defaults, ...options });
    return { ...over, ids, events, types: () => events.map(({ type }) => type) };
  }

  const key = (node) => `default/node/${node}`;
  return {
    shared,
    link,
    open,
    record: (node) => JSON.parse(shared.data.get(key(node))),
    overwrite: (name, value) => shared.data.swap(name, shared.data.get(name), value),
    meta: () => JSON.parse(shared.data.get("default/meta")),
    /** Gives the server another term. */
    failOver(facts = {}) {
      shared.term = { ...shared.term, id: `${Number(shared.term.id) + 1}`, ...facts };
    },
    /** Returns a function that puts the store back as it is now. */
    backUp() {
      const entries = shared.data.list("");
      return () => {
        shared.data = memoryStore().sync;
        for (const entry of entries) shared.data.swap(entry.key, undefined, entry.value);
      };
    },
  };
}

export const tickOf = (ms) => ms - Date.parse("2020-01-01");
export const down = () => Promise.reject(new Error("connection refused"));
export const hang = () => new Promise(() => {});
export const after = (ms) => (send) => new Promise((resolve) => setTimeout(() => resolve(send()), ms));
export const alarms = (events) => events.filter(({ level }) => level === "alarm");
export const ofType = (events, wanted) => events.filter(({ type }) => type === wanted);
