import { Option } from "commander";
import { invalid } from "../../core/check.ts";
import type { Command } from "../command.ts";
import { setting } from "../flags.ts";
import { print } from "../io.ts";
import { layoutInUse, layoutInUseFlags } from "../layout-in-use.ts";
import { DIALECTS } from "../sql-functions.ts";
import type { TargetFlags } from "../target.ts";

interface Flags extends TargetFlags {
  readonly dialect: keyof typeof DIALECTS;
  readonly name: string;
}

export const command: Command<Flags> = {
  summary: "Print SQL functions that give an ID's time, and the lowest ID of a time",
  details: "They are NAME_time(id) and NAME_min_id(moment). Running the output again replaces them.",
  flags: [
    setting("--dialect <dialect>", "mysql is also for MariaDB").choices(Object.keys(DIALECTS)).makeOptionMandatory(),
    new Option("--name <name>", "how the functions' names start").argParser(parseName).default("graupel"),
    ...layoutInUseFlags(),
  ],
  examples: [
    "graupel sql --dialect postgres | psql",
    "graupel sql --dialect mysql --layout twitter --name tweet > functions.sql",
  ],
  async run(flags, io) {
    await print(io, DIALECTS[flags.dialect](await layoutInUse(flags, io), flags.name));
    return 0;
  },
};

/** With its suffix, such a name needs no quotes, is no keyword, and fits either database's limit. */
function parseName(text: string): string {
  if (/^[a-z][a-z0-9_]{0,49}$/.test(text)) return text;
  throw invalid("--name", text, `1 to 50 of a-z, 0-9 and "_", starting with a letter`);
}
