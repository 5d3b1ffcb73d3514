// What a server says of itself, in INFO and CONFIG GET.

/** Fields by name. One that is missing is hidden from this user, or unknown to this server. */
export type Info = Partial<Record<string, string>>;

export function parseInfo(reply: unknown): Info {
  const fields = `${reply}`.matchAll(/^([^:\r\n]+):([^\r\n]*)/gm);
  return Object.fromEntries([...fields].map(([, name, value]) => [name, value]));
}

/** Names and values come as a flat list, a map or an object, by driver and protocol. */
export function parsePairs(reply: unknown): Info {
  const items = Array.isArray(reply) ? reply : [...(reply instanceof Map ? reply : Object.entries(reply ?? {}))].flat();
  return Object.fromEntries(items.flatMap((item, n) => (n % 2 ? [] : [[`${item}`, `${items[n + 1]}`]])));
}

/** For `catch`: hosted services deny or rename commands, and the answer is then empty. Other faults go on. */
export function emptyIfDenied(error: Error): "" {
  if (/^(?:NOPERM|ERR)/.test(error.message)) return "";
  throw error;
}
