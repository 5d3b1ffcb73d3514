// What every network adapter shares: its connections, the server's durability, and what the driver's errors mean.
import { invalid } from "../../core/check.ts";
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { showDuration } from "../../core/show.ts";
import type { CallOptions } from "../../core/wait.ts";
import {
  checkKey,
  checkValue,
  type Finding,
  type Store,
  type StoreEntry,
  type SwapConditions,
  type SwapGuard,
  type Term,
} from "../contract.ts";
import { REPLICA } from "../findings.ts";
import { ADD_USER } from "../use.ts";
import { type Backend, type Cancellable, wrapStore } from "../wrapper.ts";
import { BUSY_RETRY_MS, CHECK_REPLICAS, type ErrorRule, explain, onReplica, showReplicas } from "./errors.ts";
import type { ConnectionLifetime } from "./lifetime.ts";
import { ConnectionPool, type PoolOptions } from "./pool.ts";
import type { StoreSettings } from "./settings.ts";

/** A store on a server. It connects on its first call, and again whenever it must. */
export interface NetworkStore extends Store {
  now(options?: CallOptions): Promise<number>;
  diagnose(options?: CallOptions): Promise<Finding[]>;
}

export interface SurveyFinding extends Finding {
  /**
   * Marks a danger that loses writes only in a way that changes the term, such as a restart. It refuses no guarded
   * swap, and `diagnose` shows it as a warning.
   */
  readonly changesTerm?: true;
}

/** An adapter's whole job. It takes its arguments on trust, and throws what its driver throws. */
export interface Connection {
  /** The driver's object, where one connection is borrowed many times. */
  readonly identity?: object;
  get(key: string): Promise<string | undefined>;
  list(prefix: string): Promise<StoreEntry[]>;
  swap(
    key: string,
    expected: string | undefined,
    next: string,
    options: SwapConditions & Cancellable,
  ): Promise<boolean>;
  now(): Promise<number>;
  roots(): Promise<string[]>;
  term?(previous: string | undefined): Promise<Omit<Term, "volatile"> | undefined>;
  checkReplicas?(count: number): Promise<void>;
  /** Runs before a connection's first call. `REPLICA` refuses every call, and any other danger every swap. */
  survey?(): Promise<SurveyFinding[]>;
  /** More findings, for `diagnose` alone. */
  advise?(): Promise<Finding[]>;
}

interface AnyAdapter {
  readonly errorRules: readonly ErrorRule[];
  /** The message of a call that had no answer for this long, if the server may not be the cause. */
  explainSilence?(time: string): string | undefined;
  onClose?(): void;
}

/** Its connections have `term`. They have `checkReplicas` too, unless `hasQuorum` is set. */
interface Adapter extends AnyAdapter, PoolOptions<Connection> {
  /** Set if each write waits for a majority of the members, so that there are no other replicas to wait for. */
  readonly hasQuorum?: true;
  /** Set if its sockets are all the caller's, so that ending an idle connection would free none. */
  readonly ownsNoSocket?: boolean;
}

/**
 * An adapter whose driver minds its own connections. Its calls share nothing that is still under way, because an edge
 * runtime drops a request's I/O and timers when the request ends, and whoever waited for them would wait for good.
 */
interface UnpooledAdapter extends AnyAdapter {
  readonly connection: Connection;
}

/** What a store's calls need of its settings. A store that has no URL can make these without `resolveSettings`. */
export type CallSettings = Pick<StoreSettings, "title" | "timeoutMs" | "allowDataLoss"> &
  Partial<Pick<StoreSettings, "url">>;

/** Sorts after every character of a key, so that `[prefix, prefix + AFTER_KEYS)` holds the keys with that prefix. */
export const AFTER_KEYS = "~";

/** Settings change on a running server too, and a pooler can change servers behind one connection. */
const SURVEY_LASTS_MS = 60_000;

