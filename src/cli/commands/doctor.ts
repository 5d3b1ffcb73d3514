import { doctor } from "../../admin/index.ts";
import { MAX_MARGIN_MS } from "../../admin/options.ts";
import { invalid } from "../../core/check.ts";
import { DEFAULT_MAX_SKEW_MS } from "../../namespace/store-clock.ts";
import type { Finding } from "../../stores/contract.ts";
import { openStore } from "../../stores/open.ts";
import { useStore } from "../../stores/use.ts";
import { adminCommand } from "../admin-command.ts";
import type { Command } from "../command.ts";
import { integer, jsonFlag, setting } from "../flags.ts";
import { printJson, printTables } from "../tables.ts";

export const command: Command = adminCommand<{ json?: boolean; peer?: string }>({
  summary: "Check a store, its clock and a namespace",
  details: "Writes nothing. Exits with 1 if any finding is a danger.",
  local: true,
  flags: [
    setting(
      "--max-skew-ms <ms>",
      "the limit that your generators use",
      integer("--max-skew-ms", 0, MAX_MARGIN_MS),
    ).default(DEFAULT_MAX_SKEW_MS),
    setting("--peer <url>", "another store that feeds the same tables; it is a danger if both can make one ID"),
    jsonFlag(),
  ],
  examples: [
    "graupel doctor",
    "graupel doctor --store ./ids --json",
    "graupel doctor --store ./ids --peer ./other-ids",
  ],
  async run({ json, peer: url, ...options }, io) {
    if (url === "") throw invalid("--peer", url, "a store's URL or path");
    const peer = url === undefined ? undefined : await useStore(url, openStore);
    const { ok, findings } = await doctor({ ...options, peer: peer?.store }).finally(peer?.release);
    await (json ? printJson(io, { ok, findings }) : printTables(io, findings.flatMap(rows)));
    return ok ? 0 : 1;
  },
});

function rows({ level, subject, message, remedy }: Finding): string[][] {
  return [[level, subject, message], ...(remedy === undefined ? [] : [["", "", remedy]])];
}
