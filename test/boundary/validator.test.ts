import { sValidator } from "@hono/standard-validator";
import { Hono } from "hono";
import { expect, test } from "vitest";
import { createTokens } from "../../src/mask/index.ts";
import { layouts } from "../../src/portable.ts";
import { countingKey, ID } from "../support/mask-keys.ts";

const tokens = createTokens({ prefix: "order", key: countingKey() });

const echo = (context) => context.text(`${typeof context.req.valid("json")} ${context.req.valid("json")}`);
const app = new Hono()
  .post("/id", sValidator("json", layouts.default), echo)
  .post("/token", sValidator("json", tokens), echo);

const post = (path, body) =>
  app.request(path, { method: "POST", headers: { "content-type": "application/json" }, body });

test.each([
  ["/id", `"${ID}"`, ID],
  ["/id", `"9223372036854775807"`, 9223372036854775807n],
  ["/id", "1", 1n],
  ["/token", `"${tokens.encode(ID)}"`, ID],
])("Hono takes the validator as it is, and hands the handler a bigint: %s %s", async (path, body, id) => {
  expect(await (await post(path, body)).text()).toBe(`bigint ${id}`);
});

test.each([
  ["/id", "512389598412804097", /digits are already lost/],
  ["/id", `"9223372036854775808"`, /run from 0 to 9223372036854775807/],
  ...[`""`, `"-1"`, `"0x10"`, `"1e3"`].map((body) => ["/id", body, /decimal digits/]),
  ...["null", "[1]", `{"id":"1"}`].map((body) => ["/id", body, /is not an ID/]),
  ["/token", `"${ID}"`, /must start with "order_"/],
  ["/token", `"${createTokens({ prefix: "order", key: countingKey(16) }).encode(ID)}"`, /was not given/],
])("Hono answers 400 with the reason: %s %s", async (path, body, reason) => {
  const response = await post(path, body);
  expect([response.status, (await response.json()).error]).toEqual([400, [{ message: expect.stringMatching(reason) }]]);
});

test("a brand exists in types alone", () => {
  expect(layouts.default.brand()).toBe(layouts.default);
});
