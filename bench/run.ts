// npm run bench -- [SUITE[/ROW]...] [--save | --saved]. README.md in this folder describes it.
import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { writeManual } from "./manual/render.ts";
import { amongSaved, checkMaySave, type Results, savedResults, saveResults } from "./results.ts";
import { isMet, round, type Suite } from "./suite.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { save: { type: "boolean" }, saved: { type: "boolean" } },
});
const suites = readdirSync(new URL("suites", import.meta.url)).map((file) => file.replace(/\.ts$/, ""));
/** A few minutes in all. The others need servers, or take far longer. */
const QUICK = ["snowflake", "formats", "reading", "mask"];

async function measure(suite: string, row: string | undefined): Promise<Results> {
  const { run, ROWS = {} } = (await import(`./suites/${suite}.ts`)) as Suite;
  if (row !== undefined && !Object.hasOwn(ROWS, row)) {
    throw new Error(`No row "${row}" of ${suite} runs by itself. These do: ${Object.keys(ROWS).join(", ") || "none"}.`);
  }
  const rows = (await run?.()) ?? [];
  for (const [name, measureRow] of Object.entries(ROWS)) if (name === (row ?? name)) rows.push(await measureRow());
  const machine = `${cpus().length} cores of ${cpus()[0]?.model}, ${process.platform}`;
  return { node: process.version, machine, rows };
}

function print(suite: string, { node, machine, rows }: Results): void {
  console.log(`\n== ${suite}, on Node.js ${node} and ${machine}`);
  for (const { work, figures, targets } of rows) {
    console.log(`\n${work}`);
    for (const { subject, value, unit, slowest } of figures) {
      const tail = slowest === undefined ? "" : `  (99.99%: ${round(slowest)})`;
      console.log(`  ${subject.padEnd(44)} ${round(value).padStart(12)} ${unit}${tail}`);
    }
    for (const target of targets) {
      const verdict = isMet(target) ? "met   " : "MISSED";
      console.log(`  ${verdict} ${round(target.value)} ${target.measure} (${target.bound} ${target.limit})`);
    }
  }
}

if (values.save && !values.saved) checkMaySave();
for (const name of positionals.length > 0 ? positionals : values.saved ? suites : QUICK) {
  const [suite = "", row] = name.split("/");
  if (!suites.includes(suite)) throw new Error(`No suite "${suite}". There are: ${suites.join(", ")}.`);
  const results = values.saved ? savedResults(suite) : await measure(suite, row);
  if (results === undefined) continue;
  print(suite, results);
  if (values.save) saveResults(suite, row === undefined ? results : amongSaved(suite, results));
}
if (values.save) writeManual();
