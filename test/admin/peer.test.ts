// Two regions, each with a store of its own.
import { describe, expect, test } from "vitest";
import { openBackfill } from "../../src/backfill/index.ts";
import { openSequence } from "../../src/sequence/index.ts";
import { graupel } from "../support/cli.ts";
import { fromNow, site } from "../support/site.ts";

async function region(...lines) {
  const place = await site();
  for (const line of lines) expect(await place.cli(line)).toMatchObject({ status: 0 });
  return place;
}

/** A region that is set up by the command which `reserve` prints. */
async function regionOn(first, range) {
  const [{ stdout }, second] = [await first.cli(`reserve --for europe --node ${range}`), await site()];
  const [, ...args] = stdout.trim().split(" ");
  expect(await graupel(args.map((arg) => (arg === '"$NEW_STORE"' ? second.url : arg)))).toMatchObject({ status: 0 });
  return second;
}

async function examine(ours, theirs) {
  const { status, stdout } = await ours.cli(`doctor --json --peer ${theirs.url}`);
  const findings = JSON.parse(stdout).findings.filter(({ subject }) => subject === "peer");
  return { status, said: findings.map(({ level, message }) => `${level}: ${message}`).join("\n") };
}

/** It must not matter which of the two is asked. */
async function expectStatus(status, one, other) {
  expect(await examine(one, other)).toMatchObject({ status });
  expect(await examine(other, one)).toMatchObject({ status });
}

/** Fills both regions' nodes with generators on one clock, and counts the IDs that come twice. */
async function countDuplicates(...regions) {
  const nowMs = Date.now() + 100;
  const minted = [];
  for (const { open, report } of regions) {
    for (let left = (await report()).pool.total; left > 0; left--)
      minted.push(...(await open({ clock: () => nowMs, spread: false })).nextMany(100));
  }
  return minted.length - new Set(minted).size;
}

test("two regions with overlapping ranges repeat IDs, which doctor sees only with --peer", async () => {
  const [us, eu] = [await region("init --leasable 0-3"), await region("init --leasable 2-5")];
  expect((await us.cli("doctor")).status).toBe(0);
  expect(await examine(us, eu)).toEqual({
    status: 1,
    said: "danger: Nodes 2-3 serve generators here and generators in the peer. Both can make the same IDs.",
  });
  expect(await countDuplicates(us, eu)).toBe(200);
});

test("a region that is set up by the printed command repeats none, until its range is released under it", async () => {
  const us = await region("init --leasable 0-5 --layout twitter");
  await (await us.open({ node: 4 })).close();
  const eu = await regionOn(us, "2-4");
  expect(await examine(us, eu)).toEqual({
    status: 0,
    said: `ok: It leases 2-4, and can make no ID that this store can, if nothing else uses the nodes of "europe".`,
  });
  expect(await examine(eu, us)).toMatchObject({ said: expect.stringMatching(/^ok/) });
  expect(await countDuplicates(us, eu)).toBe(0);

  await us.cli(`reserve --release europe --floor ${fromNow(0)}`);
  expect((await examine(us, eu)).said).toMatch(/^danger: Nodes 2-4 serve generators/);
});

test("the printed command keeps the new store above what the first made on those nodes", async () => {
  const us = await region("init --leasable 0-1");
  const before = await us.open({ node: 1 });
  const last = before.next();
  await before.close();
  const eu = await regionOn(us, "1-1");
  const { time } = before.layout.decode(last);
  expect(Date.parse((await eu.report()).floor)).toBeGreaterThan(+time);
});

test("reserve prints the init command for a range, and nodes shows it and its release", async () => {
  const { cli } = await region("init");
  const { stdout, stderr } = await cli("reserve --for europe --node 512-515");
  expect(stdout).toBe(
    `graupel init --store "$NEW_STORE" --namespace default --layout epoch=2020-01-01T00:00:00.000Z,tickMs=1,time=41,node=10,sequence=12 --leasable 512-515 --backfill none\n`,
  );
  expect(stderr).toContain("Then run: graupel reserve --namespace default --for europe --node 512-515\n");
  expect((await cli("nodes")).stdout).toMatch(/RESERVED FOR +FROM\n512-515 +europe/);
  expect(await cli("reserve --release europe --floor 2024-01-01")).toMatchObject({ status: 0, stdout: "512-515\n" });
  expect((await cli("nodes")).stdout).toMatch(/RELEASED BY +FROM\n512-515 +europe +2024-01-01T00:00:00.001Z\n$/);
});

