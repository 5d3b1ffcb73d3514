import { Option } from "commander";
import { type FenceResult, fence, fenceSequence } from "../../admin/index.ts";
import { showReservedNodes } from "../../admin/nodes.ts";
import { DEFAULT_FENCE_MARGIN_MS, MAX_MARGIN_MS } from "../../admin/options.ts";
import { showRange } from "../../admin/settings.ts";
import { checkName } from "../../core/check.ts";
import { GraupelError } from "../../core/errors.ts";
import { showDuration } from "../../core/show.ts";
import { showResume } from "../../namespace/counters.ts";
import type { SequenceSettings } from "../../sequence/api.ts";
import type { Command } from "../command.ts";
import { integer, layoutFlag, namespaceFlag, setting, storeFlag, valueFlag } from "../flags.ts";
import { type Io, print, tell } from "../io.ts";
import { namedTarget, type TargetFlags } from "../target.ts";
import { withStore } from "../with-store.ts";

interface SequenceFlags extends SequenceSettings {
  readonly sequence?: string;
  readonly above?: bigint;
  readonly create?: boolean;
}

interface Flags extends TargetFlags, SequenceFlags {
  readonly marginMs: number;
}

export const command: Command<Flags> = {
  summary: "Make a store safe after a loss that no client could see",
  details:
    'Clients deal by themselves with a loss that they can see. Run this after a restore that shows no sign, before clients come back, or to declare that a copied directory replaces the original. It bars every tick that a forgotten grant can hold, and prints the time until which no node can be leased: the namespace\'s largest reserve plus the margin from now. The spare nodes give short grants a second after the margin, and sequences halt until "graupel resume". With --sequence it fences that sequence instead, and prints its next value. Neither can be undone.',
  flags: [
    storeFlag(),
    namespaceFlag(),
    layoutFlag(),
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
  async run({ store, namespace, layout, marginMs, ...sequenceFlags }, io) {
    const { sequence: name, above, ...settings } = sequenceFlags;
    const whole = name !== undefined && above !== undefined;
    if (!whole && Object.keys(sequenceFlags).length > 0) {
      throw new GraupelError("INVALID_ARGUMENT", "A sequence's fence needs both --sequence NAME and --above N.");
    }
    const target = namedTarget({ store, namespace, layout });
    if (!whole) {
      const fenced = await withStore(target, io, (options) => fence({ ...options, marginMs }));
      await showFence(target.namespace, fenced, io);
      return 0;
    }
    const { sequence, created } = await withStore(target, io, (options) =>
      fenceSequence({ ...options, ...settings, name, above }),
    );
    await print(io, `${sequence.next}\n`);
    const done = created ? `is made again, in ${sequence.mode} mode` : "is fenced";
    tell(io, `Sequence "${name}" ${done}. It and all its scopes go on above ${sequence.floor}.`);
    return 0;
  },
};

async function showFence(namespace: string, fenced: FenceResult, io: Io): Promise<void> {
  const { floor, waitMs, spare, backfill, reservedNodes } = fenced;
  await print(io, `${floor}\n`);
  tell(io, `Namespace "${namespace}" is fenced. Nothing can be claimed until ${floor}, in ${showDuration(waitMs)}.`);
  if (spare !== null) {
    tell(io, `Generators start on the spare nodes from ${spare.floor}, in ${showDuration(spare.waitMs)}.`);
  }
  if (backfill !== null) {
    const remedy = `Name nodes that it never used with "graupel init --namespace ${namespace} --backfill FIRST-LAST --never-used".`;
    tell(io, `Backfill, which had nodes ${showRange(backfill)}, is off. ${remedy}`);
  }
  const kept = showReservedNodes(reservedNodes) || "none";
  tell(
    io,
    `Reserved nodes: ${kept}. If the store has forgotten one, run "graupel reserve --namespace ${namespace} --for NAME --node N" again.`,
  );
  tell(io, `Sequences are halted. ${showResume(namespace)}`);
}
