import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { createMask } from "../../src/mask/index.ts";
import { graupel } from "../support/cli.ts";
import { countingKey, hex, ID } from "../support/mask-keys.ts";
import { BIN } from "../support/paths.ts";
import { tempDirectory } from "../support/temp.ts";

const KEY = hex(countingKey());
const OTHER_KEY = hex(countingKey(16));
const MASKED = "3929956683368172176";
const TOKEN = "order_pbtdbkfjh77dsettc3hfvqwv6679xre8";

beforeEach(() => void vi.stubEnv("GRAUPEL_KEY", KEY));

function keyFile(content) {
  vi.stubEnv("GRAUPEL_KEY", undefined);
  const path = join(tempDirectory(), "mask.key");
  writeFileSync(path, content);
  return path;
}

test.each([
  [[], ID, MASKED],
  [["--tweak", "order"], ID, "6389954855266941759"],
  [["--layout", "safe53"], 1000, "3600703180869682"],
  [["--bits", "64"], ID, "2725465552149536138"],
  [["--prefix", "order"], ID, TOKEN],
])("mask and unmask give the library's values with %j", async (flags, id, masked) => {
  expect(await graupel(["mask", ...flags, `${id}`])).toMatchObject({ status: 0, lines: [masked], stderr: "" });
  expect(await graupel(["unmask", ...flags], { stdin: masked })).toMatchObject({ status: 0, lines: [`${id}`] });
});

test("a bad line is reported by number, the rest go on in their places, and the status says so", async () => {
  const result = await graupel(["mask"], { stdin: `\ufeff${ID}\r\n\r\nnope\r\n ${ID} \r\n` });
  expect(result).toMatchObject({ status: 1, lines: [MASKED, "", "", MASKED] });
  expect(result.stderr).toMatch(/^graupel: Line 3: "nope" is not an ID.*\[INVALID_ID\]\n$/);
});

test.each(["", "\n1\n"])("a line past the limit ends the command, whatever follows: %j", async (after) => {
  const { status, lines, stderr } = await graupel(["mask"], { stdin: `${ID}\n${"1".repeat(5000)}${after}` });
  expect([status, lines, stderr]).toEqual([1, [MASKED], expect.stringMatching(/Line 2 .*LIMIT_EXCEEDED/)]);
});

test.each([`${KEY}\n`, `\ufeff${KEY}\r\n`, Buffer.from(`\ufeff${KEY}\r\n`, "utf16le")])(
  "a key file is read however it was saved: case %#",
  async (content) => {
    expect((await graupel(["mask", "--key-file", keyFile(content), `${ID}`])).lines).toEqual([MASKED]);
  },
);

test("old keys follow the current one, for tokens only", async () => {
  vi.stubEnv("GRAUPEL_KEY", `${OTHER_KEY},${KEY}`);
  expect((await graupel(["unmask", "--prefix", "order", TOKEN])).lines).toEqual([`${ID}`]);
  expect((await graupel(["mask", "--prefix", "order", "0"])).lines).toEqual(["order_j64qcp5xypdvw4n1rj5vjjf4w0vgztts"]);
  expect(await graupel(["unmask", MASKED])).toMatchObject({ status: 2, stdout: "" });
});

test.each([
  ["a short key", "c0ffee", ["mask", "1"], 1, /GRAUPEL_KEY .* is 3 bytes.*INVALID_KEY/],
  ["no key", "", ["mask", "1"], 2, /needs a key/],
  ["a wrong key", OTHER_KEY, ["unmask", "--prefix", "order", TOKEN], 1, /UNKNOWN_KEY/],
  ["a typo", KEY, ["unmask", "--prefix", "order", TOKEN.replace("77", "78")], 1, /INVALID_TOKEN/],
  ["a token without --prefix", KEY, ["unmask", TOKEN], 1, /add --prefix order/],
  ["a tweak for tokens", KEY, ["mask", "--prefix", "a", "--tweak", "b", "1"], 2, /are for numbers/],
  ["two sources of keys", KEY, ["mask", "--key-file", "mask.key", "1"], 2, /Leave one out/],
  ["a key in place of a path", "", ["mask", "--key-file", KEY, "1"], 1, /ENOENT.*takes a path/],
  ["a key as an argument", "", ["mask", "--key", KEY, "1"], 2, /--key/],
  ["a key as an argument, joined", "", ["mask", `--key=${KEY}`, "1"], 2, /--key/],
])("%s has its own error, which shows no key", async (_, key, args, status, message) => {
  vi.stubEnv("GRAUPEL_KEY", key);
  const result = await graupel(args);
  expect([result.status, result.stdout.trim(), result.stderr]).toEqual([status, "", expect.stringMatching(message)]);
  expect(result.stderr).not.toMatch(/c0ffee|00010203/);
});

test("a file too large to be a key file is refused", async () => {
  expect((await graupel(["mask", "--key-file", keyFile("0".repeat(9000)), "1"])).stderr).toMatch(/8192 bytes at most/);
});

test("a real process answers a pipe as it arrives, across chunks, and stops on a signal while it waits", async () => {
  const child = spawn(process.execPath, [BIN, "mask"]);
  onTestFinished(() => void child.kill("SIGKILL"));
  const ids = Array.from({ length: 10_000 }, (_, n) => ID + BigInt(n));
  const expected = `${ids.map(createMask({ key: KEY }).hide).join("\n")}\n`;
  let output = "";
  child.stdout.on("data", (chunk) => {
    output += chunk;
  });
  child.stdin.write(`${ids.join("\n")}\n`);
  await vi.waitUntil(() => output.length >= expected.length, 60_000);
  expect(output).toBe(expected);
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([130, null]);
});
