import { Option } from "commander";
import { init } from "../../admin/index.ts";
import { MAX_TAKEOVER_MARGIN_MS } from "../../admin/options.ts";
import { showRange } from "../../admin/settings.ts";
import { checkName, invalid } from "../../core/check.ts";
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import type { NodeRange } from "../../layout/node-set.ts";
import { resolveLayout } from "../../layout/presets.ts";
import { MAX_RESERVE_MS } from "../../lease/reserve.ts";
import { MAX_REPLICAS } from "../../stores/contract.ts";
import { adminCommand } from "../admin-command.ts";
import type { Command } from "../command.ts";
import { integer, setting } from "../flags.ts";
import { print, tell } from "../io.ts";
import { MIGRATIONS, migrationSql } from "../sql-migration.ts";
import { printTables, settingsRows } from "../tables.ts";
import type { TargetFlags } from "../target.ts";

const OUTCOMES = { created: "is set up", changed: "has its new settings", unchanged: "was set up already" };

interface Flags extends TargetFlags {
  readonly backfill?: NodeRange | "none";
  readonly printSql?: boolean;
  readonly dialect?: keyof typeof MIGRATIONS;
}

const onStore = adminCommand<Pick<Flags, "backfill">>({
  summary: "Set up a namespace in a store",
  details:
    "Run it once, and not at each deploy: on a store that was emptied while no client ran, nothing would show that the namespace begins again. For a pipeline, put the output of --print-sql in a migration. On a server, a new namespace takes 3 s, in which any client of an earlier one shows itself.\n\nOn a namespace that exists, it changes settings. Those that differ from the stored ones are refused, except --spare, the three of failover, a higher --max-reserve-ms, and a --backfill that adds nodes. Do not lower --spare during a failover, which could lose the change. After lowering --replicas or leaving lossless, never promote a replica that has been detached since before the change.",
  local: true,
  flags: [
    setting("--leasable <first-last>", "the nodes that generators may lease (default: all but backfill's)", (text) =>
      parseRange("--leasable", text),
    ),
    setting(
      "--spare <count>",
      "how many of the top leasable nodes are kept for generators that have no lease, each of which serves a few hundred; or none, or their range (default: one in 128)",
      (text) => (text === "none" ? 0 : /^\d{1,15}$/.test(text) ? Number(text) : parseRange("--spare", text)),
    ),
    setting(
      "--backfill <first-last>",
      "the nodes kept for backfill, or none (default: the top sixteenth, 16 at most; none with --leasable or --floor)",
      (text) => (text === "none" ? text : parseRange("--backfill", text)),
    ),
    new Option(
      "--never-used",
      "vouch that no ID was ever minted in a new namespace, which then does not wait; or on the nodes that --backfill adds, which is needed after a --floor, a fence or a failover",
    ),
    setting(
      "--floor <time-or-id>",
      "mint only above this: the last time or the highest ID of an earlier generator, at most 30 days ahead",
    ),
    setting(
      "--max-reserve-ms <ms>",
      "how far ahead of the clock a lease may reach, up to 86400000 (default: 300000)",
      integer("--max-reserve-ms", 1, MAX_RESERVE_MS),
    ),
    setting(
      "--replicas <count>",
      "count a write only once this many replicas have it, so that a failover loses nothing (default: 0)",
      integer("--replicas", 0, MAX_REPLICAS),
    ),
    setting(
      "--failover <kind>",
      "lossless, to vouch that the server's own failover loses nothing; or takeover, under which clients make up for any loss (default: takeover)",
    ).choices(["takeover", "lossless"]),
    setting(
      "--takeover-margin-ms <ms>",
      "how far the old server's clock may be ahead of the new one's at a failover (default: 2000)",
      integer("--takeover-margin-ms", 0, MAX_TAKEOVER_MARGIN_MS),
    ),
    new Option(
      "--print-sql",
      "connect to nothing, and print a migration that sets up the table and the namespace",
    ).conflicts("storeModule"),
    new Option("--dialect <dialect>", "for --print-sql; mysql is also for MariaDB").choices(Object.keys(MIGRATIONS)),
  ],
  examples: [
    "graupel init --store ./ids",
    "graupel init --store ./ids --namespace orders --layout twitter --leasable 512-1007 --floor 2025-06-01T12:00:00Z",
    "graupel init --print-sql --dialect postgres > migration.sql",
  ],
  async run(options, io, localPath) {
    const { namespace } = options;
    const backfill = backfillOf(options);
    const { outcome, settings } = await init({ ...options, backfill });
    await printTables(io, settingsRows(namespace, settings));
    tell(io, `Namespace "${namespace}" ${OUTCOMES[outcome]}.`);
    if (localPath !== undefined) {
      tell(
        io,
        `No store was named, so it is in ${localPath}. Its IDs are unique on this host only: for a fleet, pass --store.`,
      );
    }
    if (backfill && showRange(settings.backfill) !== showRange(backfill)) {
      tell(
        io,
        "No node was added for backfill: the store cannot know if they were used. If none was, add --never-used.",
      );
    }
    if (settings.floor !== null && Date.parse(settings.floor) > systemRuntime.wallMs()) {
      const { floor, spareFloor } = settings;
      const sooner = spareFloor === floor ? "" : ` Generators get IDs without a lease from ${spareFloor}.`;
      tell(io, `No node can be leased until ${floor}.${sooner}`);
    }
  },
});

export const command: Command<Flags> = {
  ...onStore,
  async run(flags, io, operands) {
    const { printSql, dialect, store, namespace = "default", layout } = flags;
    if (!printSql && dialect === undefined) return (await onStore.run(flags as never, io, operands)) ?? 0;
    if (!printSql || dialect === undefined) {
      throw new GraupelError("INVALID_ARGUMENT", "--print-sql and --dialect go together.");
    }
    checkName("--namespace", namespace);
    const request = { ...flags, namespace, shape: layout && resolveLayout(layout), backfill: backfillOf(flags) };
    await print(io, migrationSql(dialect, request, store as string | undefined, systemRuntime.wallMs()));
    return 0;
  },
};

function backfillOf({ backfill }: Pick<Flags, "backfill">): NodeRange | null | undefined {
  return backfill === "none" ? null : backfill;
}

function parseRange(flag: string, text: string): NodeRange {
  const [, first, last = first] = /^(\d{1,15})(?:-(\d{1,15}))?$/.exec(text) ?? [];
  if (Number(first) <= Number(last)) return { first: Number(first), last: Number(last) };
  throw invalid(flag, text, "a node, or a range from low to high such as 0-511");
}
