import { Option } from "commander";
import { reserveNode } from "../../admin/index.ts";
import type { ReservedNode } from "../../admin/nodes.ts";
import { invalid } from "../../core/check.ts";
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import type { NodeChoice } from "../../layout/node-choice.ts";
import { withStore } from "../admin-command.ts";
import type { Command } from "../command.ts";
import { setting } from "../flags.ts";
import { type Io, print, tell } from "../io.ts";
import { layoutInUse, storedLayout } from "../layout-in-use.ts";
import { DIALECTS } from "../sql-functions.ts";
import { mintingSql } from "../sql-minting.ts";
import { namedTarget, type TargetFlags, targetFlags } from "../target.ts";
import { forFlag, nodeToReserveFlag, restoreAdvice } from "./reserve.ts";

interface Flags extends TargetFlags {
  readonly dialect: keyof typeof DIALECTS;
  readonly name: string;
  readonly minting?: boolean;
  readonly for?: string;
  readonly node?: NodeChoice;
}

export const command: Command<Flags> = {
  summary: "Print SQL functions that give an ID's time and a time's lowest ID, or that mint",
  details:
    "They are NAME_time(id) and NAME_min_id(moment). With --minting it reserves a node, and adds NAME_next_id(), for one PostgreSQL database. Running the output again is safe.",
  flags: [
    setting("--dialect <dialect>", "mysql is also for MariaDB").choices(Object.keys(DIALECTS)).makeOptionMandatory(),
    new Option("--name <name>", "how the functions' names start").argParser(parseName).default("graupel"),
    new Option("--minting", "reserve a node, and print a function for a column's DEFAULT").implies({
      dialect: "postgres",
    }),
    forFlag(
      "whom the node is for: each database needs a name of its own (default: NAME_next_id, only while that is free)",
    ),
    nodeToReserveFlag(),
    ...targetFlags("to read its layout, and with --minting to reserve a node"),
  ],
  examples: [
    "graupel sql --dialect postgres | psql",
    "graupel sql --dialect mysql --layout twitter --name tweet > functions.sql",
    "graupel sql --minting --store ./ids --for orders-db > minting.sql",
  ],
  async run(flags, io) {
    if (flags.minting) return printMinting(flags, io);
    if (flags.for !== undefined || flags.node !== undefined) {
      throw new GraupelError("INVALID_ARGUMENT", "--for and --node go with --minting.");
    }
    await print(io, DIALECTS[flags.dialect](await layoutInUse(flags, io), flags.name));
  },
};

async function printMinting(flags: Flags, io: Io): Promise<void> {
  const { dialect, name: prefix, for: name = `${prefix}_next_id`, node } = flags;
  if (dialect !== "postgres") throw invalid("--dialect", dialect, "postgres with --minting");
  const { namespace } = namedTarget(flags);
  const { shape, reserved } = await withStore(flags, io, async (options) => ({
    shape: await storedLayout(options),
    reserved: await reserveNode({ ...options, name, node }),
  }));
  if (flags.for === undefined && !reserved.created) throw defaultNameTaken(namespace, reserved);
  await print(io, `${mintingSql({ namespace, shape, reserved, prefix })}\n${DIALECTS.postgres(shape, prefix)}`);

  const [state, where] = reserved.created
    ? ["is now", "in one database only"]
    : ["was already", "only in the database that has it"];
  tell(io, `Node ${reserved.node} of "${namespace}" ${state} reserved for "${name}".`);
  tell(io, `Run this SQL ${where}. Any other, a copy included, needs another --for.`);
  if (Date.parse(reserved.from) > systemRuntime.wallMs()) {
    tell(io, `Earlier times may have been granted to others, so until ${reserved.from} its IDs will have that time.`);
  }
  tell(io, restoreAdvice(namespace, reserved));
}

/** Nothing shows whether the SQL is for the database that has the node or for another, which would repeat its IDs. */
function defaultNameTaken(namespace: string, { name, node }: ReservedNode): GraupelError {
  return new GraupelError(
    "INVALID_ARGUMENT",
    `Node ${node} of "${namespace}" is already reserved for "${name}", and two databases on one node give the same IDs. For another database, add --for with a name of its own. For the database that has this node, add --for ${name}.`,
  );
}

/** With its suffix, such a name needs no quotes, is no keyword, and fits either database's limit. */
function parseName(text: string): string {
  if (/^[a-z][a-z0-9_]{0,49}$/.test(text)) return text;
  throw invalid("--name", text, `1 to 50 of a-z, 0-9 and "_", starting with a letter`);
}
