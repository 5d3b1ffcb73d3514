// One process of the comparison: a generator, used as its README says, asked for a burst of IDs every millisecond.
import { setTimeout as sleep } from "node:timers/promises";
import { openValueLog } from "../value-log.ts";
import { GENERATORS, type GeneratorName, type Setup } from "./generators.ts";
import { appendToJournal, PATH, readConfig } from "./io.ts";

export interface MinterConfig extends Setup {
  readonly name: GeneratorName;
}

/** Far below what any of them can mint in a millisecond, so that only the fault is under test. */
const BURST = 100;

async function main(): Promise<void> {
  const config = readConfig<MinterConfig>();
  const next = await GENERATORS[config.name](config);
  const log = openValueLog(`${PATH}.ids`);
  for (; ; await sleep(1)) {
    const ids: bigint[] = [];
    try {
      while (ids.length < BURST) ids.push(next());
    } catch {
      appendToJournal("refused");
    }
    log.append(BigUint64Array.from(ids));
  }
}

void main();
