// What the surveys of all dialects say alike.
import type { Finding } from "../contract.ts";

export function durability(level: Finding["level"], message: string, remedy?: string): Finding {
  return { level, subject: "durability", message, ...(remedy && { remedy }) };
}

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
  return {
    level: "danger",
    subject: "role",
    message: `${setting} is on, so every write is refused.`,
    remedy: `Turn ${setting} off for this role, or connect to the primary.`,
  };
}

/** Whoever may write the table can set a record back, and so make IDs repeat. */
export function writableBy(roles: string, remedy: string): Finding {
  const message = `The table can be changed by ${roles}, and a record that is set back repeats IDs.`;
  return { level: "danger", subject: "privileges", message, remedy };
}
