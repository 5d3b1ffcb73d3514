import { Option } from "commander";
import { invalid } from "../../core/check.ts";
import { GraupelError } from "../../core/errors.ts";
import { openGenerator } from "../../index.ts";
import type { SequenceOptions } from "../../sequence/api.ts";
import type { Command } from "../command.ts";
import { afterFailoverFlag, type GeneratorFlags, generatorFlags, integer, setting } from "../flags.ts";
import { type Io, print, tell } from "../io.ts";
import { showProgress } from "../progress.ts";
import { LOCAL_STORE_NOTE, type TargetFlags, targetFlags, targetOrLocal } from "../target.ts";

interface Flags
  extends TargetFlags,
    GeneratorFlags,
    Pick<SequenceOptions, "strict" | "afterFailover" | "waitForStore"> {
  readonly count: number;
  readonly format: string;
  readonly prefix?: string;
  readonly sequence?: string;
  readonly scope?: string;
}

/** Where the lines come from. */
interface IdSource {
  /** The most to ask for at once. */
  readonly batch: number;
  take(count: number): Promise<readonly (string | bigint)[]>;
  close(): Promise<void>;
}

const MAX_COUNT = 1e12;
const BATCH = 4096;
/** How long opening may take before the wait is mentioned. */
const QUIET_WAIT_MS = 3000;

const formatFlag = setting("--format <kind>", "").default("snowflake");
const prefixFlag = new Option("--prefix <prefix>");

export const command: Command<Flags> = {
  summary: "Print new IDs, one a line",
  flags: [
    new Option("-n, --count <count>", "how many").argParser(integer("--count", 1, MAX_COUNT)).default(1),
    formatFlag,
    prefixFlag,
    new Option("--sequence <name>", "draw from this sequence instead, creating it if it is new"),
    new Option("--scope <text>", "a counter of its own within the sequence"),
    new Option("--strict", "a sequence that is ordered across the fleet (default: the store's mode, or else block)"),
    afterFailoverFlag(),
    ...targetFlags(LOCAL_STORE_NOTE),
    setting("--on-demand", "take no lease, which suits many runs at once"),
    setting("--wait-for-store", "wait for up to --timeout-ms for a store that cannot be reached"),
    ...generatorFlags(),
  ],
  examples: [
    "graupel next -n 5",
    "graupel next --store ./ids --layout twitter --node datacenter=3",
    "graupel next --sequence invoices --strict --scope 2025",
    "graupel next --format uuidv7",
    "graupel next --format typeid --prefix order",
  ],
  async loadHelp() {
    const [{ MAKERS }, { PREFIX_HELP }] = [await import("../../formats/registry.ts"), await import("../prefix.ts")];
    const names = MAKERS.map(({ name }) => name).join(", ");
    formatFlag.description = `snowflake; base32, its 13-character form; or with no store ${names}`;
    prefixFlag.description = PREFIX_HELP;
  },
  async run(flags, io) {
    const source = await sourceFor(flags, io);
    const progress = showProgress(io, "IDs", flags.count);
    try {
      for (let done = 0; done < flags.count; ) {
        const ids = await source.take(Math.min(source.batch, flags.count - done));
        await print(io, `${ids.join("\n")}\n`);
        done += ids.length;
        progress.update(done);
      }
    } finally {
      progress.end();
      await source.close();
    }
  },
};

async function sourceFor(flags: Flags, io: Io): Promise<IdSource> {
  const { format, prefix, sequence, scope, strict } = flags;
  const misuse = (message: string) => new GraupelError("INVALID_ARGUMENT", message);
  if (prefix !== undefined) (await import("../prefix.ts")).checkPrefix(format, prefix);
  if (sequence !== undefined) {
    if (format !== "snowflake") throw misuse("A sequence's values are plain numbers: leave out --format.");
    return values(sequence, flags, io);
  }
  if (scope !== undefined || strict) throw misuse("--scope and --strict go with --sequence.");
  return format === "snowflake" || format === "base32" ? snowflakes(flags, io) : storeless(flags);
}

async function snowflakes(flags: Flags, io: Io): Promise<IdSource> {
  const { count, format, afterFailover, ...options } = flags;
  const { signal } = io;
  const notice = setTimeout(() => tell(io, "Waiting for a free node, or for the store."), QUIET_WAIT_MS);
  const generator = await openGenerator({
    ...options,
    ...targetOrLocal(flags),
    signal,
    // Minting at the layout's full rate is what a large count asks for, so a stall is no news.
    onEvent: ({ type, level, message }) => level !== "info" && type !== "stalled" && tell(io, message),
  }).finally(() => clearTimeout(notice));
  const { idsPerSecond, toBase32 } = generator.layout;
  return {
    batch: Math.min(BATCH, Math.ceil(idsPerSecond / 10)),
    async take(count) {
      const ids = await generator.nextManyAsync(count, { signal });
      return format === "base32" ? ids.map(toBase32) : ids;
    },
    close: () => generator.close(),
  };
}

async function values(name: string, flags: Flags, io: Io): Promise<IdSource> {
  const { openSequence } = await import("../../sequence/index.ts");
  const { store, namespace } = targetOrLocal(flags);
  const { scope, strict, create, timeoutMs, waitForStore, afterFailover } = flags;
  const { signal } = io;
  const options = { store, namespace, name, strict, create, timeoutMs, waitForStore, afterFailover, signal };
  const sequence = await openSequence({ ...options, onEvent: ({ message }) => tell(io, message) });
  return {
    batch: BATCH,
    take: (count) => (scope === undefined ? sequence : sequence.scope(scope)).nextMany(count, { signal }),
    close: () => sequence.close(),
  };
}

async function storeless({ format, prefix }: Flags): Promise<IdSource> {
  const { findMaker, FORMAT_NAMES } = await import("../../formats/registry.ts");
  const maker = findMaker(format);
  if (maker === undefined) throw invalid("--format", format, `one of ${FORMAT_NAMES.join(", ")}`);
  return {
    batch: BATCH,
    take: async (count) => Array.from({ length: count }, () => maker.make(prefix)),
    close: async () => {},
  };
}
