// Mints on a file store, as a process or a thread, and appends each ID to a file as 8 bytes.
import { openSync, writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { defineLayout, openGenerator } from "graupel";

const [store, output] = process.argv.slice(2);
const layout = defineLayout({ epoch: "2020-01-01", fields: { time: 41, node: 3, sequence: 4 } });
const file = openSync(output, "a");

// Twelve minters share eight nodes and hand them on all the time. Each is its own skew off, so that ticks overlap.
const skewMs = Math.round(Math.random() * 200);
for (const endMs = Date.now() + 240_000; Date.now() < endMs; await sleep(Math.random() * 150)) {
  const ids = await openGenerator({ store, create: true, layout, reserveMs: 500, clock: () => Date.now() - skewMs });
  for (let round = 0; round < 15; round++) {
    try {
      writeSync(file, ids.fill(new BigInt64Array(24)));
    } catch (error) {
      if (!error.retryable) throw error;
    }
    await sleep(1);
  }
  await ids.close();
}
