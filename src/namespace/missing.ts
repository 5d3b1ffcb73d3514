// Why a store does not have the namespace that a client needs, and the command that mends it.
import { GraupelError } from "../core/errors.ts";
import { resolveLayout } from "../layout/presets.ts";
import type { Shape } from "../layout/shape.ts";
import { spellLayout } from "../layout/spelling.ts";
import { getAll, roots, type Steps } from "../records/steps.ts";
import { metaKey } from "./meta.ts";

const MAX_NAMES_SHOWN = 16;

/** The error for a client that asked for a namespace, with `shape` if it insists on one, and found none. */
export function* notInitialized(namespace: string, shape: Shape | undefined): Steps<GraupelError> {
  const candidates = (yield* roots()).sort();
  const shown = candidates.slice(0, MAX_NAMES_SHOWN);
  const metas = yield* getAll(shown.map(metaKey));
  const names = shown.filter((_, index) => metas[index] !== undefined).map((name) => `"${name}"`);
  const more = candidates.length > shown.length ? " and more" : "";
  const others = names.length === 0 ? ", nor any other" : `; it has ${names.join(", ")}${more}`;
  return new GraupelError(
    "NOT_INITIALIZED",
    `This store has no namespace "${namespace}"${others}. If the namespace is new, run ${showInit(namespace, shape)} once, with the same --store, and let every client share that store. If it has been used before, the store is the wrong one or has lost its data: see docs/restoring.md first.`,
  );
}

/** The error for a client that has had the namespace open. */
export function vanished(namespace: string, shape: Shape): GraupelError {
  return new GraupelError(
    "NOT_INITIALIZED",
    `The store has lost namespace "${namespace}". Restore it from a backup, or run ${showInit(namespace, shape)} with the same --store and the settings that it had. Leave this client running: it then makes up for what the store has forgotten.`,
  );
}

export function copied(namespace: string): GraupelError {
  return new GraupelError(
    "STORE_FORGOT",
    `This store's directory is not the one in which "${namespace}" was set up: it is a copy, as in a container image, or was restored. Each copy would give the same IDs, so share one directory or use a network store. If this one replaces the original, run "graupel fence --namespace ${namespace}" with the same --store.`,
  );
}

export function showInit(namespace: string, shape: Shape | undefined): string {
  const [usual, asked] = [resolveLayout("default"), shape].map((it) => it && spellLayout(it.definition));
  return `"graupel init --namespace ${namespace}${asked === undefined || asked === usual ? "" : ` --layout ${asked}`}"`;
}
