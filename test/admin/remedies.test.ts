// After each kind of loss, the commands that errors and alarms name are run as they stand, and must lead out.
import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { refusal } from "../support/errors.ts";
import { open } from "../support/sequences.ts";
import { site } from "../support/site.ts";
import { tempDirectory } from "../support/temp.ts";

/** Neither is the default, so a remedy that leaves one out does not work. */
const SHOP = "--namespace shop --layout twitter";

/** A running client that has drawn 1 to 50, all of them since the backup. */
async function setUp() {
  const it = await site();
  await it.cli(`init ${SHOP}`);
  const orders = await open(it.store, { namespace: "shop", create: false, strict: true });
  const restore = it.backUp();
  await orders.nextMany(50);
  /** The message of the alarm that goes with the refusal of a value. */
  async function alarm() {
    await expect(orders.next()).rejects.toEqual(refusal("STORE_FORGOT"));
    return orders.events.findLast(({ type }) => type === "store-forgot").message;
  }
  return { ...it, orders, restore, alarm };
}

test("after a restore, the alarm's resume lets a sequence go on", async () => {
  const { restore, alarm, follow, orders } = await setUp();
  restore();
  await follow(await alarm(), "resume", 50);
  expect(await orders.next()).toBe(51n);
});

test("after a skip that was too small, the next alarm's fence does", async () => {
  const { restore, alarm, follow, orders } = await setUp();
  restore();
  await follow(await alarm(), "resume", 49);
  await follow(await alarm(), "fence", 50);
  expect(await orders.next()).toBe(51n);
});

test("after a wipe, the alarm's init and then its resume do", async () => {
  const { url, alarm, follow, orders } = await setUp();
  for (const name of readdirSync(url)) rmSync(join(url, name), { recursive: true });
  await follow(await alarm(), "init");
  await follow(await alarm(), "resume", 50);
  // The client puts back the 50 values that it knew to be taken, and the skip counts from there.
  expect(await orders.next()).toBe(101n);
});

test("the fence names the resume that it needs", async () => {
  const { cli, follow } = await setUp();
  await follow((await cli(`fence ${SHOP}`)).stderr, "resume", 10);
  expect((await cli("next --namespace shop --sequence orders")).lines).toEqual(["61"]);
});

test("a copied directory gives values after the fence that it names, and that fence's resume", async () => {
  const { url } = await setUp();
  // A file system's clock ticks every few milliseconds.
  await sleep(20);
  const copy = tempDirectory();
  cpSync(url, copy, { recursive: true });
  const { cli, follow } = await site(copy);
  const next = () => cli("next --namespace shop --sequence orders");
  const refused = await next();
  expect(refused).toMatchObject({ status: 1, stdout: "", stderr: expect.stringMatching(/is a copy/) });
  expect((await cli("resume --namespace shop --skip 10")).stderr).toMatch(/is a copy/);
  await follow(refused.stderr, "fence");
  await follow((await next()).stderr, "resume", 10);
  expect((await next()).lines).toEqual(["61"]);
});
