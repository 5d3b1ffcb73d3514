// A MySQL or MariaDB primary and its replica, which follows by GTID and is left writable, as it is by default.
import driver from "mysql2/promise";
import type { ReplicationOptions } from "../replication.ts";
import { mysql, oracleMysql, queryMysql } from "../servers/mysql.ts";
import { findProgram } from "../servers/processes.ts";
import type { Recipe } from "../servers/recipe.ts";
import { type PairMember, type SqlPair, startPair, until } from "./pair.ts";

export type MysqlProduct = "mysql" | "mariadb";

/** What the two products spell differently. */
interface Product {
  readonly server: Recipe;
  readonly args: readonly string[];
  readonly semiSyncArgs: readonly string[];
  /** The prefix of the primary's semi-synchronous settings. */
  readonly semiSync: string;
  /** All that a server has committed. */
  readonly position: string;
  /** Columns of SHOW REPLICA STATUS. */
  readonly status: { readonly received: string; readonly connected: string };
  /** Empties the binary log, and takes `position` as applied. */
  startAt(position: string): string;
  follow(port: number): string;
  /** Gives 0 once `position` is applied. */
  waitFor(position: string): string;
}

const PRODUCTS: Record<MysqlProduct, Product> = {
  mysql: {
    server: oracleMysql,
    args: ["--gtid-mode=ON", "--enforce-gtid-consistency", "--skip-replica-start"],
    semiSyncArgs: ["--plugin-load=semisync_source.so;semisync_replica.so", "--rpl-semi-sync-replica-enabled"],
    semiSync: "rpl_semi_sync_source",
    position: "@@global.gtid_executed",
    status: { received: "Retrieved_Gtid_Set", connected: "Replica_IO_Running" },
    startAt: (position) => `RESET BINARY LOGS AND GTIDS; SET GLOBAL gtid_purged = '${position}'`,
    follow: (port) => `CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = ${port},
      SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1`,
    waitFor: (position) => `WAIT_FOR_EXECUTED_GTID_SET('${position}', 60)`,
  },
  mariadb: {
    server: mysql,
    args: ["--log-slave-updates", "--sync-binlog=1", "--skip-slave-start"],
    // Otherwise a replica that stops spends seconds on a farewell to a primary that it cannot reach.
    semiSyncArgs: ["--rpl-semi-sync-slave-enabled", "--rpl-semi-sync-slave-kill-conn-timeout=1"],
    semiSync: "rpl_semi_sync_master",
    position: "@@global.gtid_binlog_pos",
    status: { received: "Gtid_IO_Pos", connected: "Slave_IO_Running" },
    startAt: (position) => `RESET MASTER; SET GLOBAL gtid_binlog_state = '${position}', gtid_slave_pos = '${position}'`,
    follow: (port) => `CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = ${port},
      MASTER_USER = 'root', MASTER_USE_GTID = slave_pos`,
    waitFor: (position) => `MASTER_GTID_WAIT('${position}', 60)`,
  },
};

/** After this long without an answer from its replica, the primary goes on alone. */
const SEMI_SYNC_TIMEOUT_MS = 2000;
/** It changes nothing, and is logged all the same. */
const EMPTY_WRITE = "CREATE DATABASE IF NOT EXISTS app";
const ROWS_AN_INSERT = 100;

/** The name of a program that this product needs and the machine lacks. */
export function missingMysql(product: MysqlProduct): string | undefined {
  return PRODUCTS[product].server.programs.find((program) => !findProgram(program));
}

/**
 * Only the database `app` lives through a `rejoin`. Each server keeps its `server_uuid` and `server_id`, so every
 * second failover is a failback. With `confirmsReplicas`, a promoted server confirms no replica until `rejoin`.
 */
