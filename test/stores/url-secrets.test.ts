import { expect, test } from "vitest";
import { openStore } from "../../src/stores/open.ts";
import { refusal } from "../support/errors.ts";
import { failureOf } from "../support/stores.ts";

test.each([
  "redis+sentinel://127.0.0.1:1/main?sentinelPasswordhunter2",
  "redis+sentinel://127.0.0.1:1/main?sentinelPassword:hunter2",
  "redis+sentinel://127.0.0.1:1/main?sentinelPassword=a&hunter2",
  "redis+sentinel://127.0.0.1:1/main?sentinelPassword=a&hunter2=b",
  "postgres://127.0.0.1:1/db?passwordhunter2",
  "mongodb://127.0.0.1:1/db?tlsCertificateKeyFilePasswordhunter2",
])("%s is refused, and no part of its secret is shown", async (url) => {
  expect(await failureOf(openStore(url))).toEqual(refusal("INVALID_URL", /parameter in place \d/));
});

test.each(["postgres", "mysql", "redis", "mongodb", "etcd", "zookeeper"])(
  "a %s URL with a lone surrogate gets a typed error",
  async (scheme) => {
    const opening = openStore(`${scheme}://me:hunter2\ud800@127.0.0.1:1/0`);
    expect(await failureOf(opening)).toEqual(refusal("INVALID_URL", /surrogate/));
  },
);
