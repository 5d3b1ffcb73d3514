// The release knows nothing of reserved nodes, and must keep off them all the same.
import { expect, test } from "vitest";
import { refusal } from "../support/errors.ts";
import { describeStores, release, today } from "./support.ts";

describeStores((freshStore) => {
  /** A namespace of the release's making, in which node 1 of the two is reserved. */
  async function setUp() {
    const store = await freshStore();
    await release.cli(store, "init --leasable 0-1");
    await today.cli(store, "reserve --for billing --node 1");
    return store;
  }

  /** Its generators get node 0 and nothing more, at a time when no floor bars them. */
  async function expectKeptOff(store) {
    const open = (options) => release.openGenerator({ store, clock: () => Date.UTC(2080, 0), ...options });
    expect((await open()).status().node).toBe(0);
    for (const node of [undefined, 1]) {
      await expect(open({ node, timeoutMs: 0 })).rejects.toEqual(refusal("NODES_EXHAUSTED"));
    }
  }

  test("the release's generators keep off a reserved node, and its commands show whose it is", async () => {
    const store = await setUp();
    expect(await release.cli(store, "nodes")).toMatch(/^1 +closed +2089-.*\(reserved for billing\)/m);
    expect(await release.cli(store, "doctor")).toMatch(/warn +grants +Node 1 is granted until 2089/);
    await expectKeptOff(store);
  });

  test("the release's fence and init keep a reserved node, with its name and its first moment", async () => {
    const store = await setUp();
    await release.cli(store, "fence");
    await release.cli(store, "init --max-reserve-ms 400000");
    expect(JSON.parse(await today.cli(store, "nodes --json")).reservedNodes).toMatchObject([
      { node: 1, name: "billing", from: "2020-01-01T00:00:00.000Z", complete: true },
    ]);
    await expectKeptOff(store);
  });

  test("today's fence keeps the release off a reserved node", async () => {
    const store = await setUp();
    await today.cli(store, "fence");
    await expectKeptOff(store);
  });
});
