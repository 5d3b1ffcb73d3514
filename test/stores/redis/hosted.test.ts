// Stand-ins for hosted services: real servers that hide what those services hide.
import { expect, test } from "vitest";
import { graupel } from "../../support/cli.ts";
import { DEFAULT_PERSISTENCE } from "../../support/servers/redis-admin.ts";
import { describeServer } from "../../support/servers/suite.ts";
import { faultsOf, open, PATIENT, withParameters } from "../../support/stores.ts";
import { userWithout } from "./support.ts";

describeServer(
  "redis",
  "a Redis with no CONFIG and no append-only file",
  (server) => {
    test("gets a warning with a remedy that needs no CONFIG, after which it mints and counts at once", async () => {
      const url = withParameters(await server().freshUrl(), PATIENT);
      const findings = await faultsOf(await open(url));
      expect(findings).toMatchObject([{ level: "warn", remedy: expect.stringContaining("--failover lossless") }]);
      for (const line of [
        "init --failover lossless --never-used",
        "doctor",
        "next",
        "next --sequence orders --create",
      ]) {
        expect(await graupel([...line.split(" "), "--store", url])).toMatchObject({ status: 0 });
      }
    });

    test("is refused if it hides its term too, since nothing would show a loss", async () => {
      const url = await userWithout(server(), "-info");
      await expect((await open(url)).swap("a", undefined, "x")).rejects.toThrow(/does not show.*allowDataLoss=true/);
      expect(await (await open(url, { allowDataLoss: true })).swap("a", undefined, "x")).toBe(true);
    });
  },
  { args: [...DEFAULT_PERSISTENCE, "--rename-command", "CONFIG", ""] },
);
