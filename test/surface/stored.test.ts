// What users have stored outside a database: files, masked IDs, tokens and clocks. Every release must open it, so
// test/fixtures is never edited.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createHybridClock, createLamportClock, createVectorClock } from "../../src/clocks/index.ts";
import { createMask, createTokens } from "../../src/mask/index.ts";
import records from "../fixtures/v1/more-records.json" with { type: "json" };
import values from "../fixtures/v1/values.json" with { type: "json" };
import { graupel } from "../support/cli.ts";
import { root } from "../support/paths.ts";
import { site } from "../support/site.ts";
import { tempDirectory } from "../support/temp.ts";
import { checkFirstRecords, T } from "./stored-records.ts";

function fileStoreCopy() {
  const directory = tempDirectory();
  cpSync(join(root, "test/fixtures/v1/file-store"), directory, { recursive: true });
  return directory;
}

test("a file store opens", () => checkFirstRecords(fileStoreCopy()));

test("a backfill that the command made replays", async () => {
  const args = ["backfill", "-", "--column", "at", "--name", "command", "--replay", "--store", fileStoreCopy()];
  expect((await graupel(args, { stdin: values.command.input })).stdout).toBe(values.command.output);
});

test("a backfill of numbers far in the future is replayed by the command that made it", async () => {
  const { store, url } = await site();
  for (const key of ["far/meta", "far/backfill"]) await store.swap(key, undefined, records[key]);
  const args = ["backfill", "-", "--column", "t", "--name", "old", "--namespace", "far", "--store", url, "--replay"];
  expect(await graupel(args, { stdin: "t\n2024013109\n2024013109000\n2024-01-31\n" })).toMatchObject({
    status: 0,
    stdout: "id,t\n1871399077548064768,2024013109\n1871399077548064769,2024013109000\n540320307613728768,2024-01-31\n",
  });
});

test.each(values.masks)("the masked number $masked reveals, and is made again", ({ options, id, masked }) => {
  const mask = createMask(options);
  expect([`${mask.reveal(masked)}`, `${mask.hide(id)}`]).toEqual([id, masked]);
});

test.each(values.tokens)(
  "the token $token decodes, after a rotation too, and is made again",
  ({ options, id, token }) => {
    const rotated = createTokens({ ...options, key: "ab".repeat(32), oldKeys: [options.key] });
    expect([`${rotated.decode(token)}`, createTokens(options).encode(id)]).toEqual([id, token]);
  },
);

test("saved clocks go on from where they were", () => {
  const { lamport, vector, hybrid } = values.clocks;
  expect(createLamportClock({ node: "a", saved: lamport }).tick()).toEqual({ counter: 43, node: "a" });
  expect(createVectorClock({ node: "a", saved: vector }).receive({ gone: 9 })).toEqual({ a: 2, b: 41 });
  const before = createHybridClock({ clock: () => T });
  before.tick();
  expect(createHybridClock({ saved: hybrid, clock: () => T - 1000 }).tick()).toBe(before.tick());
});
