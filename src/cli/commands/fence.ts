import { Option } from "commander";
import { type FenceResult, fence, fenceSequence } from "../../admin/index.ts";
import { showReservedNodes } from "../../admin/nodes.ts";
import { DEFAULT_FENCE_MARGIN_MS, MAX_MARGIN_MS } from "../../admin/options.ts";
import { checkName } from "../../core/check.ts";
import { GraupelError } from "../../core/errors.ts";
import { showDuration } from "../../core/show.ts";
import { showResume } from "../../namespace/counters.ts";
import type { SequenceSettings } from "../../sequence/api.ts";
import { adminCommand } from "../admin-command.ts";
import type { Command } from "../command.ts";
import { integer, setting, valueFlag } from "../flags.ts";
import { type Io, print, tell } from "../io.ts";
import { tellBackfillOff } from "../tables.ts";

interface Flags extends SequenceSettings {
  readonly marginMs: number;
  readonly sequence?: string;
  readonly above?: bigint;
}

export const command: Command = adminCommand<Flags>({
  summary: "Make a store safe after a loss that no client could see",
  details:
    'Clients deal by themselves with a loss that they can see. Run this after a restore that shows no sign, before clients come back, or to declare that a copied directory replaces the original. It waits out every lease that the store may have forgotten, and prints the time until which no node can be leased: --max-reserve-ms plus the margin from now. Generators get IDs without a lease a second after the margin, and sequences halt until "graupel resume". With --sequence it fences that sequence instead, and prints its next value. Neither can be undone.',
  flags: [
    setting(
      "--margin-ms <ms>",
      "how far any client's clock may be ahead of both the store's and this host's",
      integer("--margin-ms", 0, MAX_MARGIN_MS),
    ).default(DEFAULT_FENCE_MARGIN_MS),
    // These have no variables: one that is set for an application must not change what a fence does.
    new Option("--sequence <name>", "the sequence to fence, with all its scopes").argParser((text) =>
      checkName("--sequence", text),
    ),
    valueFlag("--above", "a number that no client has passed or holds in a block"),
    new Option("--create", "make the sequence again if the store lost it, with the settings below"),
    new Option("--strict", "it was a strict sequence"),
    ...["start", "max", "step", "offset"].map((name) => valueFlag(`--${name}`, `the ${name} that it had`)),
  ],
  examples: ["graupel fence --store ./ids", "graupel fence --store ./ids --sequence orders --above 5000000 --create"],
  async run({ store, namespace, layout, signal, marginMs, ...sequenceFlags }, io) {
    const target = { store, namespace, layout, signal };
    if (Object.keys(sequenceFlags).length === 0) return showFence(namespace, await fence({ ...target, marginMs }), io);
    const { sequence: name, above, ...settings } = sequenceFlags;
    if (name === undefined || above === undefined) {
      throw new GraupelError("INVALID_ARGUMENT", "A sequence's fence needs both --sequence NAME and --above N.");
    }
    const { sequence, created } = await fenceSequence({ ...target, ...settings, name, above });
    await print(io, `${sequence.next}\n`);
    const done = created ? `is made again, in ${sequence.mode} mode` : "is fenced";
    tell(io, `Sequence "${name}" ${done}. It and all its scopes go on above ${sequence.floor}.`);
  },
});

async function showFence(namespace: string, fenced: FenceResult, io: Io): Promise<void> {
  const { floor, waitMs, spare, backfill, reservedNodes } = fenced;
  await print(io, `${floor}\n`);
  tell(io, `Namespace "${namespace}" is fenced. No node can be leased until ${floor}, in ${showDuration(waitMs)}.`);
  if (spare !== null) {
    tell(io, `Generators get IDs without a lease from ${spare.floor}, in ${showDuration(spare.waitMs)}.`);
  }
  if (backfill !== null) tellBackfillOff(io, namespace, backfill);
  const kept = showReservedNodes(reservedNodes) || "none";
  tell(
    io,
    `Reserved nodes: ${kept}. If the store has forgotten one, run "graupel reserve --namespace ${namespace} --for NAME --node N" again.`,
  );
  tell(io, `Sequences are halted. ${showResume(namespace)}`);
}