export function networkStore(settings: CallSettings, adapter: Adapter | UnpooledAdapter): NetworkStore {
  const { title, timeoutMs, allowDataLoss } = settings;
  let answeredAtMs = Number.NEGATIVE_INFINITY;
  const timedOut = () =>
    new GraupelError(
      "STORE_UNAVAILABLE",
      adapter.explainSilence?.(showDuration(timeoutMs)) ??
        `${title} did not answer within ${showDuration(timeoutMs)}. Check that it is up and reachable, or raise timeoutMs.`,
      // If it answered others meanwhile, this call only waited too long for its turn.
      { retryAfterMs: systemRuntime.monotonicMs() - answeredAtMs < timeoutMs ? BUSY_RETRY_MS : undefined },
    );
  const callTimedOut = (given?: SwapConditions) => {
    if (!given?.replicas) return timedOut();
    const also = `A write must reach ${showReplicas(given.replicas)} too. ${CHECK_REPLICAS}`;
    return new GraupelError("STORE_UNAVAILABLE", `${timedOut().message} ${also}`);
  };
  const source = "dial" in adapter ? new ConnectionPool(adapter, timeoutMs, timedOut) : adapter.connection;
  const pooled = source instanceof ConnectionPool;
  const surveys = new WeakMap<object, { readonly untilMs: number; readonly findings: Promise<SurveyFinding[]> }>();

  const explained = (thrown: unknown) => explain(thrown, adapter.errorRules, settings);

  async function attempt<T>(signal: AbortSignal, work: (connection: Connection) => Promise<T>): Promise<T> {
    const onPooled = (connection: Connection, lifetime: ConnectionLifetime) =>
      work(connection).catch((thrown) => {
        const error = explained(thrown);
        // After a failover the same name can lead to another server, but only a new connection goes there.
        if (error.code === "STORE_UNAVAILABLE") lifetime.end(error);
        throw error;
      });
    try {
      const answer = await (pooled ? source.use(signal, onPooled) : work(source));
      answeredAtMs = systemRuntime.monotonicMs();
      return answer;
    } catch (error) {
      throw explained(error);
    }
  }

  /** The server's ways to lose a write. A survey that refuses every swap is not kept, so that a remedy takes effect at once. */
  async function dangersOf(connection: Connection): Promise<SurveyFinding[]> {
    if (!connection.survey) return [];
    const { identity = connection } = connection;
    const nowMs = systemRuntime.monotonicMs();
    let survey = surveys.get(identity);
    if (!survey || survey.untilMs < nowMs) {
      survey = { untilMs: nowMs + SURVEY_LASTS_MS, findings: connection.survey() };
      // An unpooled adapter's calls may share only a survey that has ended.
      if (!pooled) await survey.findings;
      surveys.set(identity, survey);
    }
    const findings = await survey.findings.catch((error) => {
      surveys.delete(identity);
      throw error;
    });
    if (findings.includes(REPLICA)) throw onReplica(title);
    const dangers = allowDataLoss ? [] : findings.filter(({ level }) => level === "danger");
    if (dangers.some(({ changesTerm }) => !changesTerm)) surveys.delete(identity);
    return dangers;
  }

  /** Tries twice, since a connection that died while idle shows it only when used. */
  function read<T>(signal: AbortSignal, work: (connection: Connection) => Promise<T>): Promise<T> {
    const checked = (connection: Connection) => dangersOf(connection).then(() => work(connection));
    return attempt(signal, checked).catch((error: GraupelError) => {
      if (error.code !== "STORE_UNAVAILABLE") throw error;
      return attempt(signal, checked);
    });
  }

  async function readTerm(connection: Connection, previous: string | undefined): Promise<Term | undefined> {
    const term = await connection.term?.(previous);
    return term && { ...term, volatile: (await dangersOf(connection)).some(({ changesTerm }) => changesTerm) };
  }

  const backend: Backend = {
    get: (key, { signal }) => read(signal, (connection) => connection.get(key)),
    list: (prefix, { signal }) => read(signal, (connection) => connection.list(prefix)),
    swap(key, expected, next, { signal, guard, replicas }) {
      if (guard) checkGuard(guard);
      return attempt(signal, async (connection) => {
        const dangers = (await dangersOf(connection)).filter(({ changesTerm }) => !(changesTerm && guard));
        signal.throwIfAborted();
        if (dangers.length === 0) return connection.swap(key, expected, next, { guard, replicas, signal });
        surveys.delete(connection.identity ?? connection);
        const facts = dangers.map(({ message, remedy }) => `${message} ${remedy}`);
        const override = "Or accept that IDs can repeat after a crash, with allowDataLoss=true in the URL or options.";
        throw new GraupelError("STORE_NOT_DURABLE", `${title}: ${facts.join(" ")} ${override}`);
      });
    },
    now: ({ signal }) => read(signal, (connection) => connection.now()),
    roots: ({ signal }) => read(signal, (connection) => connection.roots()),
    diagnose: ({ signal }) => attempt(signal, diagnose),
    close() {
      if (pooled) source.close();
      adapter.onClose?.();
    },
  };
  if (pooled || source.term) {
    backend.term = (previous, { signal }) => read(signal, (connection) => readTerm(connection, previous));
  }
  if ("dial" in adapter ? !adapter.hasQuorum : adapter.connection.checkReplicas) {
    backend.checkReplicas = (count, { signal }) =>
      read(signal, async (connection) => connection.checkReplicas?.(count));
  }
  const capacity = pooled ? source : undefined;
  const store = wrapStore(backend, { timeoutMs, timedOut: callTimedOut, capacity }) as NetworkStore;
  const closesIdle = pooled && "dial" in adapter && !adapter.ownsNoSocket;
  return Object.assign(store, closesIdle && { [ADD_USER]: source.idle.addUser });
}

async function diagnose(connection: Connection): Promise<Finding[]> {
  const surveyed = ((await connection.survey?.()) ?? []).map(({ changesTerm, ...finding }) =>
    changesTerm ? { ...finding, level: "warn" as const } : finding,
  );
  return [...surveyed, ...((await connection.advise?.()) ?? [])];
}

/** A term comes from a record in the store, so an adapter may write it into a statement only once it is checked. */
function checkGuard({ term, identity, start, entry }: SwapGuard): void {
  if (!/^[\w.:/-]{1,200}$/.test(term)) throw invalid("A term", term, "a Term's id");
  for (const part of [identity, start]) {
    if (!/^[\w.:/-]{0,200}$/.test(part ?? "")) throw invalid("An identity or a start", part, "a Term's");
  }
  if (entry === undefined) return;
  checkKey(entry.key);
  checkValue(entry.value);
}
