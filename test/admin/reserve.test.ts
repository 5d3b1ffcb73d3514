import { describe, expect, test, vi } from "vitest";
import { init, reserveNode } from "../../src/admin/index.ts";
import { createStaticGenerator, layouts } from "../../src/index.ts";
import { graupel } from "../support/cli.ts";
import { refusal } from "../support/errors.ts";
import { serve } from "../support/serve.ts";
import { fromNow, site } from "../support/site.ts";

async function initialized(flags = "") {
  const place = await site();
  await place.cli(`init ${flags}`.trim());
  const reserve = async (flags) => JSON.parse((await place.cli(`reserve --json ${flags}`)).stdout);
  return { ...place, reserve };
}

test("reserve prints the node, and says from when to mint and what to do after a restore", async () => {
  const { cli } = await initialized();
  expect(await cli("reserve --for billing --node 700")).toMatchObject({
    status: 0,
    stdout: "700\n",
    stderr: [
      `graupel: Node 700 of "default" is now reserved for "billing".`,
      "graupel: One generator may mint on it from 2020-01-01T00:00:00.000Z, which has passed. Earlier times may have been granted to others.",
      "graupel: If the store is restored or fails over, it may forget this. Then run: graupel reserve --namespace default --for billing --node 700",
      "",
    ].join("\n"),
  });
});

describe("the choice of a node", () => {
  // FNV-1a of "a" is 0xe40c292c, and of "foobar" 0xbf9cf968.
  test.each([
    ["a", 999 - (0xe40c292c % 250)],
    ["foobar", 999 - (0xbf9cf968 % 250)],
  ])("follows from the name %s in any namespace", async (name, node) => {
    expect((await (await initialized()).reserve(`--for ${name}`)).node).toBe(node);
  });

  test("prefers one that was never used", async () => {
    const { open, reserve } = await initialized("--leasable 0-2");
    for (const node of [1, 2]) await (await open({ node })).close();
    expect((await reserve("--for a")).node).toBe(0);
  });

  test("passes over those that are leased or damaged", async () => {
    const { open, reserve, store } = await initialized("--leasable 0-2");
    await store.swap("default/node/2", undefined, "damaged");
    await open({ node: 1 });
    await (await open({ node: 0 })).close();
    expect((await reserve("--for a")).node).toBe(0);
  });

  test("takes one that a fence has closed", async () => {
    const { open, reserve, cli } = await initialized("--leasable 0-1");
    for (const node of [0, 1]) await open({ node });
    await cli("fence");
    expect((await reserve("--for a")).node).toBe(1);
  });

  test("fails in a full pool", async () => {
    const { open, cli } = await initialized("--leasable 0-1");
    for (const node of [0, 1]) await open({ node });
    expect((await cli("reserve --for a")).stderr).toMatch(/is free to be reserved.*NODES_EXHAUSTED/);
  });

  test("is quick among billions", async () => {
    const { reserve } = await initialized("--layout epoch=2024-01-01,tickMs=1000,time=29,node=32,sequence=2");
    expect((await reserve("--for a")).node).toBeGreaterThan(2 ** 31);
  });

  test("can be given by fields", async () => {
    const { reserve } = await initialized("--layout twitter");
    expect(await reserve("--for a --node datacenter=3,worker=7")).toMatchObject({
      node: 103,
      fields: { datacenter: 3, worker: 7 },
    });
  });

  test("ignores the variable that pins an application's node", async () => {
    vi.stubEnv("GRAUPEL_NODE", "5");
    expect((await (await initialized()).reserve("--for a")).node).not.toBe(5);
  });
});

describe("the first safe moment", () => {
  test("lies just past the last ID of the node's last holder", async () => {
    const { open, reserve } = await initialized();
    const aheadMs = Date.now() + 60_000;
    const ids = await open({ node: 5, clock: () => aheadMs });
    ids.next();
    await ids.close();
    expect((await reserve("--for a --node 5")).from).toBe(new Date(aheadMs + 1).toISOString());
  });

  test("lies past the floor, and the wait is told", async () => {
    const floor = fromNow(3_600_000);
    const { cli } = await initialized(`--floor ${floor}`);
    const from = new Date(Date.parse(floor) + 1).toISOString();
    expect((await cli("reserve --for a")).stderr).toContain(`from ${from}, in 60 min.`);
  });

  test("keeps a static generator whose clock is behind off the ticks that were granted", async () => {
    const { open, reserve } = await initialized();
    const leased = await open({ node: 5 });
    const last = leased.next();
    await leased.close();
    const { node, from } = await reserve("--for a --node 5");
    const clock = () => layouts.default.decode(last).time.getTime();
    expect(createStaticGenerator({ node, after: from, clock }).next()).toBeGreaterThan(last);
  });
});

