// Text that holds something else than it seems to.
import { expect, test } from "vitest";
import { inspect } from "../../src/inspect/index.ts";
import { createTokens } from "../../src/mask/index.ts";
import { graupel } from "../support/cli.ts";
import { refusal } from "../support/errors.ts";

const ID = "512389598412804097";

test.each([`-${ID}`, `row_-${ID}`, `row--${ID}`, `a row_-${ID}-b`])("the sign of %s is not dropped", (text) => {
  expect(() => inspect(text)).toThrow(refusal("INVALID_ID", new RegExp(`"-${ID}" is not an ID.*no sign`)));
});

test.each([`row-${ID}`, `row_${ID}`, `row__${ID}`])("%s has no sign", (text) => {
  expect(inspect(text).id).toBe(ID);
});

test.each(["-Vk3_aQ9zLmN0pRsT7uVw", "-hk3_aQ9zLmN0pRsT7uVw", "--k3_aQ9zLmN0pRsT7uVw"])("%s needs --", async (id) => {
  expect(await graupel(["inspect", id])).toMatchObject({ status: 2, stderr: expect.stringMatching(/Put -- before/) });
  expect(JSON.parse((await graupel(["inspect", "--json", "--", id])).stdout)).toMatchObject({ kind: "nanoid", id });
});

test("an ID in another service's link gets no reading from a layout that has ended", () => {
  expect(inspect("https://www.tiktok.com/@someone/video/7301234567890123456").readings).toEqual([]);
  expect(inspect(`https://shop.example/orders/${ID}`).readings[0].layout).toBe("default");
});

test.each(["ord", "line_item"])("a token of %s points to unmask", (prefix) => {
  const token = createTokens({ prefix, key: "ab".repeat(32) }).encode(BigInt(ID));
  expect(() => inspect(`"${token}"`)).toThrow(refusal("INVALID_ID", /opaque token.*graupel unmask/));
});
