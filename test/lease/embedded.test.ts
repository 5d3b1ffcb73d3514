import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { openGenerator } from "../../src/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { refusal } from "../support/errors.ts";
import { T, withNodes } from "../support/fleet.ts";
import { firstDisorder } from "../support/ids.ts";
import { pass } from "../support/time.ts";

beforeEach(() => {
  vi.useFakeTimers({ now: T });
});
afterEach(() => {
  vi.useRealTimers();
});

test("a busy generator renews by timer, ten times a reserve", async () => {
  const ids = await openGenerator({ store: "memory:" });
  expect(ids.status().grantLeftMs).toBe(2001);
  for (let step = 0; step < 50; step++) {
    await pass(100);
    expect(ids.status().grantLeftMs).toBeGreaterThan(1500);
    ids.next();
  }
});

test("an idle generator keeps its node, by about one write a second", async () => {
  const options = { store: memoryStore(), node: 4, timeoutMs: 0 };
  const ids = await openGenerator(options);
  for (let step = 0; step < 600; step++) {
    await pass(100);
    expect(ids.status().grantLeftMs).toBeGreaterThan(1000);
  }
  expect(ids.status().renewals).toBeLessThan(85);
  await expect(openGenerator(options)).rejects.toEqual(refusal("NODES_EXHAUSTED"));
});

test("one whose timer was held up past its grant renews on the spot", async () => {
  const ids = await openGenerator({ store: "memory:" });
  vi.setSystemTime(T + 3_600_000);
  expect(ids.status()).toMatchObject({ renewals: 0, grantLeftMs: 0 });
  ids.next();
  expect(ids.status()).toMatchObject({ renewals: 1, grantLeftMs: 2001 });
});

test("one that lost its node while it was paused claims another on the spot, and throws only when none is free", async () => {
  const options = { store: memoryStore(), layout: withNodes(1) };
  const idle = await openGenerator(options);
  const { node } = idle.status();
  vi.setSystemTime(T + 5000);
  const rival = await openGenerator({ ...options, node });
  expect(idle.layout.decode(idle.next()).node).toBe(1 - node);

  vi.setSystemTime(T + 10_000);
  rival.next();
  await openGenerator({ ...options, node: 1 - node });
  expect(() => idle.next()).toThrow(refusal("GRANT_EXPIRED", /All 2 nodes/));
  await rival.close();
  vi.setSystemTime(T + 10_001);
  expect(idle.layout.decode(idle.next()).node).toBe(node);
});

test("close hands the node back before it returns, so it works in an exit handler", async () => {
  const store = memoryStore();
  const ids = await openGenerator({ store, node: 4 });
  const closing = ids.close();
  expect(JSON.parse(store.sync.get("default/node/4")).state).toBe("closed");
  await closing;
});

test("a listener may mint or close in the middle of a claim", async () => {
  const options = { store: memoryStore(), layout: withNodes(1) };
  const minted = [];
  let react = () => {};
  const ids = await openGenerator({ ...options, onEvent: (event) => react(event) });
  const evict = async (ms) => {
    vi.setSystemTime(T + ms);
    await openGenerator({ ...options, node: ids.status().node });
  };

  react = () => minted.push(ids.next());
  await evict(5000);
  const id = ids.next();
  expect([minted.length > 0, firstDisorder([...minted, id])]).toEqual([true, -1]);

  react = ({ type }) => type === "claimed" && ids.close();
  await evict(10_000);
  expect(() => ids.next()).toThrow(refusal("CLOSED"));
  await ids.close();
  expect(JSON.parse(options.store.sync.get(`default/node/${ids.status().node}`)).state).toBe("closed");
});
