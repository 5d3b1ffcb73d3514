import { inspect } from "node:util";
import { sValidator } from "@hono/standard-validator";
import fc from "fast-check";
import { Hono } from "hono";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { defineEntity } from "../../src/entity/index.ts";
import { getGenerator } from "../../src/index.ts";
import { createTokens } from "../../src/mask/index.ts";
import { createTestGenerator } from "../../src/testing/index.ts";
import { refusal } from "../support/errors.ts";
import { fakeStore } from "../support/fake-store.ts";
import { countingKey, hex, ID } from "../support/mask-keys.ts";

const key = hex(countingKey());
const TOKEN = "order_pbtdbkfjh77dsettc3hfvqwv6679xre8";
const generator = createTestGenerator();
const define = (options) => defineEntity({ prefix: "order", generator, ...options });

test("entities that share a generator take their IDs from it in turn", async () => {
  const [Order, User] = [define({ key }), define({ prefix: "user", plain: true })];
  const first = generator.next();
  expect([Order.next(), User.next(), await Order.nextAsync()]).toEqual([first + 1n, first + 2n, first + 3n]);
});

test("nextAsync opens the generator, and passes its signal on", async () => {
  const unopened = getGenerator({ store: fakeStore(), create: true, neverUsed: true, onDemand: true });
  onTestFinished(unopened.close);
  const { nextAsync } = define({ generator: unopened, key });
  await expect(nextAsync({ signal: AbortSignal.abort() })).rejects.toEqual(refusal("ABORTED"));
  expect(await nextAsync()).toBeGreaterThan(ID);
});

test("its tokens are those of graupel/mask, and need no store", () => {
  const { encode, decode } = define({ generator: getGenerator({ store: undefined }), key: () => key });
  expect([ID, String(ID)].map(encode)).toEqual([TOKEN, TOKEN]);
  expect(decode(TOKEN)).toBe(ID);
});

test.each([{ key }, { plain: true }])("no entity reads the IDs of another: case %#", (form) => {
  const entities = ["order", "user", "order_item"].map((prefix) => define({ prefix, ...form }));
  for (const writer of entities) {
    for (const reader of entities.filter((other) => other !== writer)) {
      expect(() => reader.decode(writer.encode(ID))).toThrow(refusal("INVALID_TOKEN"));
    }
  }
});

test("a token that is given another entity's prefix is refused", () => {
  const User = define({ prefix: "user", key });
  expect(() => User.decode(TOKEN.replace("order", "user"))).toThrow(refusal("INVALID_TOKEN"));
});

test("after a rotation old tokens are read, and new ones use the new key", () => {
  const next = countingKey(16);
  const rotated = define({ key: () => next, oldKeys: () => [key] });
  expect(rotated.decode(TOKEN)).toBe(ID);
  expect(rotated.encode(ID)).toBe(define({ key: next }).encode(ID));
  expect(define({ key: next, oldKeys: [key] }).decode(TOKEN)).toBe(ID);
  expect(() => define({ key: next, oldKeys: () => undefined }).decode(TOKEN)).toThrow(refusal("UNKNOWN_KEY"));
});

describe("the key", () => {
  test("is read once, by the first call that needs it", async () => {
    const [readKey, readOldKeys] = [vi.fn(() => key), vi.fn(() => [])];
    const Order = define({ key: readKey, oldKeys: readOldKeys });
    const ids = [Order.next(), await Order.nextAsync()];
    expect(readKey).not.toHaveBeenCalled();
    expect(readOldKeys).not.toHaveBeenCalled();
    expect(ids.map(Order.encode).map(Order.decode)).toEqual(ids);
    expect(readKey).toHaveBeenCalledOnce();
  });

  test.each([undefined, null, "", "hunter2"])("fails each call while it is %j, and works once it is set", (unset) => {
    let current = unset;
    const Order = define({ key: () => current });
    const error = refusal("INVALID_KEY", /^The key of the entity "order" must be(?!.*hunter2)/);
    expect(() => Order.encode(ID)).toThrow(error);
    expect(() => Order.decode(TOKEN)).toThrow(error);
    current = key;
    expect(Order.encode(ID)).toBe(TOKEN);
  });

  test("is not shown when the entity is logged", () => {
    expect(inspect(define({ key }), { depth: 9, showHidden: true })).not.toContain("0e0f");
  });
});

describe("as the schema of a Hono route", () => {
  function post(Order, body) {
    const app = new Hono()
      .post("/", sValidator("json", Order), (c) => c.text(String(c.req.valid("json"))))
      .onError((error, c) => c.text(error.code, 500));
    const headers = { "content-type": "application/json" };
    return app.request("/", { method: "POST", headers, body: JSON.stringify(body) });
  }

  test("a token becomes its ID", async () => {
    expect(await (await post(define({ key }), TOKEN)).text()).toBe(String(ID));
  });

  test.each([String(ID), 7, null, TOKEN.slice(0, -1)])("%j is the client's fault", async (body) => {
    expect((await post(define({ key }), body)).status).toBe(400);
  });

  test("a missing key is the server's fault", async () => {
    expect(await (await post(define({ key: () => undefined }), TOKEN)).text()).toBe("INVALID_KEY");
  });
});

describe("a plain entity", () => {
  const { encode, decode } = define({ plain: true });

  test("writes base 32 in lower case, and reads either case", () => {
    expect(encode(ID)).toBe("order_0e72zm0000400");
    expect(["order_0e72zm0000400", "order_0E72ZM0000400"].map(decode)).toEqual([ID, ID]);
  });

  test("sorts as its IDs do", () => {
    const id = fc.bigInt(0n, 2n ** 63n - 1n);
    fc.assert(fc.property(id, id, (a, b) => encode(a) < encode(b) === a < b && decode(encode(a)) === a));
  });

  test.each(["0e72zm0000400", "order_0e72zm000040", "order_0e72zm000040u", TOKEN, ID, undefined])(
    "refuses %s",
    (text) => expect(() => decode(text)).toThrow(refusal("INVALID_TOKEN")),
  );
});

test.each([
  [{ key }, createTokens({ prefix: "order", key }).encode(2n ** 63n)],
  [{ plain: true }, "order_8000000000000"],
])("no ID passes that a BIGINT cannot hold: case %#", (form, tooWide) => {
  const { encode, decode } = define(form);
  expect(decode(encode(2n ** 63n - 1n))).toBe(2n ** 63n - 1n);
  expect(() => decode(tooWide)).toThrow(refusal("INVALID_TOKEN", /63.bit/));
  for (const id of [2n ** 63n, -1n, Number(ID), TOKEN]) expect(() => encode(id)).toThrow(refusal("INVALID_ID"));
});

test.each([
  [{}, /either a key/],
  [{ key: undefined, plain: false }, /either a key/],
  [{ key, plain: true }, /either a key/],
  [{ oldKeys: [key], plain: true }, /either a key/],
  [{ plain: "false" }, /true or false/],
  [{ key, prefix: "Order" }, /prefix/],
  [{ plain: true, prefix: undefined }, /prefix/],
  [{ key, generator: Promise.resolve(generator) }, /once awaited/],
  [{ key, oldKey: key }, /no "oldKey"/],
])("a bad definition is refused at once: case %#", (options, reason) => {
  expect(() => define(options)).toThrow(refusal("INVALID_ARGUMENT", reason));
});
