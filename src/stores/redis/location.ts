// Which database and which keys hold the store of a user's client.
//
// A store begins where the client's own commands go. One that already lies in the client's *base location* stays in use
// there. That is the database with which the client was created, and for the `redis` package has no `keyPrefix`.
// In place of the hash of values, a location may hold a sorted set of notes that say where the store is.
import { GraupelError } from "../../core/errors.ts";
import type { Finding } from "../contract.ts";
import { ConnectionLifetime } from "../network/lifetime.ts";
import type { StoreSettings } from "../network/settings.ts";
import type { Send } from "./drivers.ts";
import type { KeyOwner, Topology } from "./topology.ts";

interface Location {
  readonly database: number;
  readonly prefix: string;
}

/** A connection to the store's keys, and what `diagnose` is to say of their place. */
export interface Located extends KeyOwner {
  readonly warning?: Finding;
}

const NOTE = /^graupel uses prefix (.*) in database (\d+)$/s;

const show = ({ database, prefix }: Location) => `${prefix}:values in database ${database}`;

export function locator(
  topology: Topology,
  { location: name, title }: StoreSettings,
): (lifetime: ConnectionLifetime) => Promise<Located> {
  const keyPrefix = Buffer.from(topology.keyPrefix ?? "");
  if (!Buffer.from(`${keyPrefix}`).equals(keyPrefix)) {
    throw new GraupelError("INVALID_ARGUMENT", "redisStore takes a client whose keyPrefix is text.");
  }
  const prefix = `${keyPrefix}${name}`;
  const base = { database: topology.database, prefix: topology.hasUnprefixedBase ? name : prefix };
  const note = `graupel uses prefix ${prefix} in database `;
  /** The first answer stands, so that a later SELECT does not move a store that is in use. */
  let selected: number | undefined;

  async function dial(lifetime: ConnectionLifetime, location: Location): Promise<KeyOwner> {
    const owner = await topology.dial(lifetime, location.prefix);
    if (location.database !== topology.database) await owner.send("select", `${location.database}`);
    return owner;
  }

  /** Whether a store is there, or else the database that a note there names for this client's prefix. */
  async function look(parent: ConnectionLifetime, location: Location): Promise<{ isUsed?: true; noted?: number }> {
    const lifetime = new ConnectionLifetime();
    parent.onEnd(lifetime.end);
    const owner = await lifetime.race(dial(lifetime, location));
    try {
      // In a cluster, keys that need a hash tag are another client's.
      if (location === base && owner.prefix !== base.prefix) return {};
      const notes = owner.send("zrangebylex", `${owner.prefix}:values`, `[${note}`, `(${note}~`, "LIMIT", "0", "1");
      const [found] = (await lifetime.race(notes)) as unknown[];
      return found ? { noted: Number(`${found}`.slice(note.length)) } : {};
    } catch (error) {
      if (/WRONGTYPE/.test(`${error}`)) return { isUsed: true };
      // This user cannot have written where it may not read.
      if (/NOPERM|can't access/.test(`${error}`)) return {};
      throw error;
    } finally {
      lifetime.end();
    }
  }

  return async (lifetime) => {
    selected ??= await topology.selected?.();
    const own = { database: selected ?? base.database, prefix };
    const { isUsed, noted = own.database } = show(own) === show(base) ? {} : await look(lifetime, base);
    if (noted !== own.database) {
      throw new GraupelError(
        "STORE_DAMAGED",
        `${title} has a store in database ${noted} for a client like this one, which is in database ${own.database}. Give redisStore a URL, or a client that is created with its database and selects no other.`,
      );
    }
    if (!isUsed) return explainingNotes(await dial(lifetime, own), title);
    if ((await look(lifetime, own)).isUsed) {
      throw new GraupelError(
        "STORE_DAMAGED",
        `${title} has two stores that this client may mean: ${show(own)}, where its commands go, and ${show(base)}. If both served one application, they may have given the same IDs: join them as CHANGELOG.md says. If not, give redisStore the URL of the one that you mean.`,
      );
    }
    const message = `The store is at ${show(base)}, though this client's commands go to ${show(own)}.`;
    const remedy = `Its URL ends with /${base.database}?prefix=${base.prefix}. To move it, see CHANGELOG.md.`;
    return { ...(await dial(lifetime, base)), warning: { level: "warn", subject: "location", message, remedy } };
  };
}

/** A note makes each call fail. This names the place that it points to. */
function explainingNotes(owner: KeyOwner, title: string): KeyOwner {
  const firstNote = () =>
    owner.send("zrangebylex", `${owner.prefix}:values`, "-", "+", "LIMIT", "0", "1").catch(() => "");
  const send: Send = (...args) =>
    owner.send(...args).catch(async (error) => {
      const [, prefix, database] = (/WRONGTYPE/.test(`${error}`) && NOTE.exec(`${await firstNote()}`)) || [];
      if (prefix === undefined) throw error;
      throw new GraupelError(
        "STORE_DAMAGED",
        `${title} keeps this store elsewhere, for a client with a selected database or a keyPrefix, and a second one here would repeat its IDs. To share it, end the URL with /${database}?prefix=${prefix}. For a separate store, choose another prefix.`,
      );
    });
  return { ...owner, send };
}
