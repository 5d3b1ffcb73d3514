import { writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { fileURLToPath } from "node:url";
import driver from "mysql2/promise";
import type { MemberConfig, Recipe, Row } from "./recipe.ts";

/** Where .ci/run puts it. Debian's `mysqld` is MariaDB. */
const MYSQLD = fileURLToPath(new URL("../../../.runtimes/mysql/bin/mysqld", import.meta.url));

/** Runs statements as the superuser, and resolves to the rows of the last. */
export async function queryMysql({ port, password }: MemberConfig, sql: string): Promise<Row[]> {
  const login = { host: "127.0.0.1", port, user: "root", password };
  const connection = await driver.createConnection({ ...login, multipleStatements: true });
  // One more statement, so that the answer is always a list of results.
  const [results] = await connection.query(`DO 0; ${sql}`).finally(() => connection.end());
  const last: unknown = (results as unknown[]).at(-1);
  return Array.isArray(last) ? last : [];
}

const common = ({ directory }: MemberConfig) => [
  ...["--no-defaults", `--datadir=${directory}/data`, `--tmpdir=${directory}`, "--skip-name-resolve"],
  // MySQL has replaced the first by the second.
  ...["--loose-innodb-log-file-size=8M", "--loose-innodb-redo-log-capacity=8M"],
  ...(userInfo().uid === 0 ? ["--user=root"] : []),
];

const serving = (config: MemberConfig) => [
  ...[...common(config), `--port=${config.port}`, "--bind-address=127.0.0.1"],
  ...[`--socket=${config.directory}/socket`, `--init-file=${config.directory}/init.sql`],
  ...(config.certificate
    ? [`--ssl-cert=${config.certificate.certFile}`, `--ssl-key=${config.certificate.keyFile}`]
    : []),
];

/** It runs at every start, and stays out of the binary log, where it would look like a write. */
function writeInitFile({ directory, password }: MemberConfig): void {
  const statements = [
    "SET sql_log_bin = 0",
    "CREATE USER IF NOT EXISTS root@'127.0.0.1'",
    "GRANT ALL ON *.* TO root@'127.0.0.1' WITH GRANT OPTION",
    `ALTER USER root@'127.0.0.1' IDENTIFIED BY ${driver.escape(password ?? "")}`,
    "CREATE DATABASE IF NOT EXISTS app",
  ];
  writeFileSync(`${directory}/init.sql`, statements.map((statement) => `${statement};\n`).join(""));
}

/** MariaDB, which Debian has. */
export const mysql: Recipe = {
  programs: ["mariadb-install-db", "mariadbd"],
  scheme: "mysql",
  login: { user: "root", always: true },
  path: "/app",
  install(config, sandbox) {
    writeInitFile(config);
    return sandbox.run([
      "mariadb-install-db",
      ...common(config),
      "--auth-root-authentication-method=normal",
      "--skip-test-db",
    ]);
  },
  command: (config, args) => ["mariadbd", ...serving(config), ...args],
  // The last statement of the init file makes this database.
  ping: (config) => queryMysql(config, "USE app"),
  freshPath: (config, n) => queryMysql(config, `CREATE DATABASE store${n}`).then(() => `/store${n}`),
};

const NO_CERTIFICATES = "--auto-generate-certs=OFF";

/** MySQL itself, from conda-forge. */
export const oracleMysql: Recipe = {
  ...mysql,
  programs: [MYSQLD],
  install(config, sandbox) {
    writeInitFile(config);
    const quickly = ["--innodb-flush-method=nosync", "--innodb-doublewrite=OFF", "--performance-schema=OFF"];
    return sandbox.run([MYSQLD, ...common(config), "--initialize-insecure", NO_CERTIFICATES, ...quickly]);
  },
  command: (config, args) => [MYSQLD, ...serving(config), "--mysqlx=OFF", NO_CERTIFICATES, ...args],
};
