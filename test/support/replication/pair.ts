// Two SQL servers that take turns as the primary and its replica. What differs by product is in a `PairRecipe`.
import { setTimeout as sleep } from "node:timers/promises";
import type { ReplicatedStore } from "../replication.ts";
import { freePort } from "../servers/ports.ts";
import { openSandbox, type Process, type Sandbox } from "../servers/processes.ts";
import type { MemberConfig, Recipe, Row } from "../servers/recipe.ts";
import type { Faults } from "../servers.ts";
import { openVirtualAddress } from "./address.ts";

/** One server of a pair. It keeps its port through every change of role. */
export interface PairMember extends Faults {
  readonly config: MemberConfig;
  /** Leads straight to this server, as the application's role. */
  readonly url: string;
  /** The same, as the superuser. */
  readonly adminUrl: string;
  /** Runs statements as the superuser, and resolves to the rows of the last. */
  query(sql: string): Promise<Row[]>;
}

/** Its `url` is that of a role with no rights over the server. With no failover before it, `rejoin` only mends the link. */
export interface SqlPair extends ReplicatedStore {
  primary(): PairMember;
  /** From a failover until `rejoin`, the old primary. */
  replica(): PairMember;
}

export interface Roles {
  readonly primary: PairMember;
  readonly replica: PairMember;
  /** Where the replica reaches the primary. */
  readonly linkPort: number;
  readonly sandbox: Sandbox;
}

export interface PairRecipe {
  readonly server: Recipe;
  args(config: MemberConfig): string[];
  query(config: MemberConfig, sql: string): Promise<Row[]>;
  /** Installs what both members need, starts the primary, and makes the role `app`. */
  setUp(roles: Roles): Promise<void>;
  /** Starts the replica, which is down, as a copy of the primary. */
  rebuild(roles: Roles): Promise<void>;
  /** Resolves once the replica is connected, and the primary counts it. */
  connect(roles: Roles): Promise<void>;
  caughtUp(roles: Roles): Promise<void>;
  /** Applies all that the replica has received, and then makes it take writes. */
  promote(replica: PairMember): Promise<void>;
}

const MAX_WAIT_MS = 60_000;

export async function startPair(recipe: PairRecipe): Promise<SqlPair> {
  const sandbox = openSandbox(recipe.server.user, recipe.server.stopSignal);
  const [front, link] = [await openVirtualAddress(), await openVirtualAddress()];
  let [primary, replica] = [await memberOf(recipe, sandbox, 0), await memberOf(recipe, sandbox, 1)];
  let follows = false;
  const roles = (): Roles => ({ primary, replica, linkPort: link.port, sandbox });

  const pair: SqlPair = {
    url: urlOf(recipe.server, "app", front.port),
    primary: () => primary,
    replica: () => replica,
    caughtUp: () => recipe.caughtUp(roles()),
    cutReplication: async () => link.leadTo(undefined),
    async failOver({ keepOldPrimary = false } = {}) {
      if (!follows) throw new Error("There is no replica to promote. Call rejoin() first.");
      follows = false;
      if (!keepOldPrimary) await primary.kill();
      link.leadTo(undefined);
      await recipe.promote(replica);
      [primary, replica] = [replica, primary];
      front.leadTo(primary.config.port);
      return { oldPrimaryUrl: replica.url };
    },
    async rejoin() {
      if (!follows) await replica.kill();
      link.leadTo(primary.config.port);
      if (!follows) await recipe.rebuild(roles());
      follows = true;
      await recipe.connect(roles());
      await recipe.caughtUp(roles());
    },
    async stop() {
      await Promise.all([front.close(), link.close(), sandbox.clear()]);
    },
  };

  try {
    await recipe.setUp(roles());
    front.leadTo(primary.config.port);
    await pair.rejoin();
    return pair;
  } catch (error) {
    await pair.stop();
    throw error;
  }
}

export async function until(what: string, holds: () => Promise<boolean>): Promise<void> {
  for (const endMs = performance.now() + MAX_WAIT_MS; !(await holds()); await sleep(10)) {
    if (performance.now() > endMs) throw new Error(`Waited in vain for ${what}.`);
  }
}

async function memberOf(recipe: PairRecipe, sandbox: Sandbox, index: number): Promise<PairMember> {
  const { server } = recipe;
  const [port, directory] = [await freePort(), sandbox.makeDirectory(`member${index}`)];
  const unused = { tlsPort: 0, peerPort: 0, electionPort: 0, certificate: undefined, cluster: [] };
  const config: MemberConfig = { index, directory, port, ...unused };
  let running: Process | undefined;
  return {
    config,
    url: urlOf(server, "app", port),
    adminUrl: urlOf(server, server.login.user, port),
    query: (sql) => recipe.query(config, sql),
    kill: async () => running?.kill(),
    async restart(args = []) {
      await running?.kill();
      running = sandbox.start(server.command(config, [...recipe.args(config), ...args]));
      await running.until(() => server.ping(config, { port }));
    },
    freeze: () => running?.signal("SIGSTOP"),
    thaw: () => running?.signal("SIGCONT"),
  };
}

function urlOf({ scheme, path }: Recipe, user: string, port: number): string {
  return `${scheme}://${user}@127.0.0.1:${port}${path}`;
}
