// Checking, decoding and comparing IDs, which a service does on every request and every row.
import { contest, leadOver } from "../contest.ts";
import { READINGS, type Reading } from "../subjects/readings.ts";
import { atMost, type Figure, type Row, versioned } from "../suite.ts";

function nameOf(subject: string): string {
  return subject === "graupel" || subject.includes(" ") ? subject : versioned(subject);
}

async function measure(row: string, { work, limit, subjects }: Reading): Promise<Row> {
  const players = Object.fromEntries(Object.keys(subjects).map((subject) => [nameOf(subject), [row, subject]]));
  const timed = await contest(new URL("../subjects/reading.ts", import.meta.url), players);
  const [own, ...peers] = Object.values(timed) as [Figure, ...Figure[]];
  return {
    work,
    figures: [own, ...peers],
    targets: [atMost(limit, "times the fastest peer's time", 1 / leadOver(own, peers))],
  };
}

export const ROWS: Record<string, () => Promise<Row>> = Object.fromEntries(
  Object.entries(READINGS).map(([row, reading]) => [row, () => measure(row, reading)]),
);
