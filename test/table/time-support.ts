import { Command } from "commander";
import * as today from "../../src/cli/table/time-cell.ts";

const NOW = Date.parse("2026-01-01");

/** A reader for these flags, as they are typed. */
export function readerFor(args = [], { timeOptions, timeReader } = today) {
  const command = new Command().exitOverride().configureOutput({ writeErr() {} });
  for (const option of timeOptions()) command.addOption(option);
  return timeReader(command.option("--replay").parse(args, { from: "user" }).opts(), NOW);
}
