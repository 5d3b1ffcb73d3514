import { writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import driver from "mysql2/promise";
import type { MemberConfig, Recipe } from "./recipe.ts";

async function query({ port, password }: MemberConfig, sql: string): Promise<void> {
  const connection = await driver.createConnection({ host: "127.0.0.1", port, user: "root", password });
  await connection.query(sql).finally(() => connection.end());
}

const common = ({ directory }: MemberConfig) => [
  ...["--no-defaults", `--datadir=${directory}/data`, `--tmpdir=${directory}`, "--skip-name-resolve"],
  ...["--innodb-log-file-size=8M", ...(userInfo().uid === 0 ? ["--user=root"] : [])],
];

export const mysql: Recipe = {
  programs: ["mariadb-install-db", "mariadbd"],
  scheme: "mysql",
  login: { user: "root", always: true },
  path: "/app",
  install(config, sandbox) {
    const login = `ALTER USER root@'127.0.0.1' IDENTIFIED BY ${driver.escape(config.password ?? "")};`;
    writeFileSync(`${config.directory}/init.sql`, `${login}\nCREATE DATABASE IF NOT EXISTS app;\n`);
    return sandbox.run([
      "mariadb-install-db",
      ...common(config),
      "--auth-root-authentication-method=normal",
      "--skip-test-db",
    ]);
  },
  command: (config, args) => [
    ...["mariadbd", ...common(config), `--port=${config.port}`, "--bind-address=127.0.0.1"],
    ...[`--socket=${config.directory}/socket`, `--init-file=${config.directory}/init.sql`],
    ...(config.certificate
      ? [`--ssl-cert=${config.certificate.certFile}`, `--ssl-key=${config.certificate.keyFile}`]
      : []),
    ...args,
  ],
  // The last statement of the init file makes this database.
  ping: (config) => query(config, "USE app"),
  freshPath: (config, n) => query(config, `CREATE DATABASE store${n}`).then(() => `/store${n}`),
};
