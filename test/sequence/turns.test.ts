// Busy clients of one strict sequence, in simulated time.
import { afterEach, expect, test, vi } from "vitest";
import { guardedStore, open } from "../support/sequences.ts";

const RUN_MS = 2000;
const delay = (ms) => new Promise((go) => setTimeout(go, ms));

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

/** A client for each distance, which is how long a call takes each way. A call's effect takes up to 1 ms more. */
async function clientsAt(distancesMs, options = {}) {
  const { connect } = guardedStore();
  const stores = distancesMs.map(() => connect());
  const clients = [];
  for (const store of stores) clients.push(await open(store, { strict: true, ...options }));
  vi.useFakeTimers({ loopLimit: 100_000 });
  let seed = 1;
  const random = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };
  const jitterMs = () => Math.round(random());
  vi.spyOn(Math, "random").mockImplementation(random);
  stores.forEach((store, n) => {
    store.faults.all = async (send) => {
      await delay(distancesMs[n] + jitterMs());
      const answer = send();
      await delay(distancesMs[n]);
      return answer;
    };
  });
  return { clients, stores };
}

/** How long each call took, with the client asking again as soon as it is answered. */
async function drawFor(ms, client) {
  const waitsMs = [];
  for (const endMs = performance.now() + ms; performance.now() < endMs; ) {
    const askedAtMs = performance.now();
    await client.next();
    waitsMs.push(performance.now() - askedAtMs);
  }
  return waitsMs;
}

async function simulate(work) {
  const [result] = await Promise.all([work, vi.runAllTimersAsync()]);
  return result;
}

const drawTogether = (clients) => simulate(Promise.all(clients.map((client) => drawFor(RUN_MS, client))));

test.each([2, 4, 8])("%i busy clients get like shares, and none waits long", async (count) => {
  const { clients } = await clientsAt(Array(count).fill(1));
  const waitsMs = await drawTogether(clients);
  const shares = waitsMs.map(({ length }) => length);
  expect(Math.max(...shares) / Math.min(...shares)).toBeLessThan(2);
  expect(Math.max(...waitsMs.flat())).toBeLessThan(40 * count);
});

test("four busy clients together get over half of what one gets alone", async () => {
  const { clients } = await clientsAt([1, 1, 1, 1]);
  const alone = await simulate(drawFor(RUN_MS, clients[0]));
  expect((await drawTogether(clients)).flat().length).toBeGreaterThan(0.6 * alone.length);
});

test("a client ten times as far from the store is served too, and costs the near ones no long wait", async () => {
  const { clients } = await clientsAt([10, 1, 1, 1]);
  const [far, ...near] = await drawTogether(clients);
  expect(Math.max(...far)).toBeLessThan(750);
  expect(Math.max(...near.flat())).toBeLessThan(400);
});

test("a client whose rivals have gone is soon back to one call for a value, with no wait", async () => {
  const { clients, stores } = await clientsAt([1, 1]);
  await drawTogether(clients);
  await simulate(drawFor(200, clients[0]));
  stores[0].keyedCalls.length = 0;
  const waitsMs = await simulate(drawFor(200, clients[0]));
  expect(stores[0].keyedCalls.filter((call) => !call.includes("turn/"))).toHaveLength(waitsMs.length);
  expect(Math.max(...waitsMs)).toBeLessThanOrEqual(6);
});

test("clients that draw now and then lose no swap once they know of each other, and do not wait", async () => {
  const { clients } = await clientsAt([1, 1]);
  const takeTurns = async () => {
    const waitsMs = [];
    for (let n = 0; n < 20; n++) waitsMs.push(...(await drawFor(1, clients[n % 2]).finally(() => delay(50))));
    return waitsMs;
  };
  const conflicts = () => clients.map((client) => client.status().conflicts);
  await simulate(takeTurns());
  const before = conflicts();
  expect(Math.max(...(await simulate(takeTurns())))).toBeLessThanOrEqual(9);
  expect(conflicts()).toEqual(before);
});

test("on a slow store, the wait for others leaves a call time to be served", async () => {
  const { clients } = await clientsAt([100, 100], { timeoutMs: 1000 });
  const [first, second] = clients;
  const draws = async () => [await first.next(), await second.next(), await first.next(), await first.next()];
  expect(await simulate(draws())).toEqual([1n, 2n, 3n, 4n]);
});
