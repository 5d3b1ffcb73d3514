// The last release and today's code behind one set of calls, and the stores on which they meet.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import { openBackfill } from "../../src/backfill/index.ts";
import { openGenerator } from "../../src/index.ts";
import { openSequence } from "../../src/sequence/index.ts";
import { graupel } from "../support/cli.ts";
import { buildRelease, missingRelease } from "../support/release.ts";
import { describeServer } from "../support/servers/suite.ts";
import { closing, PATIENT, withParameters } from "../support/stores.ts";
import { tempDirectory } from "../support/temp.ts";

let built;

/** What it opens is closed when the test ends. `cli` resolves to the output, and rejects unless the status is 0. */
function version(name, entries, run) {
  const opener = (call) => async (options) => closing(await entries()[call](options));
  return {
    name,
    openGenerator: opener("openGenerator"),
    openSequence: opener("openSequence"),
    openBackfill: opener("openBackfill"),
    cli: async (store, line) => (await run([...line.split(" "), "--store", store])).stdout.trim(),
  };
}

export const release = version(
  "the release",
  () => ({ ...built.load("graupel"), ...built.load("graupel/sequence"), ...built.load("graupel/backfill") }),
  (args) => promisify(execFile)(process.execPath, [built.bin, ...args]),
);

export const today = version(
  "today's code",
  () => ({ openGenerator, openSequence, openBackfill }),
  async (args) => {
    const result = await graupel(args);
    if (result.status !== 0) throw new Error(result.stderr);
    return result;
  },
);

/** Tests that need the release to be built. */
export function describeBeside(body) {
  const missing = missingRelease();
  if (missing) {
    // CI allows this skip, since it may run on a shallow clone.
    return test(`beside the release: ${missing}`, ({ skip }) => {
      console.warn(`Skipped the tests beside the release: ${missing}.`);
      skip();
    });
  }
  beforeAll(async () => {
    built = await buildRelease();
  });
  body();
}

/** Tests beside the release on each store. `freshStore()` resolves to the URL of an empty one. */
export function describeStores(body) {
  describeBeside(() => {
    describe("file", () => body(async () => tempDirectory()));
    for (const kind of ["postgres", "redis"]) {
      // Where the release can see it, whichever version comes first.
      const parameters = { ...PATIENT, ...(kind === "postgres" && { table: "public.graupel" }) };
      describeServer(kind, kind, (server) => body(async () => withParameters(await server().freshUrl(), parameters)));
    }
  });
}

/** Tests that run twice, with each version as the first to write. */
export function describeBothOrders(body) {
  describe(`${release.name}, then ${today.name}`, () => body(release, today));
  describe(`${today.name}, then ${release.name}`, () => body(today, release));
}

export function expectDistinct(values, count) {
  expect(values).toHaveLength(count);
  expect(new Set(values).size).toBe(count);
}

/** A clock that runs at the true rate, and reads `startMs` when it is first read. */
export function clockFrom(startMs) {
  let origin;
  return () => {
    origin ??= performance.now();
    return startMs + Math.floor(performance.now() - origin);
  };
}
