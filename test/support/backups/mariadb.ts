import { type Operations, runProgram } from "./operations.ts";

const login = (port: number | string) => ["--no-defaults", "--host=127.0.0.1", `--port=${port}`, "--user=root"];
const databaseOf = (url: URL) => url.pathname.slice(1);
const execute = (url: URL, sql: string) => runProgram("mariadb", ...login(url.port), "-e", sql, databaseOf(url));

export const mariadb: Operations = {
  programs: ["mariadb", "mariadb-dump"],
  dataDirectory: (port) => runProgram("mariadb", ...login(port), "--skip-column-names", "-e", "SELECT @@datadir"),
  async dump(url, file) {
    const options = ["--single-transaction", `--result-file=${file}`];
    await runProgram("mariadb-dump", ...login(url.port), ...options, databaseOf(url));
    return async () => void (await execute(url, `source ${file}`));
  },
  wipe: (url) => execute(url, "DROP TABLE graupel"),
};