test.each([
  "reserve",
  "reserve --release europe",
  "reserve --for a --release europe --floor 2024-01-01",
  "reserve --for a --node 5-",
  "reserve --for a --node 9-5",
  "doctor --peer=",
])("%j is refused", async (line) => {
  expect(await (await region("init")).cli(line)).toMatchObject({ status: 2, stdout: "" });
});

describe("doctor --peer", () => {
  const LOW = "init --leasable 0-7";

  test.each([
    [0, "ranges that lie apart", [LOW], ["init --leasable 8-15 --backfill 16-17"]],
    [0, "an old fleet beside one of them", [LOW, "reserve --for old --node 0-1"], ["init --leasable 8-15"]],
    [1, "the default settings", ["init"], ["init"]],
    [1, "one spare node in common", [LOW], ["init --leasable 7-15"]],
    [1, "one backfill range", [`${LOW} --backfill 16-17`], ["init --leasable 8-15 --backfill 17-18"]],
    [1, "a backfill on the other's nodes", [LOW], ["init --leasable 8-15 --backfill 0-0"]],
    [1, "two layouts", [LOW], ["init --leasable 8-15 --layout twitter"]],
    [1, "a store that reaches past its range", [LOW, "reserve --for eu --node 2-3"], ["init --leasable 2-4"]],
    [1, "a node that is another's", ["init --leasable 3-5", "reserve --for sql --node 3"], ["init --leasable 0-3"]],
  ])("exits with %i for %s", async (status, _, ours, theirs) => {
    await expectStatus(status, await region(...ours), await region(...theirs));
  });

  test("fails for a store that lacks the floor of its range", async () => {
    const floor = `--floor ${fromNow(3_600_000)}`;
    const us = await region(`${LOW} ${floor}`, "reserve --for eu --node 2-3");
    expect((await examine(us, await region("init --leasable 2-3"))).said).toMatch(/^danger: .* earlier generators/);
    expect((await examine(us, await region(`init --leasable 2-3 ${floor}`))).said).toMatch(/^ok/);
  });

  test("fails for a backfill that can meet one which the other made before a fence", async () => {
    const us = await region(`${LOW} --backfill 16-16`);
    await openBackfill({ store: us.store, name: "orders", from: "2021-01-01", to: "2022-01-01" });
    await us.cli("fence");
    const eu = await region("init --leasable 8-15 --backfill 16-16");
    expect((await examine(eu, us)).said).toMatch(/^danger: Nodes 16-16 serve backfills here and backfill "orders"/);
  });

  test("fails for a peer that has no such namespace, and sets none up", async () => {
    const [us, eu] = [await region(LOW), await region("init --namespace other")];
    expect(await examine(us, eu)).toMatchObject({ status: 1, said: expect.stringMatching(/^danger: .*"default"/) });
    expect(await eu.store.get("default/meta")).toBeUndefined();
  });

  test.each([
    [{}, {}],
    [
      { step: 2, offset: 0 },
      { step: 2, offset: 1 },
    ],
    [
      { step: 4, offset: 1 },
      { step: 6, offset: 3, start: 10 },
    ],
    [
      { step: 4, offset: 1 },
      { step: 6, offset: 2 },
    ],
    [
      { step: 7, offset: 6 },
      { step: 9, offset: 2 },
    ],
    [
      { step: 7, offset: 6, max: 19 },
      { step: 9, offset: 2 },
    ],
    [{ max: 50 }, { start: 51 }],
    [{ max: 50 }, { start: 50 }],
  ])("finds the first value that sequences of %j and %j both give, if there is one", async (...settings) => {
    const [us, eu] = [await region(LOW), await region("init --leasable 8-15")];
    const draw = async ({ store }, options) => {
      await using sequence = await openSequence({ store, name: "orders", onEvent() {}, ...options });
      const { max = 200, step = 1 } = options;
      return await sequence.nextMany(Math.floor(max / step));
    };
    const [ours, theirs] = [await draw(us, settings[0]), await draw(eu, settings[1])];
    const shared = ours.find((value) => theirs.includes(value));
    const expected = shared === undefined ? /^ok/ : `danger: Sequence "orders" has the value ${shared} in both stores.`;
    expect((await examine(us, eu)).said).toMatch(expected);
    expect((await examine(eu, us)).said).toMatch(expected);
  });
});
