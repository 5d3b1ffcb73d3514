import { GraupelError } from "../core/errors.ts";
import type { Store } from "./contract.ts";

export type OpenStore = (url: string) => Promise<Store>;

export interface StoreInUse {
  readonly store: Store;
  /** Ends this use, and closes the store if it was opened here from a URL. Never rejects. */
  readonly release: () => Promise<void>;
}

/** Names a call of the stores that keep connections. It counts a user, and returns how to count it out. */
export const ADD_USER: unique symbol = Symbol("addUser");

interface CountsUsers extends Store {
  readonly [ADD_USER]?: (onDemand: boolean) => () => void;
}

export async function useStore(
  option: Store | string | undefined,
  openStore: OpenStore,
  onDemand = false,
): Promise<StoreInUse> {
  const given = checkStore(option);
  return inUse(typeof given === "string" ? await openStore(given) : given, typeof given === "string", onDemand);
}

export function inUse(store: CountsUsers, openedHere: boolean, onDemand = false): StoreInUse {
  const removeUser = store[ADD_USER]?.(onDemand);
  return {
    store,
    async release() {
      removeUser?.();
      if (openedHere) await store.close().catch(() => {});
    },
  };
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
