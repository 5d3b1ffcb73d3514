import { expect, onTestFinished, test } from "vitest";
import { openSequence } from "../../src/sequence/index.ts";
import { openStore } from "../../src/stores/open.ts";
import { refusal } from "../support/errors.ts";
import { startProxy } from "../support/proxy.ts";
import { AWKWARD_SCOPES, fence, oneByOne, open, span } from "../support/sequences.ts";
import { describeServer } from "../support/servers/suite.ts";
import { SERVER_KINDS } from "../support/servers.ts";
import { PATIENT, withParameters } from "../support/stores.ts";

const TOP = 2n ** 63n - 1n;

for (const kind of SERVER_KINDS) {
  describeServer(kind, `sequences on ${kind}`, (server) => {
    const freshUrl = async () => withParameters(await server().freshUrl(), PATIENT);

    test.each([true, false])("values are exact up to 2^63 - 1 (strict: %s)", async (strict) => {
      const store = await freshUrl();
      const first = await open(store, { strict, start: TOP - 99n });
      const values = await oneByOne(first, 3);
      await first.close();
      const second = await open(store);
      expect([...values, ...(await second.nextMany(97))]).toEqual(span(TOP - 99n, 100));
      await expect(second.next()).rejects.toEqual(refusal("COUNTER_EXHAUSTED"));
    });

    test("competing strict clients leave no gap, and a call gets more than any that returned before it", async () => {
      const store = await freshUrl();
      const clients = [await open(store, { strict: true }), await open(store), await open(store)];
      const values = new Set<bigint>();
      let highest = 0n;
      const caller = async (client) => {
        for (let n = 0; n < 10; n++) {
          const before = highest;
          const value = await client.next();
          expect(value).toBeGreaterThan(before);
          if (value > highest) highest = value;
          values.add(value);
        }
      };
      await Promise.all(clients.flatMap((client) => span(0n, 8).map(() => caller(client))));
      expect(values).toEqual(new Set(span(1n, 240)));
    });

    test("scopes stay apart under the longest names, and a fence reaches them all", async () => {
      const store = await openStore(await freshUrl());
      onTestFinished(() => store.close());
      const place = { namespace: "N".repeat(100), name: "S".repeat(100) };
      await using orders = await openSequence({
        store,
        ...place,
        strict: true,
        create: true,
        neverUsed: true,
        onEvent() {},
      });
      const drawAll = async () => new Set(await Promise.all(AWKWARD_SCOPES.map((it) => orders.scope(it).next())));
      expect(await drawAll()).toEqual(new Set([1n]));
      await fence(store, TOP - 1n, place);
      expect(await drawAll()).toEqual(new Set([TOP]));
    });

    test("a client counts on across a lost reply and a kill -9 of the server", async () => {
      const proxy = await startProxy(await server().freshUrl());
      onTestFinished(() => proxy.close());
      const orders = await open(proxy.url, { strict: true });
      const values = [await orders.next()];
      void proxy.dropReply();
      values.push(await orders.next());
      await server().kill();
      const waiting = orders.next();
      await server().restart();
      expect([...values, await waiting]).toEqual([1n, 2n, 3n]);
    }, 90_000);
  });
}
