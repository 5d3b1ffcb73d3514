// What every network adapter shares: checks, deadlines, durability, errors and the closed state.
import { checkInteger, checkSignal, invalid } from "../../core/check.ts";
import { GraupelError } from "../../core/errors.ts";
import { systemRuntime } from "../../core/runtime.ts";
import { showDuration } from "../../core/show.ts";
import { type CallOptions, withDeadline } from "../../core/wait.ts";
import {
  checkKey,
  checkPrefix,
  checkValue,
  type Finding,
  MAX_REPLICAS,
  type Store,
  type StoreEntry,
  type SwapConditions,
  type SwapOptions,
  type Term,
} from "../contract.ts";
import { BUSY_RETRY_MS, type ErrorRule, explain } from "./errors.ts";
import { Pool, type PoolOptions, unpooled } from "./pool.ts";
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

export type { SwapConditions };

/** An adapter's whole job. It takes its arguments on trust, and throws what its driver throws. */
export interface Connection {
  /** The driver's object, where one connection is borrowed many times. */
  readonly identity?: object;
  get(key: string): Promise<string | undefined>;
  list(prefix: string): Promise<StoreEntry[]>;
  swap(key: string, expected: string | undefined, next: string, conditions: SwapConditions): Promise<boolean>;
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
  /** Set if its connections have `term`. They have `checkReplicas` too, unless `hasQuorum` is set. */
  readonly hasTerms?: true;
  /** Set if each write waits for a majority of the members, so that there are no other replicas to wait for. */
  readonly hasQuorum?: true;
  /** The message of a call that had no answer for this long, if the server may not be the cause. */
  explainSilence?(time: string): string | undefined;
  onClose?(): void;
}

export interface Adapter extends AnyAdapter, PoolOptions<Connection> {}

/**
 * An adapter whose driver minds its own connections. Its calls share nothing that is still under way, because an edge
 * runtime drops a request's I/O and timers when the request ends, and whoever waited for them would wait for good.
 */
export interface UnpooledAdapter extends AnyAdapter {
  readonly connection: Connection;
}

/** What a store's calls need of its settings. A store that has no URL can make these without `resolveSettings`. */
export type CallSettings = Pick<StoreSettings, "title" | "timeoutMs" | "allowDataLoss"> &
  Partial<Pick<StoreSettings, "url">>;

