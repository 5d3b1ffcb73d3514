import { doctor } from "../../admin/index.ts";
import { MAX_MARGIN_MS } from "../../admin/options.ts";
import { DEFAULT_MAX_SKEW_MS } from "../../namespace/store-clock.ts";
import type { Finding } from "../../stores/contract.ts";
import { adminCommand } from "../admin-command.ts";
import type { Command } from "../command.ts";
import { integer, jsonFlag, setting } from "../flags.ts";
import { printJson, printTables } from "../tables.ts";

export const command: Command = adminCommand<{ json?: boolean }>({
  summary: "Check a store, its clock and a namespace",
  details: "Writes nothing. Exits with 1 if any finding is a danger.",
  local: true,
  flags: [
    setting(
      "--max-skew-ms <ms>",
      "the limit that your generators use",
      integer("--max-skew-ms", 0, MAX_MARGIN_MS),
    ).default(DEFAULT_MAX_SKEW_MS),
    jsonFlag(),
  ],
  examples: ["graupel doctor", "graupel doctor --store ./ids --json"],
  async run({ json, ...options }, io) {
    const { ok, findings } = await doctor(options);
    await (json ? printJson(io, { ok, findings }) : printTables(io, findings.flatMap(rows)));
    return ok ? 0 : 1;
  },
});

function rows({ level, subject, message, remedy }: Finding): string[][] {
  return [[level, subject, message], ...(remedy === undefined ? [] : [["", "", remedy]])];
}
