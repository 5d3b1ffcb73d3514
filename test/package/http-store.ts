// A memory store behind HTTP on loopback, with some latency, for a runtime that has only `fetch`.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { memoryStore } from "../../src/stores/memory.ts";

const LATENCY_MS = 5;

export async function startHttpStore() {
  const store = memoryStore();
  let hold;
  const verbs = {
    get: ({ key }) => store.get(key),
    list: ({ prefix }) => store.list(prefix),
    async swap({ key, expected, next }) {
      const won = await store.swap(key, expected, next);
      if (hold?.armed) {
        hold.armed = false;
        hold.reach();
        await hold.released;
      }
      return won;
    },
    now: () => Date.now(),
    /** Lets a request wait until the swap is held. */
    held: () => hold.reached,
  };
  const server = createServer(async (request, response) => {
    const args = await json(request).catch(() => undefined);
    if (args === undefined) return;
    const answer = await verbs[request.url.slice(1)](args);
    await sleep(LATENCY_MS);
    response.end(JSON.stringify({ answer }));
  });
  // Or a connection could be closed just as it is used again.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    port: server.address().port,
    /** The next swap lands, which resolves `reached`, and is not answered until `release()`. */
    holdNextSwap() {
      hold = { armed: true };
      hold.reached = new Promise((resolve) => Object.assign(hold, { reach: resolve }));
      hold.released = new Promise((resolve) => Object.assign(hold, { release: resolve }));
      return hold;
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
