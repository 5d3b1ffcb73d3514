import { writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import type { MemberConfig, Recipe, Row } from "./recipe.ts";

/** Runs statements as the superuser, and resolves to the rows of the last. */
export async function queryPostgres({ port, password }: MemberConfig, sql: string): Promise<Row[]> {
  const client = new pg.Client({ host: "127.0.0.1", port, user: "postgres", password, database: "postgres" });
  await client.on("error", () => {}).connect();
  return [await client.query(sql).finally(() => client.end())].flat().at(-1)?.rows ?? [];
}

export const postgres: Recipe = {
  programs: ["initdb", "postgres"],
  user: "postgres",
  // KILL would leave its shared memory behind.
  stopSignal: "QUIT",
  scheme: "postgres",
  login: { user: "postgres", always: true },
  path: "/postgres",
  install({ directory, password, programFolder = "" }, sandbox) {
    if (password) writeFileSync(`${directory}/password`, password);
    const auth = password ? ["-A", "scram-sha-256", `--pwfile=${directory}/password`] : ["-A", "trust"];
    const initdb = join(programFolder, "initdb");
    return sandbox.run([initdb, "-D", `${directory}/data`, "-U", "postgres", "--no-sync", "-E", "UTF8", ...auth]);
  },
  command: ({ directory, port, certificate, programFolder = "" }, args) => [
    ...[join(programFolder, "postgres"), "-D", `${directory}/data`, `--port=${port}`, "--listen_addresses=127.0.0.1"],
    ...["--unix_socket_directories=", "--dynamic_shared_memory_type=mmap", "--shared_buffers=32MB"],
    ...(certificate
      ? ["--ssl=on", `--ssl_cert_file=${certificate.certFile}`, `--ssl_key_file=${certificate.keyFile}`]
      : []),
    ...args,
  ],
  ping: (config) => queryPostgres(config, "SELECT 1"),
  freshPath: (config, n) => queryPostgres(config, `CREATE DATABASE store${n}`).then(() => `/store${n}`),
};
