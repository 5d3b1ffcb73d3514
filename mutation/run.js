// npm run mutation -- [--force] [--concurrency N] [files or globs]
//
// Results are kept between runs, and one is reused while its mutant and its tests are unchanged. An edit elsewhere can
// make it wrong, so pass --force, which reuses none, before relying on a run.
import { execSync } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { nameMutants, parseAccepted } from "./survivors.js";

const FATES = { Survived: "survived", NoCoverage: "is reached by no test" };

const { values, positionals } = parseArgs({
  options: { force: { type: "boolean", default: false }, concurrency: { type: "string" } },
  allowPositionals: true,
});
process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const accepted = parseAccepted(readFileSync("mutation/accepted.txt", "utf8"));

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
if (changedAt("mutation/node_modules/.package-lock.json") < changedAt("mutation/package-lock.json")) {
  execSync("npm ci --include=dev --ignore-scripts --loglevel=error", { cwd: "mutation", stdio: "inherit" });
}

const { Stryker } = await import("@stryker-mutator/core");
const { minimatch } = await import("minimatch");
const { default: config } = await import("./stryker.config.js");
const mutate = positionals.length > 0 ? positionals : config.mutate;
const results = await new Stryker({
  ...config,
  mutate,
  force: values.force,
  concurrency: Number(values.concurrency ?? config.concurrency),
}).runMutationTest();

// The results include those that earlier runs left for other files.
const fileOf = ({ fileName }) => relative(".", fileName).replaceAll(sep, "/");
const isAsked = (file) => mutate.some((pattern) => minimatch(file, relative(".", pattern).replaceAll(sep, "/")));
const files = [...new Set(results.map(fileOf))].filter(isAsked).sort();
if (files.length === 0) throw new Error(`No source file matches ${mutate.join(" ")}.`);

const counts = {};
const stale = new Set(accepted.filter(({ file }) => isAsked(file) || !existsSync(file)));
for (const file of files) {
  const tried = results.filter((mutant) => fileOf(mutant) === file && mutant.status !== "Ignored");
  const row = { mutants: tried.length, killed: 0, "timed out": 0, accepted: 0, unlisted: 0 };
  for (const mutant of nameMutants(readFileSync(file, "utf8"), tried)) {
    const entry = accepted.find((entry) => entry.file === file && entry.name === mutant.name);
    if (mutant.status === "Killed") row.killed++;
    else if (mutant.status === "Timeout") row["timed out"]++;
    else if (entry !== undefined) {
      row.accepted++;
      stale.delete(entry);
    } else {
      row.unlisted++;
      const fate = FATES[mutant.status] ?? `got no verdict: ${mutant.statusReason}`;
      console.log(`${file}:${mutant.location.start.line} ${fate}\n    ${mutant.name}`);
    }
  }
  counts[file] = row;
}

for (const { file, name } of stale) console.log(`Stale entry, since no such mutant of ${file} survives:\n    ${name}`);
console.table(counts);
if (Object.values(counts).some(({ unlisted }) => unlisted > 0)) {
  console.log("Kill each unlisted survivor with a test, or add it to mutation/accepted.txt with the reason.");
  process.exitCode = 1;
}
