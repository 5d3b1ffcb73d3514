// A store that is open for one command.
import { checkName } from "../core/check.ts";
import { systemRuntime } from "../core/runtime.ts";
import { resolveLayout } from "../layout/presets.ts";
import type { Shape } from "../layout/shape.ts";
import { run } from "../records/run.ts";
import type { Steps } from "../records/steps.ts";
import type { Store } from "../stores/contract.ts";
import { openStore } from "../stores/open.ts";
import { useStore } from "../stores/use.ts";
import type { Io } from "./io.ts";
import type { NamespaceTarget } from "./target.ts";

/** The namespace that a command works on, in a store that is open. */
export interface OpenTarget {
  readonly store: Store;
  readonly namespace: string;
  /** The layout that the flags insist on, if any. */
  readonly shape: Shape | undefined;
  perform<Result>(steps: Steps<Result>): Promise<Result>;
}

export async function withNamespace<Result>(
  target: NamespaceTarget,
  { signal }: Io,
  work: (target: OpenTarget) => Promise<Result>,
): Promise<Result> {
  const namespace = checkName("--namespace", target.namespace);
  const shape = target.layout && resolveLayout(target.layout);
  const { store, release } = await useStore(target.store, openStore);
  try {
    return await work({ store, namespace, shape, perform: (steps) => run(steps, store, systemRuntime, { signal }) });
  } finally {
    await release();
  }
}
