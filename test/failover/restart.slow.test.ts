// A server that is killed, and starts again from its own files.
import { expect, onTestFinished, test } from "vitest";
import { openSequence } from "../../src/sequence/index.ts";
import { openWatched, report, succeed } from "../support/operator.ts";
import { command, DEFAULT_PERSISTENCE } from "../support/servers/redis-admin.ts";
import { describeServer } from "../support/servers/suite.ts";
import { patient } from "../support/stores.ts";
import { EVENTUALLY } from "../support/time.ts";

for (const kind of ["postgres", "mysql", "redis"] as const) {
  describeServer(kind, `${kind} that syncs each write`, (server) => {
    test("kill -9 and a restart bar nothing, and skip no value", async () => {
      const store = patient(await server().freshUrl());
      await succeed("init", store, "--never-used");
      const running = await openWatched({ store });
      const sequence = await openSequence({ store, name: "orders", strict: true });
      expect(await sequence.nextMany(3)).toEqual([1n, 2n, 3n]);
      await sequence.close();

      await server().restart();
      const { renewals } = running.ids.status();
      const reopened = await openSequence({ store, name: "orders", waitForStore: true });
      onTestFinished(() => reopened.close());
      expect(await reopened.next()).toBe(4n);
      expect((await openWatched({ store })).types()).toEqual(["claimed"]);
      await expect.poll(() => running.ids.status().renewals, EVENTUALLY).toBeGreaterThan(renewals);
      expect(running.types().filter((type) => type !== "renewal-failed")).toEqual(["claimed"]);
      expect(await report(store)).toMatchObject({ floor: null, spareFloor: null, term: { number: 1 } });
    });
  });
}

describeServer(
  "redis",
  "Redis with its default persistence",
  (server) => {
    async function setUp() {
      const store = patient(await server().freshUrl());
      await succeed("init", store, "--never-used");
      return store;
    }

    test("a restart just after init stops no leased generator, and bars an on-demand one for 3 s", async () => {
      const store = patient(await server().freshUrl());
      await succeed("init", store);
      const leased = await openWatched({ store, reserveMs: 60_000 });
      const onDemand = await openWatched({ store, onDemand: true, maxLagMs: 60_000 });
      await command(server().port, "SAVE");
      await server().kill();
      const waiting = onDemand.ids.nextAsync();
      const minting = setInterval(() => leased.ids.next(), 10);
      onTestFinished(() => clearInterval(minting));
      await server().restart();

      expect(await waiting).toBeGreaterThan(0n);
      await expect.poll(leased.types, EVENTUALLY).toContain("takeover");
      expect(leased.types().filter((type) => type !== "renewal-failed")).toEqual(["claimed", "takeover"]);
      const { term, spareFloor } = await report(store);
      expect(Date.parse(spareFloor) - Date.parse(term.since)).toBe(3001);
    });

    test("warns a sequence that a restart would halt it, until it is told what to do", async () => {
      const options = { store: await setUp(), name: "orders", strict: true };
      async function draw(choice = {}) {
        const warnings = [];
        const sequence = await openSequence({ ...options, ...choice, onEvent: ({ type }) => warnings.push(type) });
        return { value: await sequence.next().finally(() => sequence.close()), warnings };
      }
      expect(await draw()).toEqual({ value: 1n, warnings: ["halts-on-failover"] });
      expect(await draw({ afterFailover: "halt" })).toEqual({ value: 2n, warnings: [] });
      expect(await draw()).toEqual({ value: 3n, warnings: [] });
    });
  },
  { args: DEFAULT_PERSISTENCE },
);
