import { contest, leadOver } from "../contest.ts";
import { isolate } from "../isolate.ts";
import { atLeast, type Figure, type Row, versioned } from "../suite.ts";

const script = new URL("../subjects/mask.ts", import.meta.url);

export async function run(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const direction of ["hide", "reveal"]) {
    const outputsOf = async (subject: string) =>
      (await isolate<{ outputs: string }>(script, subject, direction)).outputs;
    if ((await outputsOf("mask")) !== (await outputsOf("noble")))
      throw new Error(`${direction} disagrees with its oracle.`);
    const timed = await contest<string>(script, {
      graupel: ["mask", direction],
      [`${versioned("@noble/ciphers")} FF1`]: ["noble", direction],
      "ten bare AES calls in node:crypto": ["aes", direction],
      "graupel, as a token": ["tokens", direction],
    });
    const figures = Object.values(timed).map(({ subject, value }) => ({ subject, value: value / 1000, unit: "µs" }));
    const [ours, noble] = figures as Figure[] as [Figure, Figure];
    const targets = [atLeast(10, "times as fast as @noble/ciphers", leadOver(ours, [noble]))];
    rows.push({ work: `${direction} one 63-bit ID, with a 256-bit key`, figures, targets });
  }
  return rows;
}
