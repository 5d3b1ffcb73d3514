import type { Store } from "./contract.ts";
import { openStore } from "./open.ts";
import { withClose } from "./wrapper.ts";

interface Share {
  readonly store: Promise<Store>;
  users: number;
}

const shares = new Map<string, Share>();

/**
 * `openStore`, for generators, sequences and backfills. Those that name one server by the same URL share its few
 * connections, which close with the last of them: hundreds that each dialled their own would be turned away.
 */
export async function openSharedStore(url: string): Promise<Store> {
  // Each memory store is a new one, and a relative path depends on the working directory.
  if (!/^(?!file:|memory:)[a-z][a-z\d+]+:/i.test(url)) return openStore(url);
  const share = shares.get(url) ?? { store: openStore(url), users: 0 };
  shares.set(url, share);
  share.users++;
  const store = await share.store.catch((error) => {
    shares.delete(url);
    throw error;
  });
  let closed = false;
  return withClose(store, async () => {
    if (closed) return;
    closed = true;
    if (--share.users > 0) return;
    shares.delete(url);
    await store.close();
  });
}
