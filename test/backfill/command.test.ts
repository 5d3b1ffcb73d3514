import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { layouts } from "../../src/index.ts";
import { graupel } from "../support/cli.ts";
import { BIN } from "../support/paths.ts";
import { describeServer } from "../support/servers/suite.ts";
import { tempDirectory } from "../support/temp.ts";

const ROWS = 'item,created_at\n"tea, green",2023-11-14T22:13:20Z\n=1+1,2021-01-01\ncake,1700000000\n';
const OUTPUT = `id,item,created_at
512389598416928768,"tea, green",2023-11-14T22:13:20Z
132633958813728768,=1+1,2021-01-01
512389598416928769,cake,1700000000
`;

/** A store and a file of their own, and the command on them. */
function setUp(content = ROWS, name = "rows.csv") {
  const directory = tempDirectory();
  const [file, store] = [join(directory, name), join(directory, "ids")];
  writeFileSync(file, content);
  const usual = Object.entries({ "--column": "created_at", "--name": "orders", "--store": store });
  const argsWith = (...more) => ["backfill", file, ...usual.filter(([flag]) => !more.includes(flag)).flat(), ...more];
  const run = (...more) => graupel(argsWith(...more, "--create"));
  return { file, store, args: argsWith("--create"), argsWith, run };
}

test("the same rows come out, after an id of each row's time", async () => {
  expect(await setUp().run()).toMatchObject({
    status: 0,
    stdout: OUTPUT,
    stderr: expect.stringMatching(/3 IDs on node 1008, from 2021-01-01.*None spilled/),
  });
});

test("a second run is refused, a replay repeats the first, and a replay of other rows is refused", async () => {
  const { file, run } = setUp();
  await run();
  expect(await run()).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("BACKFILL_NAME_USED") });
  expect(await run("--replay")).toMatchObject({ status: 0, stdout: OUTPUT });
  writeFileSync(file, ROWS.replace("cake,1700000000", "cake,1690000000"));
  expect(await run("--replay")).toMatchObject({ status: 1, stdout: "", stderr: expect.stringMatching(/other times/) });
});

test("--replay-if-used serves the first run and each repeat, but not other rows", async () => {
  const { file, run } = setUp();
  expect(await run("--replay-if-used")).toMatchObject({ status: 0, stdout: OUTPUT });
  expect(await run("--replay-if-used")).toMatchObject({ status: 0, stdout: OUTPUT });
  writeFileSync(file, ROWS.replace("cake,1700000000", "cake,1690000000"));
  expect(await run("--replay-if-used")).toMatchObject({ status: 1, stderr: expect.stringMatching(/other times/) });
});

test("rows that crowd the last instant spill, stay distinct, and are reported", async () => {
  const { lines, stderr } = await setUp(`created_at\n${"1700000000\n".repeat(10_000)}`).run();
  const ids = lines.slice(1).map((line) => line.split(",")[0]);
  expect(new Set(ids).size).toBe(10_000);
  expect(layouts.default.decode(ids.at(-1)).time.getTime()).toBe(1_700_000_000_002);
  expect(stderr).toContain("5,904 IDs spilled into a later tick, by 2 ms at most");
});

test("bad rows are reported with their lines and remedies, and cost nothing", async () => {
  const { run } = setUp(`${ROWS}a,2016-05-01\nb,2024-01-02 03:04:05\nc,01/02/2024\n`);
  const { status, stdout, stderr } = await run();
  expect([status, stdout]).toEqual([1, ""]);
  expect(stderr.split("\n").slice(0, -1)).toEqual([
    expect.stringMatching(/Line 5: .*epoch, 2020-01-01.*earlier epoch/),
    expect.stringMatching(/Line 6: .*--zone/),
    expect.stringMatching(/Line 7: .*--date-order/),
    expect.stringMatching(/Found 3 bad rows/),
  ]);
  const { lines } = await run("--layout", "twitter", "--zone", "Asia/Tokyo", "--date-order", "dmy");
  const times = lines.slice(4).map((line) => layouts.twitter.decode(line.split(",")[0]).time.toISOString());
  expect(times).toEqual(["2016-04-30T15:00:00.000Z", "2024-01-01T18:04:05.000Z", "2024-01-31T15:00:00.000Z"]);
});

test("a file that is bad throughout is given up after ten rows", async () => {
  const { stderr } = await setUp(`created_at\n${"soon\n".repeat(50_000)}`).run();
  expect(stderr.match(/Line \d+/g)).toHaveLength(10);
});

test("the layout is the store's", async () => {
  const { store, run } = setUp();
  await graupel(["init", "--store", store, "--layout", "discord"]);
  const { lines } = await run();
  expect(layouts.discord.decode(lines[2].split(",")[0]).time).toEqual(new Date("2021-01-01"));
});

