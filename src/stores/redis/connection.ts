// The store's calls, on one connection to the primary.
import { GraupelError } from "../../core/errors.ts";
import type { StoreEntry } from "../contract.ts";
import { NO_RESTORE_SHOWS, restoreFinding } from "../findings.ts";
import type { StoreSettings } from "../network/settings.ts";
import { AFTER_KEYS, type Connection } from "../network/store.ts";
import { scanRoots } from "../roots.ts";
import { checkDurability, type Durability } from "./durability.ts";
import { emptyIfDenied, parseInfo, parsePairs } from "./info.ts";
import type { Located } from "./location.ts";
import { ReplicaWaiter } from "./replicas.ts";
import { FIRST_KEY, KEEP_MARK, LIST, PAGE_SIZE, READ_TERM, SWAP } from "./scripts.ts";
import { readTerm, type ServerTerm } from "./term.ts";

/** What one look at the server showed. */
interface ServerState extends Durability {
  readonly term: ServerTerm | undefined;
  readonly nowMs: number;
}

const RESTORES = restoreFinding(
  "a start from an older file or a disk snapshot, which on a server that syncs each write may show only as a restart",
  "keys that are put back into a running server",
);

export function connectionTo({ send, prefix, warning }: Located, { title, timeoutMs }: StoreSettings): Connection {
  const [values, keys] = [`${prefix}:values`, `${prefix}:keys`];
  const run = (script: string, ...args: string[]) => send("eval", script, "2", values, keys, ...args);
  const waiter = new ReplicaWaiter(send, timeoutMs);
  let state: ServerState | undefined;
  let identity = {};

  async function inspect(): Promise<ServerState> {
    const [before, config, reply] = await Promise.all([
      send("info").catch(emptyIfDenied).then(parseInfo),
      send("config", "get", "*appendfsync*").catch(emptyIfDenied).then(parsePairs),
      run(READ_TERM).catch(emptyIfDenied),
    ]);
    // Until it has read its file back, a server says that it keeps none.
    if (before.loading === "1") throw new Error("It is still loading its data");
    const [facts = "", mark = "", time = []] = (reply || []) as [unknown?, unknown?, unknown[]?];
    const after = parseInfo(facts);
    const term = readTerm(after, `${mark}`);
    // A proxy can change servers between any two commands, and CONFIG cannot be called from a script.
    const settings = !term || before.run_id === after.run_id ? config : {};
    const onlyOutsideScripts = before.redis_version !== undefined && reply !== "" && `${facts}` === "";
    const durability = checkDurability({ ...before, ...after, ...settings }, term, onlyOutsideScripts);
    state = { ...durability, term, nowMs: toMs(time) };
    return state;
  }

  return {
    /** A new one has the store survey the server again. */
    get identity() {
      return identity;
    },
    get: async (key) => (await send("hget", values, key))?.toString(),
    async list(start) {
      const entries: StoreEntry[] = [];
      for (let from = `[${start}`; ; ) {
        const [names, found] = (await run(LIST, from, `(${start}${AFTER_KEYS}`)) as [unknown[], unknown[]];
        for (const [n, name] of names.entries()) {
          if (found[n] !== null) entries.push({ key: `${name}`, value: `${found[n]}` });
        }
        if (names.length < PAGE_SIZE) return entries;
        from = `(${names.at(-1)}`;
      }
    },
    async swap(key, expected, next, { guard, replicas }) {
      // A server that does not sync was accepted for its term, so a swap must not go on without one.
      const needsInfo = replicas ? "replicas" : guard && state?.term ? "term" : "";
      const reply = run(
        SWAP,
        ...[key, next, expected === undefined ? "" : "1", expected ?? ""],
        ...[guard?.term ?? "", guard?.entry?.key ?? "", guard?.entry?.value ?? ""],
        ...[needsInfo, state?.term?.nextMark(state.syncing) ?? KEEP_MARK],
        ...[guard?.start === undefined ? "" : "1", guard?.start ?? ""],
      ) as Promise<unknown[]>;
      const write = reply.then(([won, before]) => (Number(won) === 1 ? parseInfo(before) : undefined));
      return replicas ? waiter.confirm(write, replicas) : (await write) !== undefined;
    },
    async checkReplicas(count) {
      if ((await inspect()).term) return waiter.check(count, title);
      const remedy = "Allow this user INFO, in scripts too, and WAIT.";
      throw new GraupelError("STORE_DENIED", `${title} does not show what its replicas have. ${remedy}`);
    },
    now: async () => toMs((await send("time")) as unknown[]),
    async term(previous) {
      const surveyed = JSON.stringify(state?.findings);
      const { term, syncing, findings, nowMs, replicated } = await inspect();
      if (JSON.stringify(findings) !== surveyed) identity = {};
      return term && { ...term.follow(previous, syncing), nowMs, start: term.run, replicated };
    },
    roots: () => scanRoots(async (from) => ((await run(FIRST_KEY, from)) as unknown[])[0]?.toString()),
    advise: async () => [...(warning ? [warning] : []), (await inspect()).term ? RESTORES : NO_RESTORE_SHOWS],
    survey: async () => (await inspect()).findings,
  };
}

function toMs([seconds, microseconds]: unknown[]): number {
  return Number(seconds) * 1000 + Math.floor(Number(microseconds) / 1000);
}