export function startReplicatedMysql(name: MysqlProduct, options: ReplicationOptions = {}): Promise<SqlPair> {
  const product = PRODUCTS[name];
  const { server, semiSync } = product;
  const statusOf = async (replica: PairMember) => (await replica.query("SHOW REPLICA STATUS"))[0] ?? {};

  async function apply(replica: PairMember, position: unknown): Promise<void> {
    const [row] = await replica.query(`SELECT ${product.waitFor(`${position}`)} AS failed`);
    if (row?.failed !== 0) throw new Error(`The replica is stuck: ${JSON.stringify(await statusOf(replica))}`);
  }

  return startPair({
    server,
    args: ({ index }) => [
      ...["--log-bin=binlog", "--relay-log=relay", `--server-id=${index + 1}`, ...product.args],
      ...(options.confirmsReplicas ? [...product.semiSyncArgs, `--${semiSync}_timeout=${SEMI_SYNC_TIMEOUT_MS}`] : []),
    ],
    query: queryMysql,
    async setUp({ primary, replica, sandbox }) {
      const install = async (member: PairMember) => {
        await server.install?.(member.config, sandbox);
        await member.restart();
        await member.query(`SET sql_log_bin = 0; CREATE USER app@'127.0.0.1';
          GRANT SELECT, INSERT, UPDATE, CREATE ON app.* TO app@'127.0.0.1'`);
      };
      await Promise.all([install(primary), install(replica)]);
    },
    async rebuild({ primary, replica, linkPort }) {
      await replica.restart();
      const { position, statements } = await dump(primary, product);
      await replica.query(`STOP REPLICA; RESET REPLICA ALL; SET sql_log_bin = 0;
        DROP DATABASE app; CREATE DATABASE app; USE app; ${statements.join(";")};
        ${product.startAt(position)}; ${product.follow(linkPort)}`);
    },
    async connect({ primary, replica }) {
      // Else it tries again only after a minute.
      await replica.query("STOP REPLICA IO_THREAD; START REPLICA");
      await until("the replica to connect", async () => (await statusOf(replica))[product.status.connected] === "Yes");
      if (!options.confirmsReplicas) return;
      const hasStatus = async (name: string, value: string) =>
        (await primary.query(`SHOW GLOBAL STATUS LIKE '${semiSync}_${name}'`))[0]?.Value === value;
      await primary.query(`SET GLOBAL ${semiSync}_enabled = ON`);
      await until("the primary to count its replica", () => hasStatus("clients", "1"));
      // After a timeout, it takes the answer to a write to turn the wait on again.
      if (!(await hasStatus("status", "ON"))) await primary.query(EMPTY_WRITE);
      await until("the primary to wait for its replica", () => hasStatus("status", "ON"));
    },
    async caughtUp({ primary, replica }) {
      await apply(replica, (await primary.query(`SELECT ${product.position} AS position`))[0]?.position);
    },
    async promote(replica) {
      await replica.query("STOP REPLICA IO_THREAD");
      await apply(replica, (await statusOf(replica))[product.status.received]);
      // A failback shows in the term only if the other server has logged a write.
      await replica.query(`STOP REPLICA; RESET REPLICA ALL; ${EMPTY_WRITE}`);
    },
  });
}

/** The database `app` at one position. Writers wait meanwhile. */
async function dump(primary: PairMember, product: Product): Promise<{ position: string; statements: string[] }> {
  const connection = await driver.createConnection({ uri: primary.adminUrl, rowsAsArray: true });
  const rowsOf = async (sql: string) => (await connection.query(sql))[0] as (string | Buffer)[][];
  try {
    await connection.query("FLUSH TABLES WITH READ LOCK");
    const statements = ["DO 0"];
    for (const [table] of await rowsOf("SHOW TABLES")) {
      statements.push(`${(await rowsOf(`SHOW CREATE TABLE \`${table}\``))[0]?.[1]}`);
      const rows = await rowsOf(`SELECT * FROM \`${table}\``);
      while (rows.length > 0) {
        statements.push(driver.format(`INSERT INTO \`${table}\` VALUES ?`, [rows.splice(0, ROWS_AN_INSERT)]));
      }
    }
    return { position: `${(await rowsOf(`SELECT ${product.position}`))[0]?.[0]}`, statements };
  } finally {
    await connection.end();
  }
}
