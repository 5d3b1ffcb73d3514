// A store forgets every running generator, new ones start at once, and nobody runs a fence.
import { describe, type TestContext, test } from "vitest";
import { missingBackupProgram, takeDiskSnapshot, takeDump, wipe } from "../support/backups/index.ts";
import { report, succeed } from "../support/operator.ts";
import { startReplicatedPostgres } from "../support/replication/postgres.ts";
import { describeUnless } from "../support/servers/suite.ts";
import { patient } from "../support/stores.ts";
import { Fleet, FULL_POOL, POOL_OF_TEN } from "./fleet.ts";
import { ownServer } from "./servers.ts";

/** Fills the pool, lets `forget` take the store back to before that, and starts more generators. */
async function expectNoSharedTick(store: string, forget: () => Promise<unknown>, context: TestContext): Promise<void> {
  const { expect } = context;
  const fleet = new Fleet(store, context);
  const running = await fleet.add(FULL_POOL);
  await fleet.progress(running, 1);
  await forget();
  const newcomers = (await Promise.all([fleet.add(2), fleet.add(1, { onDemand: true })])).flat();
  await fleet.progress([...running, ...newcomers]);

  expect(fleet.sharedTicks.size, "ticks that two generators used").toBe(0);
  expect(fleet.repeats, "IDs that repeated").toBe(0);
  const held = async () => (await report(patient(store))).pool.held;
  await expect.poll(held, { timeout: 60_000, message: "leases that the store has again" }).toBe(FULL_POOL);
  for (const { ids, firstNode, refused, events } of running) {
    expect(refused, "calls that a running generator refused").toBe(0);
    expect(ids.status().node).toBe(firstNode);
    expect(events).toContain("takeover");
  }
}

describe.concurrent("no tick of a node is used twice", () => {
  for (const kind of ["postgres", "mysql", "etcd"] as const) {
    describeUnless(missingBackupProgram(kind), `on ${kind}`, () => {
      test("when the records are dropped and init is run", async (context) => {
        const server = await ownServer(kind, context);
        const init = () => succeed("init", patient(server.url), ...POOL_OF_TEN);
        await init();
        await expectNoSharedTick(server.url, () => wipe(server).then(init), context);
      });

      test("when a backup is restored", async (context) => {
        const server = await ownServer(kind, context);
        await succeed("init", patient(server.url), ...POOL_OF_TEN);
        await expectNoSharedTick(server.url, await takeDump(server), context);
      });
    });
  }

  describeUnless(missingBackupProgram("postgres"), "on postgres", () => {
    test("when a disk snapshot comes back", async (context) => {
      const server = await ownServer("postgres", context);
      await succeed("init", patient(server.url), ...POOL_OF_TEN);
      await expectNoSharedTick(server.url, await takeDiskSnapshot(server), context);
    });

    test("when a standby is promoted by a restart", async (context) => {
      const pair = await startReplicatedPostgres({ promotesByRestart: true });
      context.onTestFinished(() => pair.stop());
      await succeed("init", patient(pair.url), ...POOL_OF_TEN);
      const { term } = await report(patient(pair.url));
      await pair.caughtUp();
      await pair.cutReplication();
      await expectNoSharedTick(pair.url, () => pair.failOver(), context);
      context.expect((await report(patient(pair.url))).term.id, "the timeline, which shows nothing").toBe(term.id);
    });
  });
});
