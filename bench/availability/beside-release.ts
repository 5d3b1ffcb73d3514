import { createRequire } from "node:module";
import { buildRelease, missingRelease } from "../../test/support/release.ts";
import { contest } from "../contest.ts";
import { atMost, type Row } from "../suite.ts";

/** The release runs twice: the gap between its two figures is what this run cannot tell apart. */
export async function besideRelease(): Promise<Row> {
  const missing = missingRelease();
  if (missing) throw new Error(`The release cannot be built: ${missing}.`);
  const [today, release] = [
    createRequire(import.meta.url).resolve("graupel"),
    (await buildRelease()).resolve("graupel"),
  ];
  const timed = await contest(new URL("../subjects/leased-next.ts", import.meta.url), {
    graupel: [today, "{}"],
    "graupel, with maxLagMs": [today, JSON.stringify({ maxLagMs: 3_600_000 })],
    "the last release": [release, "{}"],
    "the last release, again": [release, "{}"],
  });
  const releaseNs = (timed["the last release"].value + timed["the last release, again"].value) / 2;
  return {
    work: "next() on a lease",
    figures: Object.values(timed),
    targets: [
      atMost(1, "times the last release's cost", timed.graupel.value / releaseNs),
      atMost(1, "times the last release's cost, with maxLagMs", timed["graupel, with maxLagMs"].value / releaseNs),
    ],
  };
}
