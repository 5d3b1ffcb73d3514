// Each layout either takes a backfill, or is refused with a command that works when it is followed.
import { join } from "node:path";
import { expect, test } from "vitest";
import { layouts } from "../../src/index.ts";
import { graupel } from "../support/cli.ts";
import { tempDirectory } from "../support/temp.ts";

/** Within the life of every preset but baidu. */
const TIME = "2025-03-01T09:30:00.000Z";
const timeFor = (preset) => (preset === "baidu" ? "2020-03-01T09:30:00.000Z" : TIME);
const withNodeBits = (bits) => `epoch=2020-01-01,time=41,node=${bits},sequence=12`;

function setUp(time = TIME) {
  const store = join(tempDirectory(), "ids");
  const cli = (line, options) => graupel([...line.split(" "), "--store", store], options);
  const backfill = (flags) => cli(`backfill - --column t --name old --create ${flags}`, { stdin: `t\n${time}\n` });
  return { cli, backfill };
}

const idIn = ({ lines }) => lines[1].split(",")[0];
const remedyIn = ({ stderr }) => /"graupel (init .*?)"/.exec(stderr)[1].replace("NEW", "new");

test.each(Object.keys(layouts).filter((name) => name !== "mastodon"))(
  "the preset %s takes a backfill",
  async (name) => {
    const result = await setUp(timeFor(name)).backfill(`--layout ${name}`);
    expect(layouts[name].decode(idIn(result)).time.toISOString()).toBe(timeFor(name));
  },
);

test("mastodon is refused for having no node field, and the layout named instead makes Mastodon's IDs", async () => {
  const { cli, backfill } = setUp();
  const refused = await backfill("--layout mastodon");
  expect(refused).toMatchObject({ status: 1, stdout: "", stderr: expect.stringMatching(/no node field.*UNAVAILABLE/) });
  expect((await cli(remedyIn(refused))).status).toBe(0);
  expect(layouts.mastodon.decode(idIn(await backfill("--namespace new"))).time.toISOString()).toBe(TIME);
});

test("a sequence too short to give up node bits is not offered", async () => {
  const { stderr } = await setUp().backfill("--layout epoch=2020-01-01,time=41,sequence=4");
  expect(stderr).toMatch(/no node field.*4 node bits or more/);
});

test("4 node bits are enough", async () => {
  expect((await setUp().backfill(`--layout ${withNodeBits(4)}`)).stderr).toContain("on node 15");
});

test.each([1, 2, 3])(
  "with %i node bits, the command named keeps the top node and leaves one to lease",
  async (bits) => {
    const { cli, backfill } = setUp();
    await cli(remedyIn(await backfill(`--layout ${withNodeBits(bits)}`)));
    expect((await backfill("--namespace new")).stderr).toContain(`on node ${2 ** bits - 1}`);
    expect((await cli("next --namespace new")).status).toBe(0);
  },
);

test.each(["--backfill none", `--layout ${withNodeBits(2)}`, "--layout mastodon"])(
  "a namespace that was set up with %s is sent to a new one",
  async (flags) => {
    const { cli, backfill } = setUp();
    await cli(`init --namespace orders ${flags}`);
    await cli(remedyIn(await backfill("--namespace orders")));
    expect((await backfill("--namespace new")).status).toBe(0);
  },
);

test.each([
  ["--floor 2024-01-01", "1008-1023", "1020-1023"],
  ["--leasable 512-1007", "0-511 and 1008-1023", "0-3"],
  ["--leasable 1-1023", "0-0", "0-0"],
])("after init %s, the nodes %s are offered, and can be named", async (flags, offered, chosen) => {
  const { cli, backfill } = setUp();
  await cli(`init --namespace orders ${flags}`);
  const refused = await backfill("--namespace orders");
  expect(refused.stderr).toContain(`the nodes ${offered},`);
  await cli(remedyIn(refused).replace("FIRST-LAST", chosen));
  expect((await backfill("--namespace orders")).stderr).toContain(`on node ${chosen.split("-")[0]},`);
});
