// A Redis server's term, and whether it continues an earlier one.
//
// `run_id` changes on each start, and `master_replid` on each promotion. Together they are what a swap checks. But
// `master_replid` also changes when a first replica attaches, and nothing in INFO ties a run to the one before. So
// guarded swaps on a server that syncs each write leave a *sync mark* in its data, and keep it from its replicas.
// A run that finds the mark has loaded the very file that those swaps were synced to.
import type { Term } from "../contract.ts";
import type { Info } from "./info.ts";
import { KEEP_MARK, NAME_LENGTH } from "./scripts.ts";

/** Whether each write is on disk before it is acknowledged. */
export type Syncing = "yes" | "no" | "unknown";

/** The parts of a term's id, in their order. */
interface TermParts {
  readonly run: string;
  readonly stream: string;
  /** A count that grows whenever the server acts as a replica. */
  readonly replicaActivity: string;
  /** The `stream` of the first in an unbroken line of terms on a server that syncs. */
  readonly origin: string;
}

export interface ServerTerm {
  /** Whether the sync mark is this server's own, and no write has been lost since it was made. */
  readonly hasOwnMark: boolean;
  /** The term's `start`. A disk snapshot brings the sync mark back too, and shows only by this. */
  readonly run: string;
  follow(previous: string | undefined, syncing: Syncing): Pick<Term, "id" | "continues" | "promoted">;
  /** What swaps are to leave as the sync mark. */
  nextMark(syncing: Syncing): string;
}

const ROLE_COMMANDS = ["replicaof", "slaveof", "failover", "cluster|failover", "cluster|replicate"];

/** `undefined` if the server does not show its term. */
export function readTerm(info: Info, mark: string): ServerTerm | undefined {
  const [run, stream] = [info.run_id, info.master_replid].map((name) => /^[\da-f]+/i.exec(name ?? "")?.[0]);
  if (!run || !stream) return undefined;
  const present = {
    run: run.slice(0, NAME_LENGTH),
    stream: stream.slice(0, NAME_LENGTH),
    replicaActivity: `${replicaActivityOf(info)}`,
  };
  // The server forgets a promotion when it frees or makes its backlog, and its counts on CONFIG RESETSTAT.
  const notPromotedSince = (activity: string) =>
    info.second_repl_offset === "-1" && present.replicaActivity === activity;
  const isPresent = (term: TermParts) => term.run === present.run && term.stream === present.stream;
  const continuesInRun = (term: TermParts) =>
    isPresent(term) || (term.run === present.run && notPromotedSince(term.replicaActivity));

  // A replica has the mark from a full resynchronization until the next swap, and then only its place tells it apart.
  const place = ` ${info.tcp_port} ${info.config_file}`;
  const marked = mark.endsWith(place) ? parseId(mark.slice(0, -place.length)) : undefined;
  const hasOwnMark = !!marked && (marked.run === present.run ? continuesInRun(marked) : notPromotedSince("0"));
  // A restart from a snapshot shows a second stream too, but has not been a replica.
  const promoted = info.second_repl_offset !== "-1" && present.replicaActivity !== "0";
  const origin = hasOwnMark ? marked.origin : present.stream;
  const id = [present.run, present.stream, present.replicaActivity, origin].join(".");

  return {
    hasOwnMark,
    run: present.run,
    follow(previous = "", syncing) {
      const term = parseId(previous);
      if (!term) return { id, continues: false, promoted };
      // Clients that looked at different moments must not keep replacing each other's id for one term.
      if (isPresent(term)) return { id: previous, continues: true };
      return {
        id,
        promoted,
        continues: continuesInRun(term) || (syncing === "yes" && hasOwnMark && term.origin === origin),
      };
    },
    nextMark: (syncing) => ({ yes: id + place, no: "", unknown: KEEP_MARK })[syncing],
  };
}

function parseId(id: string): TermParts | undefined {
  const [, run, stream = "", replicaActivity = "", origin = ""] = /^(\w+)\.(\w+)\.(\d+)\.(\w+)$/.exec(id) ?? [];
  return run ? { run, stream, replicaActivity, origin } : undefined;
}

function replicaActivityOf(info: Info): number {
  const calls = ROLE_COMMANDS.map((command) => /^calls=(\d+)/.exec(info[`cmdstat_${command}`] ?? "")?.[1]);
  return [...calls, info.total_net_repl_input_bytes].reduce((sum, count) => sum + (Number(count) || 0), 0);
}
