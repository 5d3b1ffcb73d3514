import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test, vi } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { layouts } from "../../src/index.ts";
import { fileStore } from "../../src/stores/file/index.ts";
import { graupel } from "../support/cli.ts";
import { firstDisorder } from "../support/ids.ts";
import { BIN } from "../support/paths.ts";
import { commandIn } from "../support/site.ts";
import { tempDirectory } from "../support/temp.ts";

let state;
beforeEach(() => {
  state = tempDirectory();
  vi.stubEnv("XDG_STATE_HOME", state);
});

const records = (prefix) => fileStore(join(state, "graupel")).sync.list(prefix);
const init = (...flags) => graupel(["init", ...flags]);
const nodeStates = () => records("default/node/").map(({ value }) => JSON.parse(value).state);

test.each([
  [[]],
  [["--sequence", "orders"]],
  [["--layout", "twitter"]],
  [["--namespace", "shop", "--layout", "safe53"]],
])(
  "with no store named, next %j refuses and writes nothing, until the init that it names has been run",
  async (flags) => {
    const refused = await graupel(["next", ...flags]);
    expect(refused).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("NOT_INITIALIZED") });
    expect(readdirSync(state)).toEqual([]);
    expect(await graupel(commandIn(refused.stderr, "init"))).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("unique on this host only"),
    });
    expect(await graupel(["next", ...flags])).toMatchObject({ status: 0, lines: [expect.stringMatching(/^\d+$/)] });
  },
);

test("a directory that nobody has set up is refused too, unless --create is given", async () => {
  const next = ["next", "--store", join(state, "ids")];
  expect(await graupel(next)).toMatchObject({ status: 1, stderr: expect.stringContaining("NOT_INITIALIZED") });
  expect(readdirSync(state)).toEqual([]);
  expect((await graupel([...next, "--create"])).status).toBe(0);
});

test("the refusal of a mistyped namespace lists those that exist", async () => {
  for (const name of ["orders", "users"]) await init("--namespace", name);
  expect((await graupel(["next", "--namespace", "oders"])).stderr).toContain(`it has "orders", "users".`);
});

test("prints rising IDs from the user's own store, and hands its node back", async () => {
  await init();
  const runs = [await graupel(["next", "-n", "10000"]), await graupel(["next"])];
  expect(runs.map(({ status, stderr, lines }) => [status, stderr, lines.length])).toEqual([
    [0, "", 10_000],
    [0, "", 1],
  ]);
  expect(firstDisorder(runs[0].lines.map(BigInt))).toBe(-1);
  expect(runs[0].lines).not.toContain(runs[1].lines[0]);
  expect(new Set(nodeStates())).toEqual(new Set(["closed"]));
});

test("gives each layout a namespace of its own in that store", async () => {
  const { lines } = await graupel(["next", "--create", "--layout", "twitter", "--node", "datacenter=3"]);
  expect(layouts.twitter.decode(lines[0]).fields.datacenter).toBe(3);
  const custom = await graupel([
    "next",
    "--create",
    "--layout",
    "epoch=2024-01-01,tickMs=10,time=38,sequence=8,node=4",
    "--node",
    "9",
  ]);
  expect(BigInt(custom.lines[0]) & 0xfn).toBe(9n);
  expect(records("").map(({ key }) => key.split("/")[0])).toEqual(
    expect.arrayContaining(["twitter", "custom-1704067200000-10-38-8-4"]),
  );
});

test("takes its settings from variables, and a switch's from their value", async () => {
  const store = tempDirectory();
  vi.stubEnv("GRAUPEL_STORE", store);
  vi.stubEnv("GRAUPEL_NAMESPACE", "orders");
  vi.stubEnv("GRAUPEL_CREATE", "true");
  vi.stubEnv("GRAUPEL_NODE", "7");
  vi.stubEnv("GRAUPEL_SPREAD", "false");
  const { lines } = await graupel(["next", "--format", "base32"]);
  expect(layouts.default.decode(layouts.default.fromBase32(lines[0]))).toMatchObject({ node: 7, sequence: 0 });
  expect([readdirSync(store), readdirSync(state)]).toEqual([["orders.d"], []]);
  vi.stubEnv("GRAUPEL_SPREAD", "maybe");
  expect(await graupel(["next"])).toMatchObject({ status: 2, stderr: expect.stringContaining("GRAUPEL_SPREAD") });
});

