// Commands that call graupel/admin, on a store that is open for as long as they run.
import type { AdminOptions } from "../admin/index.ts";
import { checkName } from "../core/check.ts";
import { openStore } from "../stores/open.ts";
import { useStore } from "../stores/use.ts";
import type { Command, Exit } from "./command.ts";
import type { Io } from "./io.ts";
import { LOCAL_STORE_NOTE, namedTarget, type TargetFlags, targetFlags, targetOrLocal } from "./target.ts";

type OpenTarget = AdminOptions & { readonly namespace: string };

interface AdminCommand<Flags> extends Omit<Command, "run"> {
  /** Whether it falls back to the user's own file store. `run` then gets that store's path, if it did. */
  readonly local?: boolean;
  run(options: Flags & OpenTarget, io: Io, localPath: string | undefined): Exit;
}

/** Adds --store, --namespace and --layout, and turns them into the options that graupel/admin takes. */
export function adminCommand<Flags>({ local, run, ...command }: AdminCommand<Flags>): Command {
  return {
    ...command,
    flags: [...targetFlags(local ? LOCAL_STORE_NOTE : undefined), ...command.flags],
    run(flags: Flags & TargetFlags, io) {
      const target = local ? targetOrLocal(flags) : namedTarget(flags);
      const localPath = flags.store === undefined ? String(target.store) : undefined;
      return withStore(target, io, async (options) => (await run({ ...flags, ...options }, io, localPath)) ?? 0);
    },
  };
}

export async function withStore<Result>(
  flags: TargetFlags,
  { signal }: Io,
  work: (options: OpenTarget) => Promise<Result>,
): Promise<Result> {
  const target = namedTarget(flags);
  checkName("--namespace", target.namespace);
  const { store, release } = await useStore(target.store, openStore);
  return work({ ...target, store, signal }).finally(release);
}
