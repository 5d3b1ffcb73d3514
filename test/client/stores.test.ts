// A client's servers must all be on one namespace of one store.
import { expect, test, vi } from "vitest";
import { init } from "../../src/admin/index.ts";
import { createClient } from "../../src/client/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { refusal } from "../support/errors.ts";
import { fakeStore } from "../support/fake-store.ts";
import { serve } from "../support/serve.ts";
import { freePort } from "../support/servers/ports.ts";
import { closing } from "../support/stores.ts";
import { EVENTUALLY } from "../support/time.ts";

const MISMATCH = refusal("SETTINGS_MISMATCH", /http:.* and http:.* different stores or namespaces/);
const connect = (...urls) => closing(createClient({ urls, attemptTimeoutMs: 20_000, timeoutMs: 60_000 }));

/** On a busy machine the other server's answer can come after the first call's. */
const refuses = (client) => vi.waitFor(() => expect(client.next()).rejects.toEqual(MISMATCH), EVENTUALLY);

test("servers on different stores are refused", async () => {
  await refuses(connect((await serve()).url, (await serve()).url));
});

test("servers on different namespaces of one store are refused", async () => {
  const store = memoryStore();
  await refuses(connect((await serve({ store })).url, (await serve({ store, namespace: "other" })).url));
});

test("a stranger that was down at the start gives no ID after a failover, until it is put right", async () => {
  const [store, port] = [memoryStore(), await freePort()];
  const first = await serve({ store });
  const client = connect(first.url, `http://127.0.0.1:${port}`);
  await client.next();
  const stranger = await serve({ port });
  await first.close();
  await expect(client.next()).rejects.toEqual(MISMATCH);
  await stranger.close();
  await serve({ store, port });
  expect(await client.next()).toBeTypeOf("bigint");
});

test("a server that lived through a wipe and one that started after it are on one store", async () => {
  const store = fakeStore();
  await init({ store, neverUsed: true });
  const old = await serve({ store });
  const origins = async () => (await old.call("/v1/ids?count=1")).headers["graupel-origin"].split(" ");
  store.values.clear();
  await init({ store, neverUsed: true });
  await vi.waitFor(async () => expect(new Set(await origins()).size).toBe(2), EVENTUALLY);
  const client = connect(old.url, (await serve({ store })).url);
  await client.next();
  await old.close();
  expect(await client.next()).toBeTypeOf("bigint");
});
