// Which tests run against the mutants: the quick ones that stay in one process.
import { readdirSync, readFileSync } from "node:fs";

const FOLDERS = ["records", "namespace", "lease", "snowflake", "sequence", "backfill", "admin"];
const LEAVES_THE_PROCESS = /node:child_process|node:worker_threads|support\/servers/;
const ABOUT_OTHER_CODE = /admin\/(doctor|init|library|nodes)\.test|command\.test/;

/** Parts of the names of tests that are too slow, or that need Vitest's module loader (`vi.resetModules`). */
export const NEVER = [
  "1,000 at once",
  "100,000 waiting",
  "100,000 rows",
  "10,000 scopes",
  "on the sonyflake layout, the restored holder",
  "three near ones swap without pause",
  "even across copies of the package",
  "never lets the event loop turn",
];

/** Parts of the names of slow tests, each with the only sources against whose mutants it runs. */
export const SLOW = {
  "shows writes and acknowledges none": "src/records/",
  "every call gives what plain bigint arithmetic does": "src/snowflake/",
  "a busy generator renews by timer": "src/lease/",
  "each ID is the first free one": "src/backfill/minter.ts",
  "blocks grow eightfold at most": "src/sequence/block-buffer.ts",
  "a quiet client keeps to the smallest block": "src/sequence/block-buffer.ts",
  "a call waits out an outage for timeoutMs": "src/sequence/fetcher.ts",
};

/** In the order in which they run, except that a mutant's own folder goes first. */
export function testFiles() {
  const files = FOLDERS.flatMap((folder) => readdirSync(`test/${folder}`).map((name) => `test/${folder}/${name}`))
    .filter((path) => path.endsWith(".test.ts") && !ABOUT_OTHER_CODE.test(path))
    .filter((path) => !LEAVES_THE_PROCESS.test(readFileSync(path, "utf8")));
  return [...files, "mutation/seeds.test.ts"];
}