describe("a reserved node", () => {
  test.each([
    [false, "NODES_EXHAUSTED"],
    [true, "GRANT_EXPIRED"],
  ])("is not granted when the others are taken, with onDemand %s", async (onDemand, code) => {
    const { open, reserve } = await initialized("--leasable 0-1");
    await reserve("--for a --node 1");
    await open();
    const mint = async () => (await open({ onDemand, reserveMs: undefined })).nextAsync();
    await expect(mint()).rejects.toEqual(refusal(code));
  });

  test.each([false, true])("refuses a generator that is pinned to it at once, with onDemand %s", async (onDemand) => {
    const { open, reserve } = await initialized();
    await reserve("--for billing --node 5");
    const mint = async () => (await open({ node: 5, onDemand, reserveMs: undefined, timeoutMs: 600_000 })).nextAsync();
    await expect(mint()).rejects.toEqual(refusal("INVALID_NODE", /Node 5 is reserved for "billing"/));
  });

  test("leaves every other node to be leased", async () => {
    const { open, reserve } = await initialized("--leasable 1-7");
    for (const node of [4, 1, 7, 3]) await reserve(`--for n${node} --node ${node}`);
    const leased = [await open(), await open(), await open()].map((ids) => ids.status().node);
    expect(leased.sort()).toEqual([2, 5, 6]);
  });

  test("outlasts a fence, which names it, with its first moment as it was", async () => {
    const { cli, reserve, report } = await initialized();
    const { created, ...reserved } = await reserve("--for billing --node 5");
    expect((await cli("fence")).stderr).toContain(`Reserved nodes: 5 for "billing".`);
    expect((await report()).reservedNodes).toEqual([{ ...reserved, complete: true }]);
    expect(await reserve("--for billing")).toEqual({ ...reserved, created: false });
  });

  test("is listed apart from the grants, and is no part of the pool", async () => {
    const { cli, reserve, report } = await initialized();
    await reserve("--for billing --node 5");
    expect(await report()).toMatchObject({ nodes: [], pool: { total: 999, held: 0, free: 999 } });
    expect((await cli("nodes")).lines.slice(-2)).toEqual([
      "NODE  RESERVED FOR  FROM",
      "5     billing       2020-01-01T00:00:00.000Z",
    ]);
  });

  // The Fleet view draws its time line as far as the latest grant reaches.
  test("is served by the sidecar as its document says, and not as a grant", async () => {
    const { store, reserve } = await initialized();
    const { created, ...reserved } = await reserve("--for billing --node 900");
    const { call } = await serve({ store });
    const { nodes, reservedNodes } = (await call("/v1/nodes")).json;
    expect(nodes).toMatchObject([{ state: "held" }]);
    expect(reservedNodes).toEqual([{ ...reserved, complete: true }]);
    const { items } = (await call("/openapi.json")).json.components.schemas.Nodes.properties.reservedNodes;
    expect(items.required).toEqual(Object.keys(reservedNodes[0]));
  });

  test("is named by doctor, which does not take it for a clock that ran ahead", async () => {
    const { cli, reserve } = await initialized();
    await reserve("--for billing --node 5");
    const { findings } = JSON.parse((await cli("doctor --json")).stdout);
    expect(findings.filter(({ subject }) => ["reserved nodes", "grants"].includes(subject))).toEqual([
      { level: "ok", subject: "reserved nodes", message: `Set aside: 5 for "billing".` },
    ]);
  });

  test("may lie among the spare nodes after they are widened, and gives no short grant there", async () => {
    const { cli, reserve, open } = await initialized("--leasable 0-3");
    await reserve("--for a --node 3");
    await cli("init --spare 2");
    for (let run = 0; run < 10; run++) {
      const ids = await open({ onDemand: true, reserveMs: undefined });
      expect(ids.layout.decode(await ids.nextAsync()).node).not.toBe(3);
    }
  });

  test.each([
    [3, 1],
    [0, 3],
  ])("at %i does not let --spare %i leave no node of one kind", async (node, spare) => {
    const { cli, reserve } = await initialized("--leasable 0-3");
    await reserve(`--for a --node ${node}`);
    expect((await cli(`init --spare ${spare}`)).stderr).toMatch(/besides the reserved nodes.*INVALID_ARGUMENT/);
  });
});

