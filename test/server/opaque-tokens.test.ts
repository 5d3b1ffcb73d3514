import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { expect, onTestFinished, test, vi } from "vitest";
import { createTokens } from "../../src/mask/index.ts";
import { openServer } from "../../src/server/index.ts";
import { graupel } from "../support/cli.ts";
import { refusal } from "../support/errors.ts";
import { down, fakeStore } from "../support/fake-store.ts";
import { countingKey, hex, ID, ORDER } from "../support/mask-keys.ts";
import { BEARER, exchange, serve, TOKEN } from "../support/serve.ts";
import { startSidecar } from "../support/sidecar.ts";
import { tempDirectory } from "../support/temp.ts";

const key = hex(countingKey());
const NEW_KEY = "f0".repeat(32);
const FIELDS = { encode: ["ids", "tokens"], decode: ["tokens", "ids"] };

/** Each gives `(direction, prefix, values)`, which rejects with an error's code and message. */
const CLIENTS = {
  fetch:
    ({ url }) =>
    async (direction, prefix, values) => {
      const [from, to] = FIELDS[direction];
      const body = JSON.stringify({ prefix, [from]: values });
      const response = await fetch(`${url}/v1/${direction}`, { method: "POST", headers: BEARER, body });
      const reply = await response.json();
      if (response.ok) return reply[to];
      expect(response.status).toBe(reply.code === "NOT_FOUND" ? 404 : 400);
      throw new Error(`${reply.code} ${reply.detail}`);
    },
  ioredis({ respUrl }) {
    const client = new Redis(respUrl, { password: TOKEN, enableReadyCheck: false });
    onTestFinished(() => client.disconnect());
    return (direction, prefix, values) => client.call(direction, prefix, ...values);
  },
};

const connect = async (client, options) => CLIENTS[client](await serve({ tokens: [TOKEN], key, ...options }));

test.each(Object.keys(CLIENTS))(
  "%s gets what graupel/mask makes, for the largest call that is allowed",
  async (client) => {
    const convert = await connect(client);
    expect(await convert("encode", "order", [`${ID}`])).toEqual([ORDER]);
    const prefix = "a".repeat(32);
    const ids = Array.from({ length: 200 }, (_, n) => `${n === 0 ? 0n : 2n ** 64n - BigInt(n)}`);
    const tokens = ids.map(createTokens({ prefix, key }).encode);
    expect(await convert("encode", prefix, ids)).toEqual(tokens);
    expect(await convert("decode", prefix, tokens)).toEqual(ids);
  },
);

test.each(Object.keys(CLIENTS))("%s is told why a call fails, and the connection goes on", async (client) => {
  const convert = await connect(client);
  const foreign = createTokens({ prefix: "order", key: NEW_KEY }).encode(ID);
  for (const [direction, prefix, values, error] of [
    ["decode", "user", [ORDER], /^INVALID_TOKEN .*must start with "user_"/],
    ["decode", "order", [ORDER, `${ORDER.slice(0, -1)}9`], /^INVALID_TOKEN "order_\w+9" .*checksum/],
    ["decode", "order", [foreign], /^UNKNOWN_KEY /],
    ["encode", "order", ["1", `${2n ** 64n}`], /^INVALID_ID /],
    ["encode", "order", ['1\r\n+"'], /^INVALID_ID /],
    ["encode", 'a"\r\n', ["1"], /^INVALID_ARGUMENT prefix must be/],
    ["encode", "order", Array(201).fill("1"), /^LIMIT_EXCEEDED .*at most 200 values/],
    ["decode", "order", [...Array(199).fill(ORDER), "x"], /^INVALID_TOKEN "x"/],
  ]) {
    await expect(convert(direction, prefix, values)).rejects.toThrow(error);
  }
  const keyless = await connect(client, { key: undefined });
  await expect(keyless("decode", "order", [ORDER])).rejects.toThrow(/^NOT_FOUND .*GRAUPEL_KEY/);
});

test("HTTP takes a query, gives plain text, takes an empty list, and refuses an ID that JSON has rounded", async () => {
  const { call } = await serve({ key });
  const headers = { accept: "text/plain" };
  expect((await call(`/v1/decode?prefix=order&tokens=${ORDER},${ORDER}`, { headers })).text).toBe(`${ID}\n${ID}\n`);
  expect((await call("/v1/encode?prefix=order", { body: `{"ids":[]}` })).json).toEqual({ tokens: [] });
  expect((await call("/v1/encode?prefix=order", { body: `{"ids":[]}`, headers })).text).toBe("");
  expect((await call("/v1/encode?prefix=order", { body: `{"ids":[${ID}]}` })).json.code).toBe("INVALID_ID");
  expect((await call("/v1/encode?prefix=order")).json.detail).toMatch(/^ids must be a JSON array/);
  expect((await call("/v1/encode?ids=1")).json.detail).toMatch(/^prefix must be/);
});

test("the commands need the caller's token", async () => {
  const { respUrl } = await serve({ tokens: [TOKEN], key });
  expect(await exchange(respUrl, `ENCODE order 1\r\nDECODE order ${ORDER}\r\n`)).toMatch(/^(-NOAUTH .*\r\n){2}$/);
});

test("more prefixes than it remembers each get their own tokens, while the store is down", async () => {
  const store = fakeStore();
  const convert = await connect("ioredis", { store, create: true, neverUsed: true });
  store.faults.all = down;
  const prefixes = Array.from({ length: 600 }, (_, n) => `p${n % 300}`);
  const replies = await Promise.all(prefixes.map((prefix) => convert("encode", prefix, ["7"])));
  store.faults.all = undefined;
  expect(replies).toEqual(prefixes.map((prefix) => [createTokens({ prefix, key }).encode(7)]));
});

test("graupel serve encodes with the first key of GRAUPEL_KEY, as graupel mask does, and decodes with all", async () => {
  vi.stubEnv("GRAUPEL_KEY", `${NEW_KEY},${key}`);
  const sidecar = await startSidecar(["--store", "memory:", "--port", "0"]);
  onTestFinished(() => sidecar.stop());
  const convert = CLIENTS.fetch(sidecar);
  const token = (await graupel(["mask", "--prefix", "order", `${ID}`])).stdout.trim();
  expect(token).not.toBe(ORDER);
  expect(await convert("encode", "order", [`${ID}`])).toEqual([token]);
  expect(await convert("decode", "order", [token, ORDER])).toEqual([`${ID}`, `${ID}`]);
});

test("graupel serve refuses a key that is an argument, is damaged, or would serve anybody, and never shows it", async () => {
  const [good, bad] = ["good", "bad"].map((name) => join(tempDirectory(), name));
  writeFileSync(good, key);
  writeFileSync(bad, `${key}\n${key}0`);
  for (const [args, message] of [
    [[`--key=${key}`], /There is no --key/],
    [["--key-file", key], /cannot be read/],
    [["--key-file", bad], /Key 2 in the key file.*INVALID_KEY/],
    [["--key-file", good, "--allow-anonymous"], /anonymous callers could decode/],
  ]) {
    const { status, stderr } = await graupel(["serve", "--store", "memory:", "--port", "0", ...args]);
    expect(status).not.toBe(0);
    expect(stderr).toMatch(message);
    expect(stderr).not.toContain(key);
  }
});

test.each([{ key: "short" }, { oldKeys: [key] }, { key, oldKeys: Array(33).fill(key) }])(
  "openServer refuses bad keys before it listens (%#)",
  async (keys) => {
    await expect(openServer({ store: "memory:", port: 0, ...keys })).rejects.toEqual(refusal("INVALID_KEY"));
  },
);
