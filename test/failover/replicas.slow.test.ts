// `init --replicas 1` on servers that could not keep that promise.
import { expect, test } from "vitest";
import { graupel } from "../support/cli.ts";
import { report, succeed } from "../support/operator.ts";
import { startReplicatedPostgres } from "../support/replication/postgres.ts";
import { describeServer, describeUnless } from "../support/servers/suite.ts";
import { missingProgram } from "../support/servers.ts";
import { patient } from "../support/stores.ts";

async function expectRefusal(store: string, remedy: RegExp): Promise<void> {
  const { status, stderr } = await graupel(["init", "--store", store, "--replicas", "1"]);
  expect(stderr).toMatch(remedy);
  expect(status).not.toBe(0);
  expect((await graupel(["nodes", "--store", store])).stderr).toContain("[NOT_INITIALIZED]");
}

describeUnless(missingProgram("postgres"), "PostgreSQL with a standby", () => {
  test("init --replicas 1 says what to grant, and works once that is done", async ({ onTestFinished }) => {
    const pair = await startReplicatedPostgres();
    onTestFinished(() => pair.stop());
    const store = patient(pair.url);
    await expectRefusal(store, /Grant it pg_read_all_stats/);
    await pair.primary().query("GRANT pg_read_all_stats TO app");
    await succeed("init", store, "--replicas", "1", "--never-used");
    expect((await report(store)).replicas).toBe(1);
  });
});

for (const [kind, remedy] of [
  ["mysql", /binary log is off. Turn on log_bin/],
  ["redis", /0 replicas online.*Attach more/],
] as const) {
  describeServer(kind, `${kind} with no replica`, (server) => {
    test("init --replicas 1 says what to change, and sets nothing up", async () => {
      await expectRefusal(patient(await server().freshUrl()), remedy);
    });
  });
}