test.each([
  [["uuidv7"], /^[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/],
  [["ulid"], /^[0-7][\dA-Z]{25}$/],
  [["nanoid"], /^[\w-]{21}$/],
  [["typeid", "--prefix", "order"], /^order_[0-7][\da-z]{25}$/],
])("--format %s touches no store", async (format, shape) => {
  const { lines } = await graupel(["next", "-n", "2", "--format", ...format]);
  expect([lines, readdirSync(state)]).toEqual([[expect.stringMatching(shape), expect.stringMatching(shape)], []]);
});

test.each([
  [["-n", "0"], /1 to 1000000000000, not 0/],
  [["-n", "1e3"], /"1e3"/],
  [["--node", "1024"], /0 to 1023, not 1024/],
  [["--node", ""], /0 to 1023, not ""/],
  [["--layout", "twiter"], /twitter/],
  [["--layout", "epoch=1577836800,time=41,sequence=12"], /seconds/],
  [["--reserve-ms", "2s"], /"2s"/],
  [["--format", "guid"], /uuidv7/],
  [["--prefix", "order"], /typeid/],
  [["--store", "ids"], /path/],
  [["--namespace", "../up"], /namespace/],
  [["--cuont", "5"], /--count/],
  [["5"], /too many arguments/],
])("next %j is misuse", async (args, message) => {
  await init();
  expect(await graupel(["next", ...args])).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});

test("a failure exits with 1 and names its code", async () => {
  const store = tempDirectory();
  await init("--store", store);
  const { status, stderr } = await graupel(["next", "--store", store, "--layout", "twitter"]);
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^graupel: .*\[LAYOUT_MISMATCH\]\n$/)]);
});

test("a mistyped flag or command does not show the password in it", async () => {
  for (const args of [["next", "--stor=postgres://app:hunter2@db/app"], ["postgres://app:hunter2@db/app"]]) {
    const { status, stderr } = await graupel(args);
    expect([status, stderr.includes("@db/app"), stderr.includes("hunter2")]).toEqual([2, true, false]);
  }
});

test("progress shows on a terminal only", async () => {
  const args = ["next", "-n", "80000", "--create", "--layout", "safe53"];
  expect((await graupel(args, { isTTY: true })).stderr).toMatch(/of 80,000 \(\d+%\) IDs/);
  expect((await graupel(args)).stderr).toBe("");
});

test("every command's help shows examples, and next's says that its default store is for one host", async () => {
  const { stdout } = await graupel(["--help"]);
  const names = [...stdout.matchAll(/^ {2}([a-z]+) \[options\]/gm)].map(([, name]) => name);
  expect(names).toContain("next");
  for (const name of names) expect((await graupel([name, "--help"])).stdout).toMatch(/Examples:\n.*graupel /);
  expect((await graupel(["next", "--help"])).stdout.replace(/\s+/g, " ")).toContain("unique on this host only");
  expect(await graupel([])).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("Usage") });
});

describe("as a process", () => {
  beforeEach(async () => void (await init()));
  const shell = (line) =>
    spawnSync("bash", ["-o", "pipefail", "-c", line, process.execPath, BIN], { encoding: "utf8" });

  test("it tells its version", () => expect(shell(`"$0" "$1" --version`).stdout).toBe(`${manifest.version}\n`));

  test("it ends quietly under head, with its node handed back", () => {
    expect(shell(`"$0" "$1" next -n 50000000 | head -2 | wc -l`)).toMatchObject({
      status: 0,
      stdout: "2\n",
      stderr: "",
    });
    expect(nodeStates()).toEqual(["closed"]);
  });

  test("it streams more IDs than its heap could hold", () => {
    expect(shell(`"$0" --max-old-space-size=16 "$1" next -n 3000000 | wc -l`)).toMatchObject({ stdout: "3000000\n" });
  });

  test("it reports output that cannot be written", () => {
    expect(shell(`"$0" "$1" next > /dev/full`)).toMatchObject({ status: 1, stderr: expect.stringContaining("ENOSPC") });
  });

  test.each([
    ["SIGINT", 130, true],
    ["SIGTERM", 143, false],
  ])("on %s it hands its node back and exits with %i (output read: %s)", async (signal, status, reading) => {
    const child = spawn(process.execPath, [BIN, "next", "-n", "50000000"]);
    await once(child.stdout, "readable");
    if (reading) child.stdout.resume();
    child.kill(signal);
    expect([(await once(child, "exit"))[0], nodeStates()]).toEqual([status, ["closed"]]);
  });
});
