import { checkKey, checkPrefix, checkValue, type Store, type SyncStore, storeClosed } from "./contract.ts";
import { wrapStore } from "./wrapper.ts";

/** Makes a whole `Store` of synchronous calls, which may then take their arguments on trust. */
export function embeddedStore(backend: SyncStore): Store {
  let closed = false;

  function open(): SyncStore {
    if (closed) throw storeClosed();
    return backend;
  }

  const sync: SyncStore = {
    get: (key) => open().get(checkKey(key)),
    list: (prefix) => open().list(checkPrefix(prefix)),
    swap: (key, expected, next) => open().swap(checkKey(key), expected, checkValue(next)),
    ...(backend.term && { term: (previous) => open().term?.(previous) }),
    ...(backend.roots && { roots: () => open().roots?.() ?? [] }),
  };
  const close = () => {
    closed = true;
  };
  return { ...wrapStore({ ...sync, close }), sync };
}