test("a namespace that took over from another generator has no backfill until nodes are named", async () => {
  const { store, run } = setUp();
  await graupel(["init", "--store", store, "--floor", "2024-01-01"]);
  expect((await run()).stderr).toMatch(/--never-used.*BACKFILL_UNAVAILABLE/);
});

test("an id column that is there already is kept, beside one of another name", async () => {
  const { run } = setUp("id\tcreated_at\n7\t1700000000\n", "rows.tsv");
  expect(await run()).toMatchObject({ status: 1, stderr: expect.stringContaining("--id-column") });
  expect((await run("--id-column", "=cmd()")).status).toBe(2);
  expect((await run("--id-column", "new_id")).stdout).toBe(
    "new_id\tid\tcreated_at\n512389598416928768\t7\t1700000000\n",
  );
});

test("JSON Lines get their ID as text", async () => {
  const { stdout } = await setUp('{"n":9007199254740993,"created_at":1700000000000}\n').run();
  expect(stdout).toBe('{"id":"512389598416928768","n":9007199254740993,"created_at":1700000000000}\n');
});

test("a file with no header, in an encoding and with a separator that are named, comes out with no header", async () => {
  const { run } = setUp(Buffer.from("1700000000:thé\n", "utf16le"));
  const { stdout } = await run("--no-header", "--column", "1", "--encoding", "UTF-16LE", "--separator", ":");
  expect(stdout).toBe("512389598416928768,1700000000,thé\n");
});

test.each([
  ["--encoding", "klingon"],
  ["--separator", '"'],
  ["--separator", "comma"],
])("%s %s is misuse", async (flag, value) => {
  expect(await setUp().run(flag, value)).toMatchObject({ status: 2, stderr: expect.stringContaining(flag) });
});

test("a time that is not UTF-8 is refused with the flag that reads it", async () => {
  const { run } = setUp(Buffer.from("created_at\n1700000000\xa0\n", "latin1"));
  expect((await run()).stderr).toMatch(/Line 2: .*--encoding/);
  expect((await run("--encoding", "windows-1252")).lines[1]).toBe("512389598416928768,1700000000\u00a0");
});

test("each row of a long file gets the ID of its own time", async () => {
  const times = Array.from({ length: 20_000 }, (_, n) => 1_700_000_000_000 - n * 1001);
  const { lines } = await setUp(`created_at\n${times.join("\n\n")}`).run();
  expect(lines.slice(1).map((line) => layouts.default.decode(line.split(",")[0]).time.getTime())).toEqual(times);
});

test("a file with no rows leaves the name free", async () => {
  const { file, run } = setUp("item,created_at\n");
  expect(await run()).toMatchObject({ status: 0, stdout: "id,item,created_at\n" });
  writeFileSync(file, ROWS);
  expect((await run()).stdout).toBe(OUTPUT);
});

test("a pipe works, and leaves no copy behind", async () => {
  const [{ args }, temporary] = [setUp(), tempDirectory()];
  vi.stubEnv("TMPDIR", temporary);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect((await graupel(args.with(1, "-"), { stdin: ROWS })).stdout).toBe(OUTPUT);
  expect(readdirSync(temporary)).toEqual([]);
});

test("a file that changes while it is written out stops the run, and the output is called incomplete", async () => {
  const { file, args } = setUp(`created_at\n${"1700000000\n".repeat(200_000)}`);
  const child = spawn(process.execPath, [BIN, ...args]);
  onTestFinished(() => void child.kill("SIGKILL"));
  // The output is far more than a pipe holds, so the child cannot finish before it is read.
  await once(child.stdout, "readable");
  appendFileSync(file, "1600000000\n");
  const [stderr, , [status]] = await Promise.all([text(child.stderr), text(child.stdout), once(child, "exit")]);
  expect(stderr).toMatch(/not complete.*\n.*changed while it was read/);
  expect(status).toBe(1);
});

test("the store, the name and the column are required", async () => {
  const { args } = setUp();
  for (const place of [2, 4, 6]) expect((await graupel(args.toSpliced(place, 2))).status).toBe(2);
});

describeServer("postgres", "backfill on PostgreSQL", (server) => {
  test("it needs a namespace, and two at once take two nodes", async () => {
    const [{ argsWith, run }, store] = [setUp(), await server().freshUrl()];
    expect((await graupel(argsWith("--store", store))).stderr).toContain("NOT_INITIALIZED");
    await graupel(["init", "--store", store, "--never-used"]);
    const runs = await Promise.all(["a", "b"].map((name) => run("--store", store, "--name", name)));
    expect(runs.map(({ stderr }) => /node (\d+)/.exec(stderr)?.[1]).sort()).toEqual(["1008", "1009"]);
  });
});
