// Reserved nodes on a store that fails, forgets, and fails over.
import { afterEach, describe, expect, test, vi } from "vitest";
import { doctor, fence, init, nodes, reserveNode } from "../../src/admin/index.ts";
import { refusal } from "../support/errors.ts";
import { down } from "../support/fake-store.ts";
import { fleet, T, tickOf } from "../support/fleet.ts";
import { pass } from "../support/time.ts";

afterEach(() => {
  vi.useRealTimers();
});

const BAR_MS = 303_000;
const TERMS = {};

/** A namespace of the nodes 0 and 1, with no spare one. Node 1 is the one to reserve. */
async function setUp(server = undefined, settings = {}) {
  const it = fleet({ create: false }, server);
  const { store } = it.link();
  await init({ store, neverUsed: true, leasable: { first: 0, last: 1 }, ...settings });
  return {
    ...it,
    store,
    reserve: (over = store) => reserveNode({ store: over, name: "billing", node: 1 }),
    reservedNodes: async () => (await nodes({ store })).reservedNodes,
    finding: async () => (await doctor({ store })).findings.find(({ subject }) => subject === "reserved nodes"),
    /** Writes a lease on node 1 as a client does that has not heard of the reservation. */
    leaseAsRelease(untilMs) {
      const lease = { state: "held", from: 0, frontier: tickOf(untilMs), grant: "g", owner: null };
      it.overwrite("default/node/1", JSON.stringify({ ...lease, v: 1, rev: 1, nonce: "n" }));
    },
    /** A store on which `fault` stands in for each swap of one key. */
    faultAt: (key, fault) => ({
      ...store,
      swap: (...args) => (args[0] === key ? fault(() => store.swap(...args)) : store.swap(...args)),
    }),
  };
}

describe("the write rule", () => {
  test.each(["default/meta", "default/node/1"])("no run succeeds while %s is written unacknowledged", async (key) => {
    const { reserve, faultAt } = await setUp();
    const unacknowledged = faultAt(key, (swap) => swap().then(down));
    for (let run = 0; run < 2; run++)
      await expect(reserve(unacknowledged)).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
  });

  test("each write waits for the namespace's replicas", async () => {
    const { reserve, shared } = await setUp(TERMS, { replicas: 1 });
    shared.replicasAsked.length = 0;
    await reserve();
    expect(shared.replicasAsked).toEqual([1, 1]);
  });
});

describe("a run that stopped between its two writes", () => {
  async function halfDone() {
    const it = await setUp();
    await it.reserve(it.faultAt("default/node/1", down)).catch(() => {});
    return it;
  }

  test("keeps leases off the node", async () => {
    const { open } = await halfDone();
    await open();
    await expect(open({ timeoutMs: 0 })).rejects.toEqual(refusal("NODES_EXHAUSTED"));
  });

  test("keeps short grants off the node", async () => {
    const { open } = await halfDone();
    await open();
    const { ids } = await open({ onDemand: true, timeoutMs: 0 });
    await expect(ids.nextAsync()).rejects.toEqual(refusal("GRANT_EXPIRED", /No node .* had IDs left/));
  });

  test("is pointed out by doctor, with the command that completes it", async () => {
    const { finding } = await halfDone();
    expect(await finding()).toMatchObject({
      level: "warn",
      remedy: `Run "graupel reserve --namespace default --for billing --node 1" again.`,
    });
  });

  test("is a danger once another has leased the node", async () => {
    const { finding, leaseAsRelease } = await halfDone();
    leaseAsRelease(T + 30_000);
    expect(await finding()).toMatchObject({ level: "danger", message: expect.stringMatching(/IDs may repeat/) });
  });

  test("is completed by the next, past a lease that came between", async () => {
    const { reserve, reservedNodes, leaseAsRelease } = await halfDone();
    leaseAsRelease(T + 30_000);
    const from = new Date(T + 30_001).toISOString();
    expect((await reserve()).from).toBe(from);
    expect(await reservedNodes()).toMatchObject([{ from, complete: true }]);
  });
});

test("a lease that lands between the two writes of one run moves the first safe moment past it", async () => {
  const { reserve, faultAt, leaseAsRelease } = await setUp();
  const lease = vi.fn().mockImplementationOnce(() => leaseAsRelease(T + 30_000));
  const raced = faultAt("default/node/1", (swap) => lease() ?? swap());
  expect((await reserve(raced)).from).toBe(new Date(T + 30_001).toISOString());
});

test("a run that another overtakes for the same name gets the same answer, and is told that it came second", async () => {
  const { reserve, store } = await setUp();
  const get = async (key) => {
    if (key === "default/node/1") await reserve();
    return store.get(key);
  };
  expect(await reserve({ ...store, get })).toMatchObject({ node: 1, created: false });
});

