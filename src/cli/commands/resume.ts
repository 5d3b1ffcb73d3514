import { resume } from "../../admin/index.ts";
import { adminCommand } from "../admin-command.ts";
import type { Command } from "../command.ts";
import { valueFlag } from "../flags.ts";
import { tell } from "../io.ts";
import { printTables, tellBackfillOff } from "../tables.ts";

export const command: Command = adminCommand<{ skip: bigint }>({
  summary: "Let sequences and backfills go on after the store may have lost writes",
  details:
    "A failover, a restore or a fence halts every sequence and backfill of a namespace, since nothing shows how many values were lost. This command ends the halt, and prints the next value of each sequence. Every counter skips ahead, including scopes and sequences that are made later. Any skip but 0 also turns backfill off. Skips add up, and cannot be undone.",
  flags: [
    valueFlag(
      "--skip",
      "more than any one counter can have gone back by, counting blocks that clients hold and skips that were lost; or 0 if nothing was lost",
    ).makeOptionMandatory(),
  ],
  examples: ["graupel resume --store ./ids --skip 1000000", "graupel resume --store ./ids --skip 0"],
  async run(options, io) {
    const { namespace, skip } = options;
    const { wasHalted, backfill, sequences } = await resume(options);
    await printTables(
      io,
      sequences.map(({ name, next, halted }) => [name, halted === null ? next : "halted"]),
    );
    const state = wasHalted ? "go on" : "were not halted";
    tell(io, `The counters of "${namespace}" ${state}, and ${skip > 0n ? `each skips ${skip} values` : "none skips"}.`);
    if (backfill !== null) tellBackfillOff(io, namespace, backfill);
    for (const { name, halted } of sequences.filter(({ halted }) => halted !== null)) {
      const remedy = `Run "graupel fence --namespace ${namespace} --sequence ${name} --above N", with a number that no client can have passed.`;
      tell(io, `Sequence "${name}" stays halted, since a client saw it reach ${halted}. ${remedy}`);
    }
  },
});
