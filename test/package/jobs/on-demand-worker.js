// A worker with one on-demand generator for all its requests, on a store that it reaches by `fetch`.
import { getGenerator, openGenerator } from "graupel";

async function call(verb, args, { signal } = {}) {
  const response = await fetch(`http://store/${verb}`, { method: "POST", body: JSON.stringify(args), signal });
  return (await response.json()).answer;
}

const store = {
  get: (key, options) => call("get", { key }, options),
  list: (prefix, options) => call("list", { prefix }, options),
  swap: (key, expected, next, options) => call("swap", { key, expected, next }, options),
  now: (options) => call("now", {}, options),
  close: async () => {},
};

// At the top of a module, where workerd allows no timer, no I/O and no random value.
const unopened = Array.from({ length: 3 }, (_, n) =>
  getGenerator({ store, namespace: `shared${n}`, create: true, neverUsed: true, onDemand: true, maxLagMs: 500 }),
);

let ids;
let calls;

const ROUTES = {
  async open(options) {
    ids = await openGenerator({ store, create: true, neverUsed: true, onDemand: true, ...options });
    calls = 0;
  },
  get() {
    ids = unopened.pop();
    calls = 0;
  },
  async next() {
    calls++;
    return [await ids.nextAsync()];
  },
  many({ count }) {
    calls++;
    return ids.nextManyAsync(count);
  },
  /** Answers once so many calls of `next` and `many` have begun. */
  async begun({ count }) {
    while (calls < count) await new Promise((resolve) => setTimeout(resolve, 5));
  },
  /** Ends with the fetch that it started still under way. */
  async try() {
    const id = ids.tryNext();
    await call("held", {});
    return id === undefined ? [] : [id];
  },
  /** Aborts its call while the fetch that it started is under way. */
  async abort() {
    const controller = new AbortController();
    const id = ids.nextAsync({ signal: controller.signal });
    await call("held", {});
    controller.abort();
    return [await id];
  },
  close: () => ids.close(),
};

export default {
  async fetch(request) {
    if (request.method === "GET") return new Response("ready");
    try {
      const minted = await ROUTES[new URL(request.url).pathname.slice(1)](await request.json());
      return Response.json((minted ?? []).map(String));
    } catch (error) {
      return new Response(`${error.code}: ${error.message}`, { status: 500 });
    }
  },
};
