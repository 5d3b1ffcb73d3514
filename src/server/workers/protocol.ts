// What the primary and its workers say to each other. The primary holds the sockets, the log and the totals, and mints
// nothing. Each worker is a whole server, with its own node, that accepts connections from those sockets.
import type { ErrorJson } from "../../core/errors.ts";
import type { BaseEvent } from "../../core/events.ts";
import type { Protocol, ServerEvent, ServerOptions } from "../api.ts";
import type { ScopeAllowance } from "../new-scopes.ts";

/** Set in a worker's environment. Its arguments are the primary's. */
export const WORKER_VARIABLE = "GRAUPEL_IS_WORKER";

/** The file descriptor under which a worker inherits each socket. The channel has the one before them. */
export const INHERITED_FDS: Readonly<Record<Protocol, number>> = { http: 4, resp: 5 };

/** Read once, by the primary, so that a replacement has the same ones as the workers beside it. */
export type Secrets = Pick<ServerOptions, "tokens" | "tls">;

export interface Assignment {
  readonly secrets: Secrets;
  readonly workers: number;
  /** False while another worker serves: one that cannot mint yet would take connections only to refuse their calls. */
  readonly listensWhileStarting: boolean;
}

/** What a worker may ask of the primary. */
export interface PrimaryCalls {
  assignment(): Assignment;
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
  /** This worker's own metrics. */
  scrape(): Promise<string>;
  stop(how: { readonly drain: boolean }): void;
}

/** A line of the log under `--workers`. One that is about a single worker has its number, which a replacement keeps. */
export type WorkersEvent = (
  | ServerEvent
  | (BaseEvent<"worker-started"> & { readonly pid: number | undefined })
  | (BaseEvent<"worker-exited"> & { readonly pid: number | undefined; readonly error: ErrorJson | undefined })
) & { readonly worker?: number };
