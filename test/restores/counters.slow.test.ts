// A store loses what sequences and backfills took. The clients that took it have gone, so they cannot say so.
import { afterAll, beforeAll, describe, type ExpectStatic, test } from "vitest";
import { openBackfill } from "../../src/backfill/index.ts";
import { openSequence, type Sequence, type SequenceOptions } from "../../src/sequence/index.ts";
import { missingBackupProgram, takeDump } from "../support/backups/index.ts";
import { refusal } from "../support/errors.ts";
import { succeed } from "../support/operator.ts";
import { missingMysql, startReplicatedMysql } from "../support/replication/mysql.ts";
import type { SqlPair } from "../support/replication/pair.ts";
import { startReplicatedPostgres } from "../support/replication/postgres.ts";
import { describeUnless } from "../support/servers/suite.ts";
import { missingProgram } from "../support/servers.ts";
import { patient } from "../support/stores.ts";
import { Fleet, POOL_OF_TEN } from "./fleet.ts";
import { ownServer } from "./servers.ts";

const DAY_MS = 86_400_000;
const YEAR = { from: new Date("2023-01-01T00:00:00Z"), to: new Date("2024-01-01T00:00:00Z") };
const HALTED = refusal("STORE_FORGOT", /halted.*graupel resume/);

/** As a client that starts, takes values and ends. */
async function draw(options: Omit<SequenceOptions, "name">, take: (orders: Sequence) => Promise<bigint[]>) {
  const orders = await openSequence({ name: "orders", waitForStore: true, onEvent: () => {}, ...options });
  return take(orders).finally(() => orders.close());
}

/** One ID for each day of a year. */
async function backfillYear(store: string, name: string): Promise<bigint[]> {
  const backfill = await openBackfill({ store, name, ...YEAR, waitForStore: true });
  const ids = Array.from({ length: 365 }, (_, day) => backfill.at(new Date(YEAR.from.getTime() + day * DAY_MS)));
  await backfill.close();
  return ids;
}

function repeatsOf(lost: readonly bigint[], later: readonly bigint[]): number {
  const given = new Set(lost);
  return later.filter((value) => given.has(value)).length;
}

async function expectHalt(expect: ExpectStatic, what: string, lost: bigint[], again: Promise<bigint[]>): Promise<void> {
  expect.soft(repeatsOf(lost, await again.catch(() => [])), `repeats of ${what}`).toBe(0);
  await expect.soft(again).rejects.toEqual(HALTED);
}

describe.concurrent("counters halt, and repeat nothing once they are resumed", () => {
  // MariaDB shows a loaded dump only as a restart, so there it takes a client that the store has forgotten.
  for (const [kind, generators] of [
    ["postgres", 0],
    ["etcd", 0],
    ["mysql", 1],
  ] as const) {
    describeUnless(missingBackupProgram(kind), `after a dump is restored on ${kind}`, () => {
      test(`a sequence and a backfill, ${generators ? "beside a running generator" : "with no client running"}`, async (context) => {
        const { expect } = context;
        const server = await ownServer(kind, context);
        const store = server.url;
        const drawOrders = () => draw({ store }, (orders) => orders.nextMany(500));
        await succeed("init", patient(store), ...POOL_OF_TEN, "--backfill", "10");
        await drawOrders();
        const restore = await takeDump(server);
        const [values, ids] = [await drawOrders(), await backfillYear(store, "users")];
        await new Fleet(store, context).add(generators);

        await restore();
        await Promise.all([
          expectHalt(expect, "the sequence", values, drawOrders()),
          expectHalt(expect, "the backfill", ids, backfillYear(store, "posts")),
        ]);

        await succeed("resume", patient(store), "--skip", "10000");
        expect(repeatsOf(values, await drawOrders())).toBe(0);
        await expect(backfillYear(store, "posts")).rejects.toEqual(refusal("BACKFILL_UNAVAILABLE"));
        await succeed("init", patient(store), "--backfill", "11", "--never-used");
        expect(repeatsOf(ids, await backfillYear(store, "posts"))).toBe(0);
      });
    });
  }

  const LOSSES = [
    { what: "the first write of a scope", isOld: true, take: (orders) => orders.scope("shop:7").nextMany(3) },
    { what: "the first write of a sequence", isOld: false, take: (orders) => orders.nextMany(5) },
    {
      what: "the first write of a sequence that chose to halt",
      isOld: false,
      afterFailover: "halt",
      take: (orders) => orders.nextMany(5),
    },
    { what: "150,000 values", isOld: true, strict: true, take: (orders) => orders.nextMany(150_000) },
  ] as const;

  for (const [name, missing, start] of [
    ["PostgreSQL", missingProgram("postgres"), () => startReplicatedPostgres()],
    ["MariaDB", missingMysql("mariadb"), () => startReplicatedMysql("mariadb")],
  ] as const) {
    describeUnless(missing, `after a failover of ${name}`, () => {
      let pair: SqlPair;
      let lost: bigint[][];
      /** Each loss has a namespace of its own, so that none is found through another. */
      function drawFor(n: number, take = LOSSES[n].take) {
        const { strict, afterFailover } = LOSSES[n];
        return draw({ store: pair.url, namespace: `loss${n}`, strict, afterFailover }, take);
      }

      beforeAll(async () => {
        pair = await start();
        await Promise.all(
          LOSSES.map(async ({ isOld }, n) => {
            await succeed("init", patient(pair.url), "--namespace", `loss${n}`);
            if (isOld) await drawFor(n, (orders) => orders.nextMany(1));
          }),
        );
        await pair.caughtUp();
        await pair.cutReplication();
        lost = await Promise.all(LOSSES.map((_, n) => drawFor(n)));
        await pair.failOver();
      });
      afterAll(() => pair?.stop());

      for (const [n, { what }] of LOSSES.entries()) {
        test(`that loses ${what}`, async ({ expect }) => {
          await expectHalt(expect, what, lost[n], drawFor(n));
          await succeed("resume", patient(pair.url), "--namespace", `loss${n}`, "--skip", "1000000");
          expect((await drawFor(n))[0]).toBe(lost[n][0] + 1_000_000n);
        });
      }
    });
  }
});
