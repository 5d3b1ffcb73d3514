import { Option } from "commander";
import { examine } from "../../admin/doctor.ts";
import { systemRuntime } from "../../core/runtime.ts";
import type { Finding } from "../../stores/contract.ts";
import type { Command } from "../command.ts";
import { integer, layoutFlag, namespaceFlag, setting, storeFlag } from "../flags.ts";
import { printJson, printTables } from "../tables.ts";
import { LOCAL_STORE_NOTE, type TargetFlags, targetOrLocal } from "../target.ts";
import { withNamespace } from "../with-namespace.ts";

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
      integer("--max-skew-ms", 0, 86_400_000),
    ).default(10_000),
    new Option("--json", "print one JSON object"),
  ],
  examples: ["graupel doctor", "graupel doctor --store ./ids --json"],
  async run({ maxSkewMs, json, ...flags }, io) {
    const findings = await withNamespace(targetOrLocal(flags), io, (target) =>
      examine({ ...target, maxSkewMs, signal: io.signal }, systemRuntime),
    );
    const ok = findings.every(({ level }) => level !== "danger");
    await (json ? printJson(io, { ok, findings }) : printTables(io, findings.flatMap(rows)));
    return ok ? 0 : 1;
  },
};

function rows({ level, subject, message, remedy }: Finding): string[][] {
  return [[level, subject, message], ...(remedy === undefined ? [] : [["", "", remedy]])];
}