describe("racing runs", () => {
  /** Each call takes a turn of the event loop, so that runs interleave. */
  const remote = (store) => ({ ...store, sync: undefined });

  test("for one name agree on one node", async () => {
    const { store, report } = await initialized();
    await Promise.all([1, 2, 3, 4, 5].map(() => reserveNode({ store: remote(store), name: "a" })));
    expect((await report()).reservedNodes).toMatchObject([{ name: "a", complete: true }]);
  });

  test("for several names that start at the same node get one each", async () => {
    const { store } = await initialized("--leasable 0-3");
    const all = await Promise.all(["a", "b", "c"].map((name) => reserveNode({ store: remote(store), name })));
    expect(all.map(({ node }) => node).sort()).toEqual([1, 2, 3]);
  });

  test("for one node have one winner", async () => {
    const { store } = await initialized();
    const runs = await Promise.allSettled(
      ["a", "b"].map((name) => reserveNode({ store: remote(store), name, node: 5 })),
    );
    expect(runs.map(({ reason }) => reason?.code).sort()).toEqual(["SETTINGS_MISMATCH", undefined]);
  });
});

test.each([
  ["--for a --node 6", 1, /Node 5 .* reserved for "a", and this command asks for node 6.*SETTINGS_MISMATCH/],
  ["--for b --node 5", 1, /reserved for "a".*for "b".*SETTINGS_MISMATCH/],
  ["--for b --node 7", 1, /is leased until.*NODES_EXHAUSTED/],
  ["--for b --node 8", 1, /STORE_DAMAGED/],
  ["--for b --node 9", 2, /granted until the layout ends/],
  ["--for b --node 1000", 2, /Choose one of 0-999.*INVALID_NODE/],
  ["--for b --node 1010", 2, /Choose one of 0-999/],
  ["--for b --node 1024", 2, /from 0 to 1023/],
  ["--for b --node five", 2, /INVALID_NODE/],
  ["--for b --node datacenter=3", 2, /every node field/],
  ["--for b --layout discord", 1, /LAYOUT_MISMATCH/],
  ["--for b --namespace other", 1, /NOT_INITIALIZED/],
  ["--for a';--", 2, /--for must be/],
  ["--node 6", 2, /--for/],
])("reserve %s is refused, and writes nothing", async (flags, status, message) => {
  const { cli, open, store, edit } = await initialized("--layout twitter");
  await cli("reserve --for a --node 5");
  await open({ node: 7 });
  await store.swap("default/node/8", undefined, "damaged");
  await (await open({ node: 9 })).close();
  await edit("default/node/9", { frontier: 2 ** 41 });
  const before = await store.list("");
  expect(await cli(`reserve ${flags}`)).toMatchObject({ status, stdout: "", stderr: expect.stringMatching(message) });
  expect(await store.list("")).toEqual(before);
});

test("the last node that can be leased is not reserved", async () => {
  const { cli } = await initialized("--leasable 0-1");
  await cli("reserve --for a");
  expect((await cli("reserve --for b")).stderr).toMatch(/the last that generators can lease.*LIMIT_EXCEEDED/);
});

test("a namespace takes 64 reserved nodes", async () => {
  const { store } = await site("memory:");
  await init({ store });
  for (let count = 0; count < 64; count++) await reserveNode({ store, name: `n${count}` });
  await expect(reserveNode({ store, name: "more" })).rejects.toEqual(refusal("LIMIT_EXCEEDED", /64 reserved nodes/));
});

test.each([
  [{}],
  [[null]],
  [[{ node: "5", name: "a", from: 0 }]],
  [[{ node: 5, from: 0 }]],
  [[{ node: 5, name: "a; rm", from: 0 }]],
  [[{ node: 5, name: "a", from: -1 }]],
  [["a", "b"].map((name) => ({ node: 5, name, from: 0 }))],
])("a list of reserved nodes such as %j is damage, and nothing is granted", async (reservedNodes) => {
  const { edit, open } = await initialized();
  await edit("default/meta", { reservedNodes });
  await expect(open()).rejects.toEqual(refusal("STORE_DAMAGED"));
});

test("reserve demands a store", async () => {
  expect((await graupel(["reserve", "--for", "a"])).stderr).toMatch(/needs --store/);
});
