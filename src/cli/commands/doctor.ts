import { Option } from "commander";
import { doctor } from "../../admin/index.ts";
import { MAX_MARGIN_MS } from "../../admin/options.ts";
import { DEFAULT_MAX_SKEW_MS } from "../../namespace/store-clock.ts";
import type { Finding } from "../../stores/contract.ts";
import type { Command } from "../command.ts";
import { integer, layoutFlag, namespaceFlag, setting, storeFlag } from "../flags.ts";
import { printJson, printTables } from "../tables.ts";
import { LOCAL_STORE_NOTE, type TargetFlags, targetOrLocal } from "../target.ts";
import { withStore } from "../with-store.ts";

interface Flags extends TargetFlags {
  readonly maxSkewMs: number;
  readonly json?: boolean;
}

export const command: Command<Flags> = {
  summary: "Check a store, its clock and a namespace",
  details: "Writes nothing. Exits with 1 if any finding is a danger.",
  flags: [
    storeFlag(LOCAL_STORE_NOTE),
    namespaceFlag(),
    layoutFlag(),
    setting(
      "--max-skew-ms <ms>",
      "the limit that your generators use",
      integer("--max-skew-ms", 0, MAX_MARGIN_MS),
    ).default(DEFAULT_MAX_SKEW_MS),
    new Option("--json", "print one JSON object"),
  ],
  examples: ["graupel doctor", "graupel doctor --store ./ids --json"],
  async run({ maxSkewMs, json, ...flags }, io) {
    const { ok, findings } = await withStore(targetOrLocal(flags), io, (options) => doctor({ ...options, maxSkewMs }));
    await (json ? printJson(io, { ok, findings }) : printTables(io, findings.flatMap(rows)));
    return ok ? 0 : 1;
  },
};

function rows({ level, subject, message, remedy }: Finding): string[][] {
  return [[level, subject, message], ...(remedy === undefined ? [] : [["", "", remedy]])];
}
