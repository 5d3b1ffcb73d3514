// What generators, sequences and backfills all take to say where their records are.
import type { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import type { Store } from "../stores/contract.ts";
import type { OpenStore } from "../stores/use.ts";

/** Which namespace of which store to open, and how. */
export interface NamespaceOptions {
  /** A URL or a path, which is then closed for you; or a `Store`, which stays yours. `undefined` is refused. */
  readonly store: Store | string | undefined;
  /** Values are unique within one namespace of one store. Default: `"default"`. */
  readonly namespace?: string | undefined;
  /**
   * Sets up the namespace if it is absent. Default: only on a memory store. Leave it off in production, where an
   * absent namespace means a store that was flushed or mistyped, or that each container has to itself.
   */
  readonly create?: boolean | undefined;
  /**
   * Beside `create`, for tests: vouches that no client has used this namespace before. Without it, a new namespace on a
   * server grants nothing for 3 s, in case the server has just lost one of the same name.
   */
  readonly neverUsed?: boolean | undefined;
  /**
   * The deadline of the opening, and of each async call: 0 to 86,400,000. Until then, what is retryable is tried again.
   * With 0 there is one try, in which each store call has 1 s. Default: 60,000.
   */
  readonly timeoutMs?: number | undefined;
  /**
   * Waits for up to `timeoutMs` for a store that cannot be reached. Default: `false`, so that a wrong URL is said at
   * once. Turn it on where a deploy must outlast a blip of the store.
   */
  readonly waitForStore?: boolean | undefined;
  /** Aborts the opening. It has no effect on what is open. */
  readonly signal?: AbortSignal | undefined;
}

export const NAMESPACE_OPTIONS: readonly (keyof NamespaceOptions)[] = [
  "store",
  "namespace",
  "create",
  "neverUsed",
  "timeoutMs",
  "waitForStore",
  "signal",
];

/** What differs between Node, a browser and the simulator. */
export interface Platform {
  readonly runtime: Runtime;
  readonly openStore: OpenStore;
  /** The file or memory store that a URL names, if it names one. */
  readonly openEmbeddedStore?: (url: string) => Store | undefined;
  /** How long an async call waits, where that is not `timeoutMs`, as it is for the opening. */
  readonly callTimeoutMs?: number;
  /** Whether an opening that was given no `timeoutMs` outlasts a bar, however long that is. */
  readonly outlastsBars?: boolean;
  /** Told of each failure that an opening goes on to wait out. */
  readonly onRetry?: (error: GraupelError) => void;
}
