import type { Finding } from "./contract.ts";

/** Tells which ways of going back the store shows to a new client, and which it does not. */
export function restoreFinding(shown: string | undefined, unseen: string): Finding {
  const start = shown === undefined ? "There is" : `graupel sees ${shown}. There is`;
  const message = `${start} no sign of ${unseen}: only a running client can tell, so run \`graupel fence\` after that.`;
  return { level: "ok", subject: "restore", message };
}

/** For a server whose term cannot be read. */
export const NO_RESTORE_SHOWS: Finding = restoreFinding(undefined, "any restore, since the server shows no term");
