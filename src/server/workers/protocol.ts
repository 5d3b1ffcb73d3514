// What the primary and its children say to each other. The primary holds the sockets, the log and the totals, and mints
// nothing. Each worker is a whole server, with its own node, that accepts connections from those sockets.
import type { ErrorJson } from "../../core/errors.ts";
import type { BaseEvent } from "../../core/events.ts";
import type { ServerEvent, ServerOptions } from "../api.ts";
import type { ScopeAllowance } from "../new-scopes.ts";
import type { Snapshot } from "./totals.ts";

/** Says "worker" or "holder" in the environment of a child, whose arguments are the primary's. */
export const ROLE_VARIABLE = "GRAUPEL_CHILD_ROLE";

/** Read once, by the primary, so that a replacement has the same ones as the workers beside it. All are text. */
export type Secrets = Pick<ServerOptions, "tokens" | "tls" | "key" | "oldKeys">;

/** What a worker may ask of the primary. */
export interface PrimaryCalls {
  /** While another worker serves, one that cannot mint yet would take connections only to refuse their calls. */
  assignment(): { secrets: Secrets; workers: number; listensWhileStarting: boolean };
  log(event: ServerEvent): void;
  /** It has its node and its sequences. */
  started(): void;
  failed(error: ErrorJson): void;
  /** The whole server's `/metrics`. */
  scrape(): Promise<string>;
  mayStartScope: ScopeAllowance;
}

/** What the primary may ask of a worker. */
export interface WorkerCalls {
  metrics(): Promise<Snapshot>;
  /** Asked each second, for the sake of the answer. It says whether the callers of some worker are left waiting. */
  check(someWorkerHangs: boolean): void;
  /** Not by a signal: a terminal or systemd has sent the worker one already, and a second would end it at once. */
  stop(how: { readonly drain: boolean }): void;
}

/** A line of the log under `--workers`. One that is about a single worker has its number, which a replacement keeps. */
export type WorkersEvent = (
  | ServerEvent
  | (BaseEvent<"worker-started"> & { readonly pid: number | undefined })
  | (BaseEvent<"worker-exited"> & { readonly pid: number | undefined; readonly error: ErrorJson | undefined })
) & { readonly worker?: number };
