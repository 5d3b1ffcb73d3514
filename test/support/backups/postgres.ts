import { type Operations, runProgram } from "./operations.ts";

const query = (url: URL | string, sql: string) => runProgram("psql", "-XAt", `--dbname=${url}`, `--command=${sql}`);

export const postgres: Operations = {
  programs: ["psql", "pg_dump", "pg_restore"],
  dataDirectory: (port) => query(`postgres://postgres@127.0.0.1:${port}/postgres`, "SHOW data_directory"),
  async dump(url, file) {
    await runProgram("pg_dump", "--format=custom", `--file=${file}`, `--dbname=${url}`);
    return async () => void (await runProgram("pg_restore", "--clean", "--if-exists", `--dbname=${url}`, file));
  },
  wipe: (url) => query(url, "DROP TABLE graupel.graupel"),
};
