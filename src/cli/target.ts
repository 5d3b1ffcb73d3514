// Which store and namespace a command works on.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import type { Option } from "commander";
import { GraupelError } from "../core/errors.ts";
import type { Layout } from "../layout/layout.ts";
import { layouts } from "../layout/presets.ts";
import type { Store } from "../stores/contract.ts";
import { layoutFlag, namespaceFlag, storeFlags } from "./flags.ts";

export interface TargetFlags {
  readonly store?: string | Store;
  readonly namespace?: string;
  readonly layout?: Layout | undefined;
}

interface NamespaceTarget extends TargetFlags {
  readonly store: string | Store;
  readonly namespace: string;
}

export const targetFlags = (storeNote?: string): Option[] => [...storeFlags(storeNote), namespaceFlag(), layoutFlag()];

export const LOCAL_STORE_NOTE = "default: a directory in your state folder, which makes IDs unique on this host only";

/** For commands whose work is pointless or unsafe on a store that other hosts do not share. */
export function namedTarget({ store, namespace = "default", layout }: TargetFlags): NamespaceTarget {
  if (store !== undefined) return { store, namespace, layout };
  const hint = existsSync(localStore()) ? ` The one that "graupel next" uses without either is ${localStore()}.` : "";
  throw new GraupelError(
    "INVALID_ARGUMENT",
    `This command needs --store, or GRAUPEL_STORE: a store's URL or path. For a store that has neither, give --store-module.${hint}`,
  );
}

/** Falls back to the user's own file store, where each layout has a namespace to itself. */
export function targetOrLocal(flags: TargetFlags): NamespaceTarget {
  if (flags.store !== undefined) return namedTarget(flags);
  const { layout, namespace = nameOf(layout ?? layouts.default) } = flags;
  return { store: localStore(), namespace, layout };
}

function localStore(): string {
  const chosen = process.env.XDG_STATE_HOME || process.env.LOCALAPPDATA;
  return join(chosen && isAbsolute(chosen) ? chosen : join(homedir(), ".local", "state"), "graupel");
}

function nameOf(layout: Layout): string {
  const facts = JSON.stringify(layout);
  const [preset] = Object.entries(layouts).find(([, known]) => JSON.stringify(known) === facts) ?? [];
  return preset ?? ["custom", Date.parse(layout.epoch), layout.tickMs, ...Object.values(layout.fields)].join("-");
}
