// What the surveys of all stores say alike.
import type { Finding } from "./contract.ts";

/** Of a store that every write makes fuller. `doctor` knows how fast the fleet writes, and adds the time left. */
export interface FillingFinding extends Finding {
  readonly writesLeft?: number;
}

export function finding(level: Finding["level"], subject: string, message: string, remedy?: string): Finding {
  return { level, subject, message, ...(remedy && { remedy }) };
}

export function durability(level: Finding["level"], message: string, remedy?: string): Finding {
  return finding(level, "durability", message, remedy);
}

export const REPLICA: Finding = finding(
  "danger",
  "role",
  "This server is a replica, or read-only.",
  "Connect to the primary.",
);

/** A server that only speaks another's protocol has other settings, and is not refused for lacking these. */
export const UNSURVEYED: Finding = durability(
  "warn",
  "This server does not show whether it syncs each commit.",
  "See that it never loses a commit that it has acknowledged.",
);

export function asynchronousReplication(remedy: string, message = "Replication is asynchronous."): Finding {
  return { level: "warn", subject: "replication", message, remedy };
}

export function readOnlyByDefault(setting: string): Finding & { readonly remedy: string } {
  const remedy = `Turn ${setting} off for this role, or connect to the primary.`;
  return { level: "danger", subject: "role", message: `${setting} is on, so every write is refused.`, remedy };
}

/** Whoever may write the table can set a record back, and so make IDs repeat. */
export function writableBy(roles: string, remedy: string): Finding {
  const message = `The table can be changed by ${roles}, and a record that is set back repeats IDs.`;
  return { level: "danger", subject: "privileges", message, remedy };
}

/** Tells which ways of going back the store shows to a new client, and which it does not. */
export function restoreFinding(shown: string | undefined, unseen: string): Finding {
  const start = shown === undefined ? "There is" : `graupel sees ${shown}. There is`;
  const message = `${start} no sign of ${unseen}: only a running client can tell, so run \`graupel fence\` after that.`;
  return { level: "ok", subject: "restore", message };
}

/** For a server whose term cannot be read. */
export const NO_RESTORE_SHOWS: Finding = restoreFinding(undefined, "any restore");
