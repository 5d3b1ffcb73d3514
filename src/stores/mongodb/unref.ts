// The driver's sockets and timers keep a process alive, and it has no option against that. So this file alone reaches
// into a client, and only into one that the store has made. If the driver renames a field, a process that never closes
// its store stays alive, and nothing else changes.
import type { MongoClient } from "mongodb";

/** The fields that lead from a client to its sockets and timers. In early drivers, some are symbols of these names. */
const FIELDS = new Set([
  ...["topology", "s", "servers", "srvPoller", "_timeout"],
  ...["monitor", "monitorId", "timerId", "rttPinger", "connection"],
  ...["pool", "connections", "checkedOut", "socket", "stream"],
]);

/** By each of these, the driver may have a new socket or timer. */
const EVENTS = [
  "serverHeartbeatStarted",
  "serverHeartbeatSucceeded",
  "serverHeartbeatFailed",
  "connectionReady",
  "connectionCheckedIn",
] as const;

export function keepUnreferenced(client: MongoClient): void {
  for (const event of EVENTS) client.on(event, () => setImmediate(unrefAll, client));
}

function unrefAll(client: MongoClient): void {
  const reached = new Set<unknown>([client]);
  for (const found of reached) {
    const object = Object(found);
    // It would set itself anew ten times a second, to fill a pool whose least size is 0.
    clearTimeout(object.minPoolSizeTimer);
    if (typeof object.unref !== "function") for (const part of partsOf(object)) reached.add(part);
    // On a socket that has closed, each call would add a listener.
    else if (!object.destroyed) object.unref();
  }
}

function partsOf(object: object): Iterable<unknown> {
  if (object instanceof Map) return object.values();
  if (Symbol.iterator in object) return object as Iterable<unknown>;
  return Reflect.ownKeys(object)
    .filter((key) => FIELDS.has(typeof key === "symbol" ? `${key.description}` : key))
    .map((key) => Reflect.get(object, key));
}
