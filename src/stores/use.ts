import { GraupelError } from "../core/errors.ts";
import type { Store } from "./contract.ts";

export type OpenStore = (url: string) => Promise<Store>;

export interface StoreInUse {
  readonly store: Store;
  /** Closes the store if it was opened here from a URL. Never rejects. */
  readonly release: () => Promise<void>;
}

export async function useStore(option: Store | string | undefined, openStore: OpenStore): Promise<StoreInUse> {
  const given = checkStore(option);
  return typeof given === "string" ? inUse(await openStore(given), true) : inUse(given, false);
}

export function inUse(store: Store, openedHere: boolean): StoreInUse {
  return { store, release: async () => (openedHere ? store.close().catch(() => {}) : undefined) };
}

/** Checks a `store` option. There is no default: a silent one is how two hosts come to share a node. */
export function checkStore(option: Store | string | undefined): Store | string {
  if (typeof option === "string" && option !== "") return option;
  if (
    option &&
    typeof option.get === "function" &&
    typeof option.list === "function" &&
    typeof option.swap === "function"
  ) {
    return option;
  }
  const hint = !option
    ? "It is empty or undefined: is its environment variable set?"
    : "A pool or a client needs its adapter, such as postgresStore(pool), or sqlStore({ dialect, query }) for any SQL driver or ORM. A promise needs awaiting.";
  throw new GraupelError("INVALID_ARGUMENT", `store must be a URL, a path or a Store. ${hint}`);
}
