import { afterEach, describe, expect, test, vi } from "vitest";
import { alarms, fleet, withNodes } from "../support/fleet.ts";
import { pass } from "../support/time.ts";

afterEach(() => {
  vi.useRealTimers();
});

describe.each([
  ["is damaged", "{", "STORE_DAMAGED"],
  ["a later release wrote", '{"v":2}', "STORE_TOO_NEW"],
])("a node record that %s", (_, bytes, code) => {
  const key = "default/node/0";
  const ALARM = { type: "record-unreadable", key, error: { code } };

  test("counts as held, is left alone, and raises one alarm", async () => {
    const { open, overwrite, shared } = fleet({ layout: withNodes(1), timeoutMs: 0 });
    await (await open({ node: 0 })).ids.close();
    overwrite(key, bytes);
    const { ids, events } = await open();
    expect(ids.status().node).toBe(1);
    expect(alarms(events)).toMatchObject([ALARM]);
    await expect(open()).rejects.toMatchObject({ code: "NODES_EXHAUSTED" });
    expect(shared.data.get(key)).toBe(bytes);
  });

  test("in place of a holder's own moves it to another node", async () => {
    const { open, overwrite, shared } = fleet({ layout: withNodes(1), reserveMs: 1000 });
    const blocker = await open({ node: 1 });
    const { ids, events } = await open();
    await blocker.ids.close();
    overwrite(key, bytes);
    await pass(2000);
    expect(ids.layout.decode(ids.next()).node).toBe(1);
    expect(alarms(events)).toMatchObject([ALARM]);
    expect(shared.data.get(key)).toBe(bytes);
  });
});

test("a stray key among the node records stops no claim", async () => {
  const { open, overwrite } = fleet({ layout: withNodes(4) });
  await open();
  overwrite("default/node/notes", "hello");
  expect((await open()).types()).toEqual(["record-unreadable", "claimed"]);
});