test("of two runs that both find the name free, only the one whose write adds it is told that it came first", async () => {
  const { reserve, faultAt } = await setUp();
  const rival = vi.fn().mockImplementationOnce(() => reserve());
  const raced = faultAt("default/meta", async (swap) => {
    await rival();
    return swap();
  });
  expect(await reserve(raced)).toMatchObject({ node: 1, created: false });
  expect(await rival.mock.results[0].value).toMatchObject({ node: 1, created: true });
});

test("a holder that was cut off finds its node reserved, and moves to another with no alarm", async () => {
  const { open, reserve } = await setUp();
  const blocker = await open({ node: 0 });
  const { ids, faults, types } = await open({ reserveMs: 1000 });
  faults.all = down;
  await blocker.ids.close();
  await pass(2000);
  await reserve();
  faults.all = undefined;
  await pass(2000);
  expect(ids.layout.decode(ids.next()).node).toBe(0);
  expect(types()).not.toContain("store-forgot");
});

describe("a takeover", () => {
  test("keeps a reserved node that reached the new server", async () => {
    const { reserve, failOver, open, reservedNodes } = await setUp(TERMS);
    const { from } = await reserve();
    await open();
    failOver();
    await pass(BAR_MS);
    expect(await reservedNodes()).toMatchObject([{ node: 1, from, complete: true }]);
  });

  test("that is due is done first, so the first safe moment lies past a lease that the store forgot", async () => {
    const { reserve, backUp, failOver, open } = await setUp(TERMS);
    const restore = backUp();
    (await open({ node: 1, reserveMs: 300_000 })).faults.all = down;
    restore();
    failOver();
    expect((await reserve()).from).toBe(new Date(T + 302_001).toISOString());
  });

  test("that comes unseen during the command, on a store with no guard, still moves the first safe moment", async () => {
    const { reserve, store, backUp, failOver, open } = await setUp({ unguarded: true });
    const restore = backUp();
    (await open({ node: 1, reserveMs: 300_000 })).faults.all = down;
    const lose = vi.fn().mockImplementationOnce(() => {
      restore();
      failOver();
    });
    const get = (key) => (key === "default/node/1" && lose()) || store.get(key);
    expect((await reserve({ ...store, get })).from).toBe(new Date(T + 302_001).toISOString());
  });

  test("does not let a holder carry over onto a node that was reserved on the other server", async () => {
    const { reserve, backUp, failOver, open, reservedNodes } = await setUp(TERMS);
    const before = backUp();
    await reserve();
    const reserved = backUp();
    before();
    const { types } = await open({ node: 1, reserveMs: 300_000 });
    reserved();
    failOver();
    await pass(5000);
    expect(types()).toContain("lost");
    expect(await reservedNodes()).toMatchObject([{ complete: true }]);
  });
});

describe("a reserved node that the store forgot", () => {
  /** A generator on node 0 has seen node 1 reserved, and is cut off. */
  async function forgotten(server) {
    const it = await setUp(server);
    const restore = it.backUp();
    await it.reserve();
    const witness = await it.open();
    witness.faults.all = down;
    restore();
    return { ...it, reconnect: () => delete witness.faults.all };
  }
  const RESERVED = refusal("INVALID_NODE", /reserved for "billing"/);

  test("in a failover is put back by the generator that takes over", async () => {
    const { failOver, reconnect, open } = await forgotten(TERMS);
    failOver();
    reconnect();
    await pass(BAR_MS + 5000);
    await expect(open({ node: 1, timeoutMs: 0 })).rejects.toEqual(RESERVED);
  });

  test("in a failover is put back by a running generator after a newcomer took over", async () => {
    const { failOver, reconnect, open, store } = await forgotten(TERMS);
    failOver();
    await init({ store });
    reconnect();
    await pass(BAR_MS + 5000);
    await expect(open({ node: 1, timeoutMs: 0 })).rejects.toEqual(RESERVED);
  });

  test("in a restore is put back by a running generator after the fence, on a store with no terms", async () => {
    const { reconnect, open, store } = await forgotten();
    await fence({ store, marginMs: 15_000 });
    reconnect();
    await pass(BAR_MS + 5000);
    await expect(open({ node: 1, timeoutMs: 0 })).rejects.toEqual(RESERVED);
  });

  test("does not displace a name that was given the node since", async () => {
    const { failOver, reconnect, store, reservedNodes } = await forgotten(TERMS);
    failOver();
    await reserveNode({ store, name: "other", node: 1 });
    reconnect();
    await pass(5000);
    expect(await reservedNodes()).toMatchObject([{ name: "other" }]);
  });

  test("is made whole by the same command, with no client to remember it", async () => {
    const { failOver, reserve, reservedNodes } = await forgotten(TERMS);
    failOver();
    await reserve();
    expect(await reservedNodes()).toMatchObject([{ node: 1, name: "billing", complete: true }]);
  });
});
