// A generator that writes down what the audit needs: its IDs, how old they were allowed to be, and where they may fall.
import { type GeneratorOptions, type IdGenerator, openGenerator } from "graupel";
import { openValueLog } from "../value-log.ts";
import type { ClockLead } from "./clock-lead.ts";
import { appendToJournal, PATH } from "./io.ts";
import { onEvent } from "./refusals.ts";

export type Call = (ids: IdGenerator) => BigUint64Array | Promise<BigUint64Array>;

export interface LoggedGenerator {
  /** Makes one call, and resolves to how many IDs it gave. */
  draw(call: Call): Promise<number>;
  /** Leaves one that is on demand open, as its users do. */
  finish(): Promise<void>;
}

/** The documented default, which the run holds the library to. */
const SHORT_GRANT_LAG_MS = 2000;

let serial = 0;

export async function openLoggedGenerator(options: GeneratorOptions, lead: ClockLead): Promise<LoggedGenerator> {
  /** The `ids-fell` alarms since the last IDs were written down. */
  let alarms = 0;
  const ids = await openGenerator({
    ...options,
    onEvent(event) {
      if (event.type === "ids-fell") alarms++;
      onEvent(event);
    },
  });
  const path = `${PATH}-generator${++serial}`;
  const log = openValueLog(`${path}.ids`);
  const falls = openValueLog(`${path}.ids.falls`);
  const draws = openValueLog(`${path}.draws`);
  const ways = new Set<string>();
  let logged = 0;

  function noteWay(way: string): void {
    if (!ways.has(way)) appendToJournal(`minted ${way}`);
    ways.add(way);
  }

  return {
    async draw(call) {
      const before = ids.status();
      const began = process.hrtime.bigint();
      const clockMs = Date.now();
      const values = await call(ids);
      const returned = process.hrtime.bigint();
      const after = ids.status();

      // Before the IDs, so that a kill cannot leave a fall without its alarm.
      for (; alarms > 0; alarms--) falls.append(BigUint64Array.of(BigInt(logged), BigInt(logged + values.length - 1)));
      log.append(values);
      logged += values.length;
      const short = before.onShortGrants || after.shortGrants > before.shortGrants;
      const allowedMs = options.maxLagMs ?? (short ? SHORT_GRANT_LAG_MS : 0);
      const idMs = ids.layout.decode(values[0] as bigint).time.getTime();
      draws.append(BigUint64Array.of(BigInt(idMs), BigInt(clockMs - lead.ms - allowedMs), began, returned));
      // `status()` speaks of the next ID, so it counts only if this one was behind the clock too.
      if (after.onShortGrants || (idMs < clockMs && after.lagMs > 0))
        noteWay(options.onDemand ? "on demand" : after.onShortGrants ? "on the fallback" : "with lag");
      if (lead.ms > 0 && idMs < clockMs - allowedMs) noteWay("by the store's clock");
      return values.length;
    },
    async finish() {
      for (const file of [log, falls, draws]) file.close();
      if (!options.onDemand) await ids.close();
    },
  };
}
