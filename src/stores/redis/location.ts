// Which database and which keys hold the store of a user's client.
//
// The store belongs where the client's own commands go. The first release missed a database that was chosen with
// SELECT, and the `keyPrefix` of the `redis` package, and so kept it elsewhere. Records that are there stay in use.
// Before its first write, a store *closes* whichever of the two locations it does not use: it makes the key of that
// hash a sorted set. Only an empty location can be closed, and no release can write to a closed one, so at most one
// of the two ever gives IDs.
import { GraupelError } from "../../core/errors.ts";
import { messageOf } from "../../core/show.ts";
import type { Finding } from "../contract.ts";
import { ConnectionLifetime } from "../network/lifetime.ts";
import type { Connection } from "../network/store.ts";
import type { KeyOwner } from "./cluster.ts";
import type { Send } from "./drivers.ts";

export interface Location {
  readonly database: number;
  readonly prefix: string;
}

export interface Locations {
  /** Where the client's own commands go. */
  readonly intended: Location;
  /** Where the first release kept the store of such a client. */
  readonly released: Location;
}

export interface LocationRoute {
  readonly title: string;
  dial(lifetime: ConnectionLifetime, location: Location): Promise<KeyOwner>;
  connectionTo(owner: KeyOwner): Connection;
}

/** A location, with a connection to it. */
interface Candidate {
  readonly location: Location;
  readonly lifetime: ConnectionLifetime;
  readonly owner: KeyOwner;
  /** One that is out of reach, as when this user may not touch it, cannot have been used by earlier clients either. */
  readonly state: "used" | "unused" | "out of reach";
  /** If it is closed, the locations that are used in its place. */
  readonly closedFor: readonly Location[];
}

const OUT_OF_REACH = { state: "out of reach", closedFor: [] } as const;

/** Each `keyPrefix` leaves one note in a closed location. One that lies past this many is still found by `CLOSE`. */
const MAX_NOTES = 1024;
/** A member of a closed location's sorted set. */
const NOTE = /^graupel uses prefix (.*) in database (\d+)$/s;
const noteStartOf = ({ prefix }: Location) => `graupel uses prefix ${prefix} in database `;
const noteOf = (location: Location) => `${noteStartOf(location)}${location.database}`;

/** Adds a note unless its prefix has one, and answers with the one that stands. It fails on a location in use. */
const CLOSE = `
  local start, note = unpack(ARGV)
  local found = redis.call('ZRANGEBYLEX', KEYS[1], '[' .. start, '(' .. start .. '~', 'LIMIT', 0, 1)[1]
  if not found then redis.call('ZADD', KEYS[1], 0, note) end
  return found or note`;

const show = ({ database, prefix }: Location) => `${prefix}:values in database ${database}`;
const isWrongType = (error: unknown) => /WRONGTYPE/.test(messageOf(error));
const isDenied = (error: unknown) => /^NOPERM|can't access/.test(messageOf(error));

export async function connectToLocation(
  lifetime: ConnectionLifetime,
  locations: Locations,
  route: LocationRoute,
): Promise<Connection> {
  if (noteOf(locations.intended) === noteOf(locations.released)) {
    return route.connectionTo(await route.dial(lifetime, locations.intended));
  }
  const [intended, released] = await Promise.all([
    look(lifetime, locations.intended, route),
    look(lifetime, locations.released, route),
  ]);
  // Keys that needed a hash tag are in a cluster, where the first release could not write to them.
  const wasWritable = released.owner.prefix === released.location.prefix;
  const [chosen, other] = choose(intended, wasWritable ? released : { ...released, ...OUT_OF_REACH }, route.title);
  chosen.lifetime.onEnd(lifetime.end);
  const connection = route.connectionTo(chosen.owner);
  const isClosed = other.closedFor.some((location) => noteOf(location) === noteOf(chosen.location));
  let closing = isClosed || other.state === "out of reach" ? Promise.resolve(other.lifetime.end()) : undefined;
  // Assigned and not spread, since its identity is a getter.
  const { swap, advise } = connection;
  return Object.assign(connection, {
    async swap(...args: Parameters<typeof swap>) {
      closing ??= close(other, chosen.location).catch((error) => {
        // The next connection looks again.
        lifetime.end(error);
        throw error;
      });
      await closing;
      return swap(...args);
    },
    advise: async () => [...(chosen === released ? [keptInPlace(locations)] : []), ...((await advise?.()) ?? [])],
  });
}

