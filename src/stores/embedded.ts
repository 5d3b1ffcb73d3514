import { aborted, type CallOptions } from "../core/wait.ts";
import { checkKey, checkPrefix, checkValue, type Store, type SyncStore, storeClosed } from "./contract.ts";

/** Makes a whole `Store` of synchronous calls, which may then take their arguments on trust. */
export function embeddedStore(backend: SyncStore): Store {
  let closed = false;

  function open(): SyncStore {
    if (closed) throw storeClosed();
    return backend;
  }

  async function unlessAborted<T>(options: CallOptions | undefined, call: () => T): Promise<T> {
    if (options?.signal?.aborted) throw aborted(options.signal);
    return call();
  }

  const sync: SyncStore = {
    get: (key) => open().get(checkKey(key)),
    list: (prefix) => open().list(checkPrefix(prefix)),
    swap: (key, expected, next) => open().swap(checkKey(key), expected, checkValue(next)),
    ...(backend.term && { term: (previous) => open().term?.(previous) }),
    ...(backend.roots && { roots: () => open().roots?.() ?? [] }),
  };
  const { term, roots } = sync;

  return {
    sync,
    get: (key, options) => unlessAborted(options, () => sync.get(key)),
    list: (prefix, options) => unlessAborted(options, () => sync.list(prefix)),
    swap: (key, expected, next, options) => unlessAborted(options, () => sync.swap(key, expected, next)),
    ...(term && { term: (previous, options) => unlessAborted(options, () => term(previous)) }),
    ...(roots && { roots: (options) => unlessAborted(options, roots) }),
    async close() {
      closed = true;
    },
  };
}
