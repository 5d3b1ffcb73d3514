import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { MAKERS } from "../../src/formats/registry.ts";
import { inspect } from "../../src/inspect/index.ts";
import { graupel } from "../support/cli.ts";
import { BIN } from "../support/paths.ts";
import { tempDirectory } from "../support/temp.ts";

const ID = "512389598412804096";
const UUID = "018bcfe5-6800-7000-8000-000000000001";
const NANOID = "V1StGXR8_Z5jdHi6B-myT";
const TIME = "2023-11-14T22:13:20.000Z";

const inspectJson = async (args, options) => {
  const result = await graupel(["inspect", "--json", "--layout", "default", ...args], options);
  return { ...result, objects: result.lines.map((line) => JSON.parse(line)) };
};

test("it prints a table", async () => {
  const { status, lines, stderr } = await graupel(["inspect", "--layout", "default", ID, UUID]);
  expect([status, stderr]).toEqual([0, ""]);
  expect(lines).toEqual([
    "ID                                    KIND       TIME                      FIELDS",
    `${ID}                    snowflake  ${TIME}  node=1 sequence=0`,
    `${UUID}  uuid v7    ${TIME}  rand_a=0 rand_b=0x0000000000000001`,
  ]);
});

test("what next prints is read under the default layout first, and the guess is said", async () => {
  const { stdout } = await graupel(["next", "--store", "memory:", "--node", "5"]);
  const { lines, stderr } = await graupel(["inspect"], { stdin: `${stdout}42\n` });
  expect(lines[1]).toMatch(new RegExp(`^${stdout.trim()} +snowflake: default .* node=5 sequence=\\d+$`));
  expect(lines[2]).toMatch(/^ +or twitter /);
  expect(lines.at(-1)).toMatch(/^42 .*no preset/);
  expect(stderr).toContain("--layout");
});

test("CSV has one header, and no cell that starts a formula", async () => {
  const stdin = [...Array(300).fill(`="${ID}"`), "=SUM(A1:A9)"].join("\n");
  const { lines, status } = await graupel(["inspect", "--csv", "--layout", "default"], { stdin });
  expect(status).toBe(1);
  const row = `${ID},snowflake,default,${TIME},1,0,node=1 sequence=0,`;
  expect(lines).toEqual(["id,kind,layout,time,node,sequence,fields,notes", ...Array(300).fill(row)]);
});

test("a NanoID that starts with a hyphen starts no formula in CSV", async () => {
  const { lines } = await graupel(["inspect", "--csv"], { stdin: "-A1-B2-C3-d4-e5-f6-g7" });
  expect(lines[1]).toBe("'-A1-B2-C3-d4-e5-f6-g7,nanoid,,,,,,maybe-nanoid");
});

test("CSV names the layout of each reading, as --layout takes it", async () => {
  const layoutsIn = async (...args) => (await graupel(["inspect", "--csv", ...args])).lines.slice(1);
  expect(await layoutsIn("--layout", "twitter", "1050118621198921728", UUID)).toEqual([
    "1050118621198921728,snowflake,twitter,2018-10-10T20:19:24.211Z,347,0,datacenter=10 worker=27 sequence=0,",
    `${UUID},uuid,,${TIME},,,rand_a=0 rand_b=0x0000000000000001,`,
  ]);
  const custom = "epoch=2020-01-01T00:00:00.000Z,tickMs=1,time=41,shard=10,sequence=12";
  expect(await layoutsIn("--layout", custom, ID)).toEqual([
    `${ID},snowflake,"${custom}",${TIME},1,0,shard=1 sequence=0,`,
  ]);
  const [nothing, first, second] = await layoutsIn("42", ID);
  expect(nothing).toBe("42,snowflake,,,,,,");
  expect(first).toBe(`${ID},snowflake,default,${TIME},1,0,node=1 sequence=0,`);
  expect(second).toMatch(`${ID},snowflake,twitter,`);
});

test.each([undefined, "discord"])("--json prints what inspect() returns, with the layout %s", async (layout) => {
  const others = ["0", "42", ID, "507f1f77bcf86cd799439011", "9m4e2mr0ui3e8a215n4g", "https://x.com/jack/status/20"];
  const texts = [...MAKERS.map(({ make }) => make("user")), ...others];
  const { lines } = await graupel(["inspect", "--json", ...(layout ? ["--layout", layout] : []), "--", ...texts]);
  expect(lines).toEqual(texts.map((text) => JSON.stringify(inspect(text, { layout }))));
});

