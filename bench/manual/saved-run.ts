// Looks figures up in a suite's saved results. A name that finds nothing throws, so a table cannot go stale unseen.
import { type Results, savedResults } from "../results.ts";
import type { Figure } from "../suite.ts";

export interface SavedRun {
  readonly results: Results;
  /** A sentence that says where the figures were measured. */
  readonly source: string;
  /** The first figure of the first row whose names start with these. A target's value is found by its measure. */
  figure(work: string, subject?: string): Figure;
}

export function savedRun(suite: string): SavedRun {
  const results = savedResults(suite);
  if (results === undefined) throw new Error(`The suite ${suite} has no saved results.`);
  const machine = results.machine.replace(/\(R\)| Processor|, linux$/g, "");
  return {
    results,
    source: `The suite \`${suite}\` measured this with Node.js ${results.node.slice(1)} on ${machine}.`,
    figure(work, subject = "graupel") {
      const { figures = [], targets = [] } = results.rows.find((row) => row.work.startsWith(work)) ?? {};
      const measures = targets.map(({ measure, value }) => ({ subject: measure, value, unit: measure.split(" ")[0] }));
      const found = [...figures, ...(measures as Figure[])].find((figure) => figure.subject.startsWith(subject));
      if (found === undefined) throw new Error(`The suite ${suite} has no figure "${subject}" for "${work}".`);
      return found;
    },
  };
}
