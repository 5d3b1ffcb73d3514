// What stores on a cluster of several members share.
import { systemRuntime } from "../../core/runtime.ts";
import type { Finding } from "../contract.ts";
import { durability } from "../findings.ts";
import { ConnectionLifetime } from "./lifetime.ts";
import type { Host, UrlDialect } from "./url.ts";

export const CLUSTER_URL: Pick<UrlDialect, "maxHosts" | "path"> = {
  maxHosts: 16,
  path: /^(?:[\w-][\w.-]*(?:\/[\w-][\w.-]*)*)?$/,
};

/** How long a member may stay silent before the next is tried beside it. */
const HEAD_START_MS = 250;

/**
 * Connects to whichever member of a cluster serves first, so that one that is dead, frozen or cut off costs no call
 * its deadline. It starts at a random member, which spreads a fleet over them.
 */
export function dialAnyMember<T>(
  lifetime: ConnectionLifetime,
  hosts: readonly Host[],
  dial: (host: Host, lifetime: ConnectionLifetime) => Promise<T>,
): Promise<T> {
  const first = Math.floor(systemRuntime.random() * hosts.length);
  return dialInOrder(lifetime, [...hosts.slice(first), ...hosts.slice(0, first)], dial);
}

/** As `dialAnyMember`, but each member has a head start on those after it. */
export function dialInOrder<Member, T>(
  lifetime: ConnectionLifetime,
  members: readonly Member[],
  dial: (member: Member, lifetime: ConnectionLifetime) => Promise<T>,
): Promise<T> {
  const untried = [...members];
  const attempts = new Set<ConnectionLifetime>();
  let cancel = () => {};
  const endOthers = (error: unknown, winner?: ConnectionLifetime) => {
    untried.length = 0;
    cancel();
    for (const attempt of attempts) if (attempt !== winner) attempt.end(error);
  };
  lifetime.onEnd(endOthers);

  return new Promise((resolve, reject) => {
    function tryNext(): void {
      const member = untried.shift();
      if (!member) return;
      const own = new ConnectionLifetime();
      attempts.add(own);
      cancel();
      cancel = systemRuntime.setTimer(HEAD_START_MS, tryNext, true);
      own.race(dial(member, own)).then(
        (connection) => {
          endOthers(undefined, own);
          own.onEnd(lifetime.end);
          resolve(connection);
        },
        (error) => {
          own.end(error);
          attempts.delete(own);
          tryNext();
          if (attempts.size === 0) reject(error);
        },
      );
    }
    tryNext();
  });
}

/** `unsafe` is the server's one way to skip the sync. */
export function checkClusterSize(voters: number | undefined, unsafe: string): Finding {
  const synced = `Writes are synced before they are acknowledged, unless the server runs with ${unsafe}, which no client can see.`;
  if (voters === undefined || voters >= 3) return durability("ok", synced);
  const size = voters === 1 ? "one member" : "two members";
  return durability("warn", `${synced} With ${size}, losing one stops the store.`, "Run three members.");
}
