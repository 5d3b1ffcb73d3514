import { writeFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { postgresStore } from "../../../src/stores/index.ts";
import { missingProgram } from "../servers.ts";
import { patient } from "../stores.ts";
import { freePort } from "./ports.ts";
import { findProgram, openSandbox } from "./processes.ts";

export function missingForPooler(): string | undefined {
  return missingProgram("postgres") ?? (findProgram("pgbouncer") ? undefined : "pgbouncer");
}

/** In transaction mode, until the test ends. It stays up while the server behind `url` changes. */
export async function startPooler(url: string, role: string, sessions = 2): Promise<string> {
  const [port, sandbox, { port: serverPort, pathname }] = [await freePort(), openSandbox("postgres"), new URL(url)];
  onTestFinished(() => sandbox.clear());
  writeFileSync(`${sandbox.directory}/users`, `"${role}" ""\n`);
  const settings = [
    ...["[databases]", `pooled = host=127.0.0.1 port=${serverPort} dbname=${pathname.slice(1)}`, "[pgbouncer]"],
    ...["listen_addr = 127.0.0.1", `listen_port = ${port}`, "unix_socket_dir =", "auth_type = trust"],
    ...["auth_file = users", "pool_mode = transaction", `default_pool_size = ${sessions}`, "server_login_retry = 0.1"],
  ];
  writeFileSync(`${sandbox.directory}/pgbouncer.ini`, settings.join("\n"));
  const pooled = patient(`postgres://${role}@127.0.0.1:${port}/pooled`);
  const probe = postgresStore(pooled);
  await sandbox.start(["pgbouncer", "pgbouncer.ini"]).until(probe.now);
  await probe.close();
  return pooled;
}
