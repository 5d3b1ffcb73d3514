// A store that is open for one command.
import type { AdminOptions } from "../admin/api.ts";
import { checkName } from "../core/check.ts";
import { openStore } from "../stores/open.ts";
import { useStore } from "../stores/use.ts";
import type { Io } from "./io.ts";
import type { NamespaceTarget } from "./target.ts";

/** Gives `work` the options that every function of graupel/admin takes. */
export async function withStore<Result>(
  target: NamespaceTarget,
  { signal }: Io,
  work: (options: AdminOptions) => Promise<Result>,
): Promise<Result> {
  const namespace = checkName("--namespace", target.namespace);
  const { store, release } = await useStore(target.store, openStore);
  try {
    return await work({ store, namespace, layout: target.layout, signal });
  } finally {
    await release();
  }
}
