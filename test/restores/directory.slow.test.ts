// A file store's directory is copied, restored or moved.
import { renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { runProgram } from "../support/backups/operations.ts";
import { refusal } from "../support/errors.ts";
import { report, succeed } from "../support/operator.ts";
import { tempDirectory } from "../support/temp.ts";
import { Fleet, FULL_POOL, POOL_OF_TEN } from "./fleet.ts";

async function setUp(): Promise<string> {
  const store = join(tempDirectory(), "ids");
  await succeed("init", store, ...POOL_OF_TEN);
  return store;
}

/** Each saves a directory, and gives a function that resolves to where the saved state is to be found. */
const COPIES = {
  async "a copy"(store: string) {
    await runProgram("cp", "-Rp", store, `${store}-copy`);
    return async () => `${store}-copy`;
  },
  async "a directory that is removed and untarred"(store: string) {
    await runProgram("tar", "-cf", `${store}.tar`, "-C", dirname(store), "ids");
    return async () => {
      rmSync(store, { recursive: true });
      await runProgram("tar", "-xf", `${store}.tar`, "-C", dirname(store));
      return store;
    };
  },
};

test.for(Object.keys(COPIES))("%s is refused until a fence, and no tick is used twice", async (name, context) => {
  const original = await setUp();
  const bringBack = await COPIES[name](original);
  const fleet = new Fleet(original, context);
  await fleet.progress(await fleet.add(FULL_POOL), 1);

  const store = await bringBack();
  const opening = fleet.add(1, { store });
  await fleet.progress(await opening.catch(() => []));
  expect(fleet.sharedTicks.size, "ticks that two generators used").toBe(0);
  await expect(opening).rejects.toEqual(refusal("STORE_FORGOT", /a copy.*graupel fence/));

  await succeed("fence", store, "--margin-ms", "0");
  await fleet.progress(await fleet.add(1, { store }));
  expect(fleet.sharedTicks.size, "ticks that two generators used after the fence").toBe(0);
});

test("a directory that is renamed goes on as it was", async (context) => {
  const original = await setUp();
  const fleet = new Fleet(original, context);
  await fleet.progress(await fleet.add(FULL_POOL - 1), 1);
  expect(await succeed("next", original, "--sequence", "orders", "--create")).toBe("1\n");

  const store = `${original}-moved`;
  renameSync(original, store);
  await fleet.progress(await fleet.add(1, { store }));
  expect(fleet.sharedTicks.size, "ticks that two generators used").toBe(0);
  expect(await succeed("next", store, "--sequence", "orders")).toBe("2\n");
  expect(await report(store)).toMatchObject({ halted: false, floor: null });
});
