// A sidecar on a store that has lost writes, or may have.
import { expect, onTestFinished, test, vi } from "vitest";
import { fence, resume } from "../../src/admin/index.ts";
import { layouts } from "../../src/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { exchange, serve } from "../support/serve.ts";

const sequences = { orders: "block", tickets: "strict" };

/** Each sequence has given its first value, and the fence's bar has lifted. */
async function haltedStore() {
  const store = memoryStore();

  const earlier = await serve({ store, sequences });
  for (const name of Object.keys(sequences)) await earlier.call(`/v1/sequences/${name}/id`);
  await earlier.close();
  await fence({ store });
  vi.useFakeTimers({ now: Date.now() + 600_000, toFake: ["Date"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  return store;
}

test("on a halted namespace it starts and serves Snowflake IDs, and its sequences refuse until they are resumed", async () => {
  const store = await haltedStore();
  const { call, respUrl, events } = await serve({ store, sequences });
  expect((await call("/readyz")).status).toBe(200);
  expect(layouts.default.decode((await call("/v1/id")).json.id).node).toBe(events[0].node);

  const detail = expect.stringContaining('Run "graupel resume --namespace default --skip N"');
  const refused = { status: 500, code: "STORE_FORGOT", retryable: false, detail };
  expect((await call("/v1/sequences/orders/id")).json).toMatchObject(refused);
  expect((await call("/v1/sequences/tickets/ids?count=2")).json).toMatchObject(refused);
  expect(await exchange(respUrl, "INCR tickets\r\n")).toMatch(/^-STORE_FORGOT .*graupel resume/);
  expect(events.filter(({ level }) => level === "alarm")).toMatchObject([
    { type: "store-forgot", sequence: "orders" },
    { type: "store-forgot", sequence: "tickets" },
  ]);
  expect((await call("/readyz")).status).toBe(200);

  await resume({ store, skip: 1000 });
  // The skip counts from the end of the first block, though most of that was handed back.
  expect((await call("/v1/sequences/orders/id")).json).toEqual({ id: "1101" });
  expect(await exchange(respUrl, "INCR tickets\r\n")).toBe(":1002\r\n");
});

test("its metrics show a halt that no call has met", async () => {
  const { call } = await serve({ store: await haltedStore(), sequences });
  expect((await call("/metrics")).text).toContain('graupel_sequence_halted{sequence="orders"} 1');
});

test("its metrics show at once a halt that a call has met", async () => {
  const store = memoryStore();
  const { call } = await serve({ store, sequences });
  expect((await call("/metrics")).text).toContain('graupel_sequence_halted{sequence="tickets"} 0');
  await fence({ store });
  await call("/v1/sequences/tickets/id");
  expect((await call("/metrics")).text).toContain('graupel_sequence_halted{sequence="tickets"} 1');
});

test.each([
  [
    "with no onEvent, an alarm reaches stderr, and no other event does",
    undefined,
    [[expect.stringMatching(/^graupel: .*graupel resume.*\[store-forgot\]$/)]],
  ],
  ["with onEvent, nothing reaches stderr", () => {}, []],
])("%s", async (_, onEvent, expected) => {
  const store = await haltedStore();
  const stderr = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => stderr.mockRestore());
  const { call, close } = await serve({ store, sequences, logRequests: true, onEvent });
  await call("/v1/sequences/orders/id");
  await close();
  expect(stderr.mock.calls).toEqual(expected);
});
