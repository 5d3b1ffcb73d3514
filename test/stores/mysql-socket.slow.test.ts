import { expect, onTestFinished, test } from "vitest";
import { oracleMysql, queryMysql } from "../support/servers/mysql.ts";
import { freePort } from "../support/servers/ports.ts";
import { findProgram, openSandbox } from "../support/servers/processes.ts";
import { describeUnless } from "../support/servers/suite.ts";
import { open, PASSWORD, withLogin } from "../support/stores.ts";

const missing = oracleMysql.programs.find((program) => !findProgram(program));

describeUnless(missing, "MySQL 8", () => {
  test("takes a password over its socket when its login cache is cold", async () => {
    const sandbox = openSandbox();
    onTestFinished(sandbox.clear);
    const config = { directory: sandbox.makeDirectory("mysql"), port: await freePort() };
    await oracleMysql.install(config, sandbox);
    await sandbox.start(oracleMysql.command(config, [])).until(() => oracleMysql.ping(config));
    await queryMysql(
      config,
      `CREATE USER app@localhost IDENTIFIED WITH caching_sha2_password BY '${PASSWORD}'; GRANT ALL ON app.* TO app@localhost`,
    );

    const url = withLogin("mysql://localhost/app", "app", PASSWORD);
    const store = await open(url, { socketPath: `${config.directory}/socket` });
    expect(await store.swap("a", undefined, "x")).toBe(true);
  });
});
