// Runs the example rules over a sidecar's scrapes, with `promtool test rules`.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { root } from "../../support/paths.ts";
import { tempDirectory } from "../../support/temp.ts";
import { samplesOf } from "../../support/workers.ts";

/** The time between two scrapes of a recording. Prometheus is given some of them. */
export const STEP_SECONDS = 5;

/**
 * Prometheus's default, and the usual choice, as [scrape interval, first scrape]. No scrape falls on a whole minute,
 * when the rules run: real ones do not, and a range of one interval would then hold two samples.
 */
const SCHEDULES = [
  [60, 5],
  [60, 55],
  [15, 10],
];

/** promtool's clock starts at 0, so each timestamp is moved back by `startMs`. */
function inputSeries(scrapes, startMs, [intervalSeconds, firstSeconds]) {
  const taken = scrapes.map((samples, step) => (step * STEP_SECONDS) % intervalSeconds === firstSeconds && samples);
  return [...new Set(scrapes.flatMap(Object.keys))].map((series) => {
    const shift = series.includes("_timestamp_") ? startMs / 1000 : 0;
    const values = taken.map((samples) => (samples ? (series in samples ? samples[series] - shift : "stale") : "_"));
    return { series, values: values.join(" ") };
  });
}

/** `fired` lists, for some minutes, every alert that has fired up to then. `firing` lists those that fire just then. */
export async function expectAlerts({ texts, startMs }, { fired = {}, firing = {} }) {
  const checks = (expr, byMinute) =>
    Object.entries(byMinute).map(([minute, names]) => ({
      expr: `group by (alertname) (${expr})`,
      eval_time: `${minute}m`,
      exp_samples: names.map((name) => ({ labels: `{alertname="Graupel${name}"}`, value: 1 })),
    }));
  const scrapes = texts.map(samplesOf);
  const tests = SCHEDULES.map((schedule) => ({
    name: `scraped every ${schedule[0]} s, from ${schedule[1]} s`,
    interval: `${STEP_SECONDS}s`,
    input_series: inputSeries(scrapes, startMs, schedule),
    promql_expr_test: [
      ...checks('count_over_time(ALERTS{alertstate="firing"}[1d])', fired),
      ...checks('ALERTS{alertstate="firing"}', firing),
    ],
  }));
  const file = join(tempDirectory(), "tests.json");
  const rules = join(root, "examples/deploy/alerts.yml");
  writeFileSync(file, JSON.stringify({ rule_files: [rules], evaluation_interval: "1m", tests }));
  const { stdout, stderr } = await promisify(execFile)("promtool", ["test", "rules", file]).catch((error) => error);
  expect(stdout + stderr).toContain("SUCCESS");
}
