import { expect, onTestFinished, test } from "vitest";
import { refusal } from "../support/errors.ts";
import { startReplicatedPostgres } from "../support/replication/postgres.ts";
import { openSandbox } from "../support/servers/processes.ts";
import { missingProgram } from "../support/servers.ts";
import { closing, open } from "../support/stores.ts";
import { eventually } from "../support/time.ts";
import { describePair } from "./pairs.ts";
import { connectTo, guarded, ONE_REPLICA, storeBehindProxy, testFailovers } from "./sql-failover.ts";

const LOCK_WAITS = "SELECT FROM pg_locks WHERE NOT granted";

const start = () => startReplicatedPostgres({ confirmsReplicas: true });

describePair(missingProgram("postgres"), "PostgreSQL with a standby", start, (pair) => {
  testFailovers(pair, { lockWaits: LOCK_WAITS });

  async function untilTestEnds(change, undo) {
    await pair().primary().query(change);
    onTestFinished(() => pair().primary().query(undo));
  }

  test.each([
    [
      "denied",
      "REVOKE EXECUTE ON FUNCTION pg_control_system FROM PUBLIC",
      "GRANT EXECUTE ON FUNCTION pg_control_system TO PUBLIC",
    ],
    ["missing", "ALTER FUNCTION pg_walfile_name RENAME TO gone", "ALTER FUNCTION gone RENAME TO pg_walfile_name"],
  ])("where a function of the term is %s, swaps heed the entry alone, until it is back", async (_, change, undo) => {
    const { store, key, entry } = await guarded(pair().url);
    const guard = { term: "postgres/1/00000001", entry };
    await pair().primary().query(change);
    try {
      expect(await store.term(undefined)).toBeUndefined();
      expect(await store.swap(key, undefined, "x", { guard })).toBe(true);
      expect(await store.swap(key, "x", "y", { guard })).toBe(true);
      expect(await store.swap(key, "y", "z", { guard: { ...guard, entry: { ...entry, value: "" } } })).toBe(false);
    } finally {
      await pair().primary().query(undo);
    }
    expect(await store.swap(key, "y", "z", { guard })).toBe(false);
  });

  test("a role with only SELECT, INSERT and UPDATE can guard, and one without UPDATE is told so", async () => {
    const { key, guard } = await guarded(pair().url);
    await pair()
      .primary()
      .query(
        "CREATE ROLE minter LOGIN; GRANT USAGE ON SCHEMA graupel TO minter; GRANT SELECT, INSERT, UPDATE ON graupel.graupel TO minter",
      );
    const store = await open(pair().url.replace("app@", "minter@"));
    expect(await store.swap(key, undefined, "x", { guard })).toBe(true);
    await pair().primary().query("REVOKE UPDATE ON graupel.graupel FROM minter");
    await expect(store.swap(key, "x", "y", { guard })).rejects.toEqual(refusal("STORE_DENIED", /UPDATE/));
  });

  test("guarded swaps that come later do not overtake a write to their entry, and so cannot starve it", async () => {
    const { store, key, entry, term, guard } = await guarded(pair().url);
    await store.swap(key, undefined, "x");
    const holder = await connectTo(pair().url);
    await holder.run(`BEGIN; SELECT FROM graupel.graupel WHERE name = '${key}' FOR UPDATE`);
    const swaps = [];
    let answers = 0;
    for (const swap of [
      [key, "x", "y", { guard }],
      [entry.key, entry.value, "changed", { guard: { term } }],
      [`${key}2`, undefined, "x", { guard }],
    ]) {
      swaps.push((await open(pair().url)).swap(...swap).finally(() => answers++));
      await eventually(async () =>
        expect(answers + (await pair().primary().query(LOCK_WAITS)).length).toBe(swaps.length),
      );
    }
    await holder.run("COMMIT");
    expect(await Promise.all(swaps)).toEqual([true, true, false]);
  });

  test("a role that is denied advisory locks still swaps under its term alone", async () => {
    const { store, key, guard, term } = await guarded(pair().url);
    const lock = "EXECUTE ON FUNCTION pg_advisory_xact_lock_shared(int, int)";
    await untilTestEnds(`REVOKE ${lock} FROM PUBLIC`, `GRANT ${lock} TO PUBLIC`);
    expect(await store.swap(key, undefined, "x", { guard: { ...guard, term: `${term}0` } })).toBe(false);
    expect(await store.swap(key, undefined, "x", { guard })).toBe(true);
  });

  test("a role that may not see the standbys is told what to grant", async () => {
    const { store, key } = await guarded(pair().url);
    await untilTestEnds("REVOKE pg_read_all_stats FROM app", "GRANT pg_read_all_stats TO app");
    const denied = refusal("STORE_DENIED", /pg_read_all_stats or pg_monitor/);
    await expect(store.checkReplicas(1)).rejects.toEqual(denied);
    await expect(store.swap(key, undefined, "x", ONE_REPLICA)).rejects.toEqual(denied);
  });

  test("a WAL archiver is no replica, since it cannot be promoted", async () => {
    const sandbox = openSandbox("postgres");
    closing(sandbox, sandbox.clear);
    const source = ["-d", pair().primary().adminUrl];
    sandbox.start(["pg_receivewal", ...source, "--synchronous", "-D", sandbox.makeDirectory("wal")]);
    const flushing = "SELECT FROM pg_stat_replication WHERE flush_lsn IS NOT NULL";
    await eventually(async () => expect(await pair().primary().query(flushing)).toHaveLength(2));
    await expect((await open(pair().url)).checkReplicas(2)).rejects.toThrow(/1 is attached/);
  });

  test.each([
    ["its write", /INSERT/, () => false],
    ["its confirmation", /pg_stat_replication AS/, () => refusal("STORE_UNAVAILABLE", /server changed/)],
  ])("a swap is not confirmed if %s goes to another run of the server", async (step, statement, outcome) => {
    const { key } = await guarded(pair().url);
    let backend = await connectTo(pair().primary().url);
    let skips = step === "its write" ? 0 : 1;
    const store = storeBehindProxy(pair().url, async (sql) => {
      if (!statement.test(sql) || skips-- !== 0) return backend;
      await pair().primary().restart();
      await pair().rejoin();
      backend = await connectTo(pair().primary().url);
      return backend;
    });
    expect(await store.swap(key, undefined, "x", ONE_REPLICA).catch((error) => error)).toEqual(outcome());
  });
});
