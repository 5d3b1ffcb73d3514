// What guards against a loss must cost little where there was none.
import { describe, test } from "vitest";
import { openBackfill } from "../../src/backfill/index.ts";
import { openSequence } from "../../src/sequence/index.ts";
import { report, succeed } from "../support/operator.ts";
import { describeUnless } from "../support/servers/suite.ts";
import { missingProgram, SERVER_KINDS } from "../support/servers.ts";
import { patient } from "../support/stores.ts";
import { Fleet, FULL_POOL, POOL_OF_TEN } from "./fleet.ts";
import { ownServer } from "./servers.ts";

const PAST = { from: new Date("2024-01-01T00:00:00Z"), to: new Date("2024-01-02T00:00:00Z") };

describe.concurrent("kill -9 and a restart of a server that syncs", () => {
  for (const kind of SERVER_KINDS) {
    describeUnless(missingProgram(kind), `on ${kind}`, () => {
      test("halt no counter, and stop no running generator", async (context) => {
        const { expect, onTestFinished } = context;
        const server = await ownServer(kind, context);
        const store = server.url;
        await succeed("init", patient(store), ...POOL_OF_TEN, "--backfill", "10");
        const fleet = new Fleet(store, context);
        const running = await fleet.add(FULL_POOL - 1);
        const orders = await openSequence({ store, name: "orders", strict: true, waitForStore: true });
        onTestFinished(() => orders.close());
        expect(await orders.next()).toBe(1n);

        await server.restart();
        const renewals = running.map(({ ids }) => ids.status().renewals);
        const newcomers = await fleet.add(1);
        expect(await orders.next()).toBe(2n);
        const backfill = await openBackfill({ store, name: "old", ...PAST, waitForStore: true });
        onTestFinished(() => backfill.close());
        expect(backfill.layout.decode(backfill.at(PAST.from)).node).toBe(10);
        const renewed = () => running.every(({ ids }, n) => ids.status().renewals > renewals[n]);
        await expect.poll(renewed, { timeout: 60_000 }).toBe(true);
        await fleet.progress([...running, ...newcomers]);

        expect(fleet.sharedTicks.size, "ticks that two generators used").toBe(0);
        for (const { refused, events } of running) {
          expect(refused, "calls that a running generator refused").toBe(0);
          expect(events.filter((type) => type !== "renewal-failed" && type !== "nodes-low")).toEqual(["claimed"]);
        }
        expect(await report(patient(store))).toMatchObject({ halted: false, floor: null, pool: { held: FULL_POOL } });
      });
    });
  }
});