export const REPLICA: Finding = {
  level: "danger",
  subject: "role",
  message: "This server is a replica, or read-only.",
  remedy: "Connect to the primary.",
};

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
  const pooled = "dial" in adapter;
  const pool = pooled ? new Pool(adapter, timeoutMs, timedOut) : unpooled(adapter.connection);
  const surveys = new WeakMap<object, { readonly untilMs: number; readonly findings: Promise<SurveyFinding[]> }>();

  function inTime<T>(options: CallOptions | undefined, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return withDeadline(systemRuntime, { timeoutMs, timedOut, signal: checkSignal(options?.signal) }, work);
  }

  async function attempt<T>(signal: AbortSignal, work: (connection: Connection) => Promise<T>): Promise<T> {
    try {
      const answer = await pool.use(signal, (connection, lifetime) =>
        work(connection).catch((thrown) => {
          const error = explain(thrown, adapter.errorRules, settings);
          // After a failover the same name can lead to another server, but only a new connection goes there.
          if (error.code === "STORE_UNAVAILABLE") lifetime.end(error);
          throw error;
        }),
      );
      answeredAtMs = systemRuntime.monotonicMs();
      return answer;
    } catch (error) {
      throw explain(error, adapter.errorRules, settings);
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
    if (findings.includes(REPLICA)) throw new GraupelError("STORE_UNAVAILABLE", describe([REPLICA]));
    const dangers = allowDataLoss ? [] : findings.filter(({ level }) => level === "danger");
    if (dangers.some(({ changesTerm }) => !changesTerm)) surveys.delete(identity);
    return dangers;
  }

  function describe(findings: Finding[]): string {
    return `${title}: ${findings.map(({ message, remedy }) => `${message} ${remedy}`).join(" ")}`;
  }

  /** Tries twice, since a connection that died while idle shows it only when used. */
  function read<T>(options: CallOptions | undefined, work: (connection: Connection) => Promise<T>): Promise<T> {
    const checked = (connection: Connection) => dangersOf(connection).then(() => work(connection));
    return inTime(options, (signal) =>
      attempt(signal, checked).catch((error: GraupelError) => {
        if (error.code !== "STORE_UNAVAILABLE") throw error;
        return attempt(signal, checked);
      }),
    );
  }

  const listAlone = (prefix: string) => read(undefined, (connection) => connection.list(prefix));
  const list = pooled ? inBatches(listAlone) : listAlone;

  const terms: Pick<Store, "term"> = {
    term: async (previous, options) =>
      read(options, async (connection) => {
        const term = await connection.term?.(previous);
        return term && { ...term, volatile: (await dangersOf(connection)).some(({ changesTerm }) => changesTerm) };
      }),
  };
  const replicas: Pick<Store, "checkReplicas"> = {
    checkReplicas: async (count, options) => {
      checkInteger("replicas", count, 1, MAX_REPLICAS);
      return read(options, async (connection) => connection.checkReplicas?.(count));
    },
  };

  return {
    ...(adapter.hasTerms && terms),
    ...(adapter.hasTerms && !adapter.hasQuorum && replicas),
    timeoutMs,
    async get(key, options) {
      checkKey(key);
      return read(options, (connection) => connection.get(key));
    },
    async list(prefix, options) {
      checkPrefix(prefix);
      return [...(await inTime(options, () => list(prefix)))];
    },
    async swap(key, expected, next, options) {
      checkKey(key);
      checkValue(next);
      if (expected !== undefined) checkValue(expected);
      const conditions = checkConditions(options);
      return inTime(options, (signal) =>
        attempt(signal, async (connection) => {
          const dangers = (await dangersOf(connection)).filter(({ changesTerm }) => !(changesTerm && conditions.guard));
          signal.throwIfAborted();
          if (dangers.length === 0) return connection.swap(key, expected, next, conditions);
          surveys.delete(connection.identity ?? connection);
          const override =
            "Or accept that IDs can repeat after a crash, with allowDataLoss=true in the URL or options.";
          throw new GraupelError("STORE_NOT_DURABLE", `${describe(dangers)} ${override}`);
        }),
      );
    },
    now: async (options) => read(options, (connection) => connection.now()),
    roots: async (options) => read(options, (connection) => connection.roots()),
    diagnose: async (options) =>
      inTime(options, (signal) =>
        attempt(signal, async (connection) => [
          ...((await connection.survey?.()) ?? []).map(({ changesTerm, ...finding }) =>
            changesTerm ? { ...finding, level: "warn" as const } : finding,
          ),
          ...((await connection.advise?.()) ?? []),
        ]),
      ),
    async close() {
      pool.close();
      adapter.onClose?.();
    },
  };
}

/** A term comes from a record in the store, so an adapter may write it into a statement only once it is checked. */
function checkConditions({ guard, replicas }: SwapOptions = {}): SwapConditions {
  if (replicas !== undefined) checkInteger("replicas", replicas, 1, MAX_REPLICAS);
  if (guard !== undefined && !/^[\w.:/-]{1,200}$/.test(guard.term)) throw invalid("A term", guard.term, "a Term's id");
  for (const part of [guard?.identity, guard?.start]) {
    if (part !== undefined && !/^[\w.:/-]{0,200}$/.test(part))
      throw invalid("An identity or a start", part, "a Term's");
  }
  if (guard?.entry !== undefined) {
    checkKey(guard.entry.key);
    checkValue(guard.entry.value);
  }
  return { guard, replicas };
}

/**
 * Keeps one request in flight for each prefix. Callers who come meanwhile share the next one, so none gets an answer
 * that is older than its call.
 */
function inBatches<T>(request: (prefix: string) => Promise<T>): (prefix: string) => Promise<T> {
  const inFlight = new Map<string, Promise<T>>();
  const queued = new Map<string, Promise<T>>();

  function send(prefix: string): Promise<T> {
    const answer = inFlight.get(prefix) ?? request(prefix).finally(() => inFlight.delete(prefix));
    queued.delete(prefix);
    inFlight.set(prefix, answer);
    return answer;
  }

  return (prefix) => {
    const sendNext = () => send(prefix);
    const next = queued.get(prefix) ?? inFlight.get(prefix)?.then(sendNext, sendNext);
    if (next) queued.set(prefix, next);
    return next ?? send(prefix);
  };
}
