// The one fake of a network store: a server in memory, and connections to it that a test can break.

/**
 * `term` holds the facts that the server tells of its term; without it, the store has no terms. `tellsTime` gives it
 * `now`. A call takes effect on a later turn of the event loop, unless the server is `instant`.
 */
export function fakeServer({ term = undefined, tellsTime = false, instant = false } = {}) {
  const values = new Map<string, string>();
  const server = {
    values,
    /** The same contents as a `SyncStore`, which no fault and no guard stands before. */
    data: {
      get: (key) => values.get(key),
      list: (prefix) => [...values].filter(([key]) => key.startsWith(prefix)).map(([key, value]) => ({ key, value })),
      swap: (key, expected, next) => values.get(key) === expected && Boolean(values.set(key, next)),
    },
    now: () => Date.now(),
    term: { id: "1", continues: false, volatile: false, ...term },
    /** The `replicas` of each swap. */
    replicasAsked: [],
    record: (key) => JSON.parse(values.get(key)),
    /** Returns a function that puts the contents back as they are now. */
    backUp() {
      const copy = [...values];
      return () => {
        values.clear();
        for (const [key, value] of copy) values.set(key, value);
      };
    },
    connect,
  };

  const shows = (part, named) => named === undefined || (server.term[part] ?? named) === named;
  const passes = (guard) =>
    guard.term === server.term.id &&
    shows("identity", guard.identity) &&
    shows("start", guard.start) &&
    (!guard.entry || values.get(guard.entry.key) === guard.entry.value);

  function swap(key, expected, next, { guard, replicas } = {}) {
    server.replicasAsked.push(replicas);
    return (!guard || passes(guard)) && server.data.swap(key, expected, next);
  }

  /** A `Store`, with the test's controls on it. */
  function connect() {
    const call =
      (name, effect) =>
      async (...args) => {
        store.calls.push(name);
        store.keyedCalls.push(`${name} ${args[0]}`);
        if (!instant) await new Promise(setImmediate);
        const fault = store.faults[name] ?? store.faults.all;
        return fault ? fault(() => effect(...args), ...args) : effect(...args);
      };
    const store = {
      get: call("get", server.data.get),
      list: call("list", server.data.list),
      swap: call("swap", swap),
      close: call("close", () => {}),
      ...(tellsTime && { now: call("now", () => server.now()) }),
      ...(term && {
        term: call("term", () => ({ ...server.term, nowMs: server.now() })),
        checkReplicas: call("checkReplicas", () => {}),
      }),

      /** By a call's name, or under `all`: `(send, ...args)`, which answers in its place. `send()` has its effect. */
      faults: {},
      /** The name of each call so far, and the same with its key, as in "swap default/meta". */
      calls: [],
      keyedCalls: [],
      values,
      record: server.record,
      backUp: server.backUp,
      connect,
    };
    return store;
  }

  return server;
}

/** A connection to a new server. Its `connect()` gives another. */
export const fakeStore = (options = undefined) => fakeServer(options).connect();

export const down = () => Promise.reject(new Error("connection refused"));
export const hang = () => new Promise(() => {});
export const after = (ms) => (send) => new Promise((resolve) => setTimeout(() => resolve(send()), ms));

/** Holds every call until the function that it returns is called. */
export function holdCalls({ faults }) {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  faults.all = (send) => released.then(send);
  return () => release();
}

export function onNextSwap({ faults }, fault) {
  faults.swap = (...call) => {
    faults.swap = undefined;
    return fault(...call);
  };
}

/** Resolves once the next swap is held, before it lands or after. `release()` answers it, and says whether it won. */
export function holdNextSwap(store, { landed }) {
  return new Promise<{ release: () => boolean }>((held) =>
    onNextSwap(store, (send) => {
      const early = landed ? send() : undefined;
      return new Promise((answer) => {
        const release = () => {
          const won = early ?? send();
          answer(won);
          return won;
        };
        held({ release });
      });
    }),
  );
}