test("notes are in the table, in CSV and in JSON", async () => {
  const printed = async (...args) => (await graupel(["inspect", "--layout", "twitter", "20", NANOID, ...args])).lines;
  expect((await printed()).slice(1)).toEqual([
    expect.stringMatching(/^20 +snowflake +2010-11-04T/),
    expect.stringMatching(/^ {2}Note: Twitter numbered its tweets/),
    expect.stringMatching(/^V1StGXR8_Z5jdHi6B-myT +nanoid +- +-$/),
    expect.stringMatching(/^ {2}Note: The text may be a NanoID/),
  ]);
  expect((await printed("--csv")).map((row) => row.split(",")[7])).toEqual([
    "notes",
    "before-snowflake",
    "maybe-nanoid",
  ]);
  expect((await printed("--json")).map((line) => JSON.parse(line).notes[0].code)).toEqual([
    "before-snowflake",
    "maybe-nanoid",
  ]);
});

test.each([
  [["--column", "parent"], `n,parent\n1,\n2,${ID}\n3,NULL\n4,\\N\n5," "\n`, 4],
  [["--column", "parent"], `n\tparent\n1\tnull\n2\t${ID}\n3\t\n`, 2],
  [["--column", "parent"], `{"parent":null}\n{"parent":${ID}}\n{}\n`, 2],
  [[], `NULL\n${ID}\n\n\\N\n`, 2],
])("empty cells are passed over and counted: %j %j", async (args, stdin, count) => {
  const { status, objects, stderr } = await inspectJson(args, { stdin });
  expect(objects).toMatchObject([{ id: ID }]);
  expect(stderr).toBe(`graupel: Passed over ${count} empty cells.\n`);
  expect(status).toBe(0);
});

test("a pasted list is read, a bad ID is reported with its line, and the rest go on", async () => {
  const stdin = `\ufeff[\r\n  "${ID}",\r\n\r\n  1.38205E+18,\r\n  “${UUID}”\r\n]`;
  const { status, objects, stderr } = await inspectJson([], { stdin });
  expect(objects).toMatchObject([
    { kind: "snowflake", time: TIME },
    { kind: "uuid", time: TIME },
  ]);
  expect(stderr).toMatch(/^graupel: Line 4: "1.38205E\+18".*already lost.*\[INVALID_ID\]\n.*--column.\n$/);
  expect(status).toBe(1);
});

test.each([
  ["ids.csv", `Export\n\nname;Order ID\na;512389598412804097\nb;oops\nc;${UUID}\n`, 5],
  ["ids.jsonl", `{"order_id":512389598412804097}\n{oops\n{"order_id":"${UUID}"}\n`, 2],
])("the column of %s is read exactly, past a bad row", async (name, content, badLine) => {
  const file = join(tempDirectory(), name);
  writeFileSync(file, content);
  const { status, objects, stderr } = await inspectJson(["--file", file, "--column", "order_id"]);
  expect(objects.map(({ id }) => id)).toEqual(["512389598412804097", UUID]);
  expect([status, stderr]).toEqual([1, expect.stringContaining(`Line ${badLine}:`)]);
});

test.each([
  [[ID, "--file", "x"], "", 2, /neither --file/],
  [[ID, "--csv", "--json"], "", 2, /cannot be used with/],
  [[ID, "nonsense"], "", 1, /Argument 2: "nonsense"/],
  [[""], "", 1, /Argument 1: ""/],
  [["--file", "/no/such/file"], "", 1, /could not be read.*INVALID_FILE/],
  [["--file", "."], "", 1, /could not be read/],
  [[], `id,name\n${ID},a\n`, 1, /with --column/],
  [[], "x".repeat(2 ** 21), 1, /LIMIT_EXCEEDED/],
  [[], "", 0, /no IDs/],
])("case %# says what is wrong", async (args, stdin, status, message) => {
  expect(await graupel(["inspect", ...args], { stdin })).toMatchObject({
    status,
    stderr: expect.stringMatching(message),
  });
});

test("a pipe is answered as it arrives, and a signal ends the wait for more", async () => {
  const child = spawn(process.execPath, [BIN, "inspect", "--json"]);
  onTestFinished(() => void child.kill("SIGKILL"));
  child.stdin.write(`${UUID}\n`);
  expect(JSON.parse(await once(child.stdout, "data")).time).toBe(TIME);
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([130, null]);
});