async function look(parent: ConnectionLifetime, location: Location, { dial }: LocationRoute): Promise<Candidate> {
  const lifetime = new ConnectionLifetime();
  parent.onEnd(lifetime.end);
  const owner = await lifetime.race(dial(lifetime, location));
  try {
    return { location, lifetime, owner, state: "unused", closedFor: await lifetime.race(readNotes(owner)) };
  } catch (error) {
    if (isDenied(error)) return { location, lifetime, owner, ...OUT_OF_REACH };
    if (isWrongType(error)) return { location, lifetime, owner, state: "used", closedFor: [] };
    throw error;
  }
}

/** The one to use, and then the other. */
function choose(intended: Candidate, released: Candidate, title: string): [Candidate, Candidate] {
  if (released.state !== "used") {
    // A client that moves between databases would have a store in each, by the moment at which it was asked.
    const { database, prefix } = intended.location;
    const rival = released.closedFor.find((other) => other.prefix === prefix && other.database !== database);
    if (!rival) return [intended, released];
    throw new GraupelError(
      "STORE_DAMAGED",
      `${title} has a store in database ${rival.database} for a client like this one, which is in database ${database}. Give redisStore a URL, or a client that is created with its database and selects no other.`,
    );
  }
  if (intended.state !== "used") return [released, intended];
  throw new GraupelError(
    "STORE_DAMAGED",
    `${title} has two stores that this client may mean: ${show(intended.location)}, where its commands go, and ${show(released.location)}, where graupel 0.1 kept the store of such a client. If both served one application, they may have given the same IDs: join them as CHANGELOG.md says. If not, give redisStore the URL of the one that you mean.`,
  );
}

async function close({ lifetime, owner }: Candidate, chosen: Location): Promise<void> {
  try {
    const closed = owner.send("eval", CLOSE, "1", `${owner.prefix}:values`, noteStartOf(chosen), noteOf(chosen));
    if (`${await lifetime.race(closed)}` === noteOf(chosen)) return;
  } catch (error) {
    if (isDenied(error)) return;
    if (!isWrongType(error)) throw error;
  } finally {
    lifetime.end();
  }
  throw new Error("Another client has just begun this store elsewhere");
}

async function readNotes({ send, prefix }: KeyOwner): Promise<Location[]> {
  const notes = (await send("zrangebylex", `${prefix}:values`, "-", "+", "LIMIT", "0", `${MAX_NOTES}`)) as unknown[];
  return notes.flatMap((note) => {
    const [, named, database] = NOTE.exec(`${note}`) ?? [];
    return named === undefined ? [] : [{ database: Number(database), prefix: named }];
  });
}

/** Makes a call on a closed location fail with the name of the one that is in use. */
export function explainingClosure(owner: KeyOwner, title: string): Send {
  return (...args) =>
    owner.send(...args).catch(async (error) => {
      const [used] = isWrongType(error) ? await readNotes(owner).catch(() => []) : [];
      if (!used) throw error;
      throw new GraupelError(
        "STORE_DAMAGED",
        `${title} keeps this store at ${show(used)}, for a client with a selected database or a keyPrefix, and a second one here would repeat its IDs. To share it, end the URL with /${used.database}?prefix=${used.prefix}. For a separate store, choose another prefix.`,
      );
    });
}

function keptInPlace({ intended, released }: Locations): Finding {
  return {
    level: "warn",
    subject: "location",
    message: `The store is at ${show(released)}, where graupel 0.1 put it, though this client's commands go to ${show(intended)}.`,
    remedy: `Its URL ends with /${released.database}?prefix=${released.prefix}. To move it, see CHANGELOG.md.`,
  };
}
