import { Option } from "commander";
import { fenceNamespace } from "../../admin/fence.ts";
import { fenceSequence, type SequenceFence } from "../../admin/fence-sequence.ts";
import { showRange } from "../../admin/settings.ts";
import { checkName, invalid } from "../../core/check.ts";
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { showDuration } from "../../core/show.ts";
import { openNamespace } from "../../namespace/namespace.ts";
import type { SequenceSettings } from "../../sequence/api.ts";
import { readSequence } from "../../sequence/records.ts";
import type { Command } from "../command.ts";
import { integer, layoutFlag, namespaceFlag, setting, storeFlag } from "../flags.ts";
import { type Io, print, tell } from "../io.ts";
import { namedTarget, type TargetFlags } from "../target.ts";
import { type OpenTarget, withNamespace } from "../with-namespace.ts";

interface SequenceFlags extends SequenceSettings {
  readonly sequence?: string;
  readonly above?: bigint;
  readonly create?: boolean;
}

interface Flags extends TargetFlags, SequenceFlags {
  readonly marginMs: number;
  readonly leasedSpare?: boolean;
}

function valueFlag(name: string, description: string): Option {
  return new Option(`${name} <n>`, description).argParser((text) => {
    if (/^\d{1,19}$/.test(text)) return BigInt(text);
    throw invalid(name, text, "a whole number of up to 19 digits");
  });
}

export const command: Command<Flags> = {
  summary: "Make a store safe after it has lost writes",
  details:
    "Run it after a restore from backup, with all clients kept off. It bars every tick that a forgotten grant can hold, and prints the time until which no node can be leased: the namespace's largest reserve plus the margin from now. The spare nodes give short grants a second after the margin. With --sequence it fences that sequence instead, and prints its next value. Neither can be undone.",
  flags: [
    storeFlag(),
    namespaceFlag(),
    layoutFlag(),
    setting(
      "--margin-ms <ms>",
      "how far any client's clock may be ahead of both the store's and this host's",
      integer("--margin-ms", 0, 86_400_000),
    ).default(60_000),
    setting(
      "--leased-spare",
      "bar the spare nodes as long as the others: a client of the first release, or a pinned one, may have leased one",
    ),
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
  async run({ store, namespace, layout, marginMs, leasedSpare, ...sequenceFlags }, io) {
    const { sequence: name, above, create = false, ...settings } = sequenceFlags;
    const whole = name !== undefined && above !== undefined;
    if (!whole && Object.keys(sequenceFlags).length > 0) {
      throw new GraupelError("INVALID_ARGUMENT", "A sequence's fence needs both --sequence NAME and --above N.");
    }
    await withNamespace(namedTarget({ store, namespace, layout }), io, (target) =>
      whole
        ? onSequence(target, { name, above, create, settings }, io)
        : onNamespace(target, { marginMs, leasedSpare }, io),
    );
    return 0;
  },
};

async function onNamespace(
  { namespace, shape, perform }: OpenTarget,
  flags: Pick<Flags, "marginMs" | "leasedSpare">,
  io: Io,
): Promise<void> {
  const { floor, waitMs, spare, backfill } = await perform(
    fenceNamespace({ namespace, shape, ...flags }, systemRuntime),
  );
  await print(io, `${floor}\n`);
  tell(io, `Namespace "${namespace}" is fenced. Nothing can be claimed until ${floor}, in ${showDuration(waitMs)}.`);
  if (spare !== undefined) {
    tell(
      io,
      `Generators start on the spare nodes from ${spare.floor}, in ${showDuration(spare.waitMs)}. If a client of the first release may have leased one, fence again with --leased-spare.`,
    );
  }
  if (backfill !== null) {
    const remedy = `Name nodes that it never used with "graupel init --backfill FIRST-LAST --never-used".`;
    tell(io, `Backfill, which had nodes ${showRange(backfill)}, is off. ${remedy}`);
  }

  tell(io, "Each sequence needs a fence of its own: --sequence NAME --above N.");
}

async function onSequence(
  { namespace, shape, perform }: OpenTarget,
  { create, ...fence }: Omit<SequenceFence, "namespace"> & { readonly create: boolean },
  io: Io,
): Promise<void> {
  await perform(openNamespace({ namespace, shape, create: false }, systemRuntime));
  // Settings are for good, and a misspelt name would leave the real sequence open.
  if (!create && (await perform(readSequence({ namespace, name: fence.name }))) === undefined) {
    throw new GraupelError(
      "NOT_FOUND",
      `Namespace "${namespace}" has no sequence "${fence.name}". Check the name with "graupel nodes". If the store lost it, add --create, and any of --strict, --start, --max, --step and --offset that it had.`,
    );
  }
  const { sequence, created } = await perform(fenceSequence({ ...fence, namespace }, systemRuntime));
  await print(io, `${sequence.next}\n`);
  const done = created ? `is made again, in ${sequence.mode} mode` : "is fenced";
  tell(io, `Sequence "${fence.name}" ${done}. It and all its scopes go on above ${sequence.floor}.`);
}
