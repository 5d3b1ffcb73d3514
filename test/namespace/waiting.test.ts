// Starting while the store is away, or busy.

import { expect, test, vi } from "vitest";
import { openGenerator } from "../../src/index.ts";
import { openSequence } from "../../src/sequence/index.ts";
import { openServer } from "../../src/server/index.ts";
import { graupel } from "../support/cli.ts";
import { refusal } from "../support/errors.ts";
import { down, fakeStore } from "../support/fake-store.ts";
import { call, exchange } from "../support/serve.ts";
import { describeServer } from "../support/servers/suite.ts";
import { closing, PATIENT, proxyTo, withParameters } from "../support/stores.ts";
import { eventually } from "../support/time.ts";

const NEW = { create: true, neverUsed: true };

/** Fails every call until `comeBack()`. */
function absentStore() {
  const store = fakeStore();
  store.faults.all = down;
  return Object.assign(store, {
    comeBack() {
      store.faults.all = undefined;
    },
  });
}

test.each([
  ["a generator", openGenerator, {}],
  ["an on-demand generator", openGenerator, { onDemand: true }],
  ["a sequence", openSequence, { name: "orders" }],
])("%s fails at once on a store that is away, unless it is told to wait", async (_, open, options) => {
  const store = absentStore();
  await expect(open({ store, ...NEW, ...options })).rejects.toEqual(refusal("STORE_UNAVAILABLE"));
  expect(store.calls).toHaveLength(1);
  await expect(open({ store, ...NEW, waitForStore: true, timeoutMs: 100, ...options })).rejects.toEqual(
    refusal("STORE_UNAVAILABLE"),
  );
  const opening = open({ store, ...NEW, waitForStore: true, ...options });
  const calls = store.calls.length;
  await vi.waitUntil(() => store.calls.length > calls + 1, 30_000);
  store.comeBack();
  expect(closing(await opening).status().closed).toBe(false);
});

test("a sidecar that waits for its store is live and not ready, and then serves", async () => {
  const [store, events] = [absentStore(), []];
  const options = { store, ...NEW, port: 0, respPort: 0, sequences: { tickets: "strict" }, waitForStore: true };
  const opening = openServer({ ...options, onEvent: (event) => events.push(event) });
  await eventually(() => expect(events.map(({ type }) => type)).toEqual(["listening", "starting"]));
  const [{ url, respUrl }] = events;
  expect((await call(url, "/healthz")).status).toBe(200);
  for (const path of ["/readyz", "/v1/id", "/v1/ids?count=2", "/v1/sequences/tickets/id"]) {
    expect(await call(url, path), path).toMatchObject({ status: 503, json: { code: "SERVER_UNAVAILABLE" } });
  }
  expect((await call(url, "/metrics")).text).toMatch(/^graupel_ready 0$/m);
  expect(await exchange(respUrl, "INFO\r\n")).toContain("loading:1");
  store.comeBack();
  closing(await opening);
  expect((await call(url, "/readyz")).status).toBe(200);
  expect(await exchange(respUrl, "INCR tickets\r\n")).toBe(":1\r\n");
});

test("a sidecar whose port is taken stops waiting for its store", async () => {
  const { url } = closing(await openServer({ store: "memory:", port: 0 }));
  const options = { store: absentStore(), port: Number(new URL(url).port), waitForStore: true, timeoutMs: 600_000 };
  await expect(openServer(options)).rejects.toEqual(refusal("LISTEN_FAILED"));
});

describeServer("postgres", "on PostgreSQL", (server) => {
  async function initialized() {
    const url = await server().freshUrl();
    await graupel(["init", "--never-used", "--store", withParameters(url, PATIENT)]);
    return url;
  }

  test("200 generators that open at once by one URL all open, and share a few connections", async () => {
    const proxy = await proxyTo(await initialized());
    const fleet = await Promise.all(Array.from({ length: 200 }, () => openGenerator({ store: proxy.url })));
    expect(new Set(fleet.map((ids) => ids.status().node)).size).toBe(200);
    expect(proxy.connections()).toBeLessThanOrEqual(4);
    await Promise.all(fleet.slice(1).map((ids) => ids.close()));
    await eventually(() => expect(fleet[0].status().renewals).toBeGreaterThan(0));
    await fleet[0].close();
    await eventually(() => expect(proxy.connections()).toBe(0));
  });

  test("generators that the server turns away for want of connections wait their turn", async () => {
    const url = await initialized();
    const openAndClose = async (n) => {
      const ids = await openGenerator({ store: withParameters(url, { ...PATIENT, application_name: `app${n}` }) });
      const id = ids.next();
      await ids.close();
      return id;
    };
    expect(new Set(await Promise.all(Array.from({ length: 130 }, (_, n) => openAndClose(n)))).size).toBe(130);
  });

  test("serve waits for up to --timeout-ms, and then gives the store's own error", async () => {
    const proxy = await proxyTo(server().url);
    proxy.cut();
    const { status, stderr } = await graupel(["serve", "--store", proxy.url, "--port", "0", "--timeout-ms", "2000"]);
    expect(status).toBe(1);
    expect(stderr).toMatch(/"listening".*\n.*"starting".*\n.*PostgreSQL at .*STORE_UNAVAILABLE/);
  });
});
