// `--prefix`, which `next` and `range` share. Importing this loads every format.
import { GraupelError } from "../core/errors.ts";
import { findMaker, PREFIXED_NAMES } from "../formats/registry.ts";

export const PREFIX_HELP: string = `the prefix of a ${PREFIXED_NAMES}`;

export function checkPrefix(format: string, prefix: string | undefined): void {
  if (prefix === undefined || findMaker(format)?.takesPrefix) return;
  throw new GraupelError("INVALID_ARGUMENT", `--prefix goes with --format ${PREFIXED_NAMES}.`);
}
