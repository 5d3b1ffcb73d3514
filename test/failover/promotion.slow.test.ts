// A PostgreSQL standby that is promoted without the latest writes, as clients and operators see it.
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { openGenerator } from "../../src/index.ts";
import records from "../fixtures/v1/records.json" with { type: "json" };
import { graupel } from "../support/cli.ts";
import { refusal } from "../support/errors.ts";
import { openWatched, report, succeed } from "../support/operator.ts";
import type { SqlPair } from "../support/replication/pair.ts";
import { startReplicatedPostgres } from "../support/replication/postgres.ts";
import { missingForPooler, startPooler } from "../support/servers/pgbouncer.ts";
import { describeUnless } from "../support/servers/suite.ts";
import { startSidecar } from "../support/sidecar.ts";
import { open, patient } from "../support/stores.ts";
import { EVENTUALLY } from "../support/time.ts";

describeUnless(missingForPooler(), "a promotion that loses writes", () => {
  let pair: SqlPair;
  let store: string;
  beforeAll(async () => {
    pair = await startReplicatedPostgres();
    store = patient(pair.url);
  });
  afterAll(() => pair?.stop());

  /** Loses what `write` does, and resolves to its result. */
  async function loseInFailover<T>(write: () => Promise<T>): Promise<T> {
    await pair.rejoin();
    await pair.cutReplication();
    const result = await write();
    await pair.failOver();
    return result;
  }

  test("is taken over through PgBouncer, by a role with no special rights, on a namespace with no term", async () => {
    await (await open(pair.url)).swap("default/meta", undefined, records["default/meta"]);
    await pair
      .primary()
      .query(
        "CREATE ROLE plain LOGIN; GRANT USAGE ON SCHEMA graupel TO plain; GRANT SELECT, INSERT, UPDATE ON graupel.graupel TO plain",
      );
    const pooled = await startPooler(pair.url, "plain");
    expect((await report(pooled)).term).toBeNull();
    // The first client records the term.
    await (await openWatched({ store: pooled, node: 0 })).ids.close();

    const { ids, events, types } = await loseInFailover(() =>
      openWatched({ store: pooled, node: 7, reserveMs: 300_000 }),
    );
    await expect.poll(types, EVENTUALLY).toContain("takeover");
    expect(events.find(({ type }) => type === "takeover")).toMatchObject({ term: 2, lossless: false });
    const holder = async () => (await report(pooled)).nodes.find(({ node }) => node === 7)?.state;
    await expect.poll(holder, EVENTUALLY).toBe("held");
    expect(ids.layout.decode(ids.next()).node).toBe(7);
    expect(types().filter((type) => type !== "renewal-failed")).toEqual(["claimed", "takeover"]);
    const rival = openGenerator({ store: pooled, node: 8, timeoutMs: 5000 });
    await expect(rival).rejects.toEqual(refusal("NODES_EXHAUSTED", /has failed over or restarted/));
  });

  test("shows its term and its bar in nodes, doctor and the sidecar's metrics", async () => {
    const flags = ["--namespace", "shown"];
    await succeed("init", store, "--never-used", ...flags);
    const sidecar = await loseInFailover(() =>
      startSidecar(["--store", store, "--port", "0", "--reserve-ms", "300000", ...flags]),
    );
    onTestFinished(async () => void (await sidecar.stop()));
    const metrics = async () => (await fetch(`${sidecar.url}/metrics`)).text();
    await expect.poll(metrics, EVENTUALLY).toMatch(/^graupel_term(\{.*\})? 2$/m);

    const { term, floor, spareFloor } = await report(store, ...flags);
    expect(Date.parse(floor) - Date.parse(term.since)).toBe(302_001);
    expect(Date.parse(spareFloor) - Date.parse(term.since)).toBe(3001);
    const shown = await metrics();
    const barOf = (nodes: string) =>
      Number(
        new RegExp(`^graupel_barred_until_timestamp_seconds\\{.*nodes="${nodes}".*\\} (.+)$`, "m").exec(shown)?.[1],
      );
    expect(barOf("ordinary")).toBe(Date.parse(floor) / 1000);
    expect(barOf("spare")).toBe(Date.parse(spareFloor) / 1000);

    const table = await succeed("nodes", store, ...flags);
    expect(table).toMatch(new RegExp(`^term +2 since ${term.since}`, "m"));
    expect(table).toMatch(new RegExp(`^floor +${floor}`, "m"));
    expect(table).toMatch(new RegExp(`^spare floor +${spareFloor}`, "m"));
    const { stdout } = await graupel(["doctor", "--store", store, ...flags]);
    expect(stdout.replace(/\s+/g, " ")).toContain(
      `since ${term.since}, when term 2 began. New generators get IDs from ${spareFloor}, and leases from ${floor}.`,
    );
  });
});
