// Stand-ins for hosted services: real servers that hide what those services hide.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, test } from "vitest";
import { graupel } from "../../support/cli.ts";
import { DEFAULT_PERSISTENCE } from "../../support/servers/redis-admin.ts";
import { describeServer } from "../../support/servers/suite.ts";
import { closing, faultsOf, open, PATIENT, withParameters } from "../../support/stores.ts";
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

    test("is told what does work if it refuses INFO only inside a script, as Redis Cloud does", async () => {
      const url = new URL(await server().freshUrl());
      const { port } = url;
      // No script may call SAVE, whose name is as long.
      const proxy = createServer((client) => {
        const upstream = connect(Number(port), "127.0.0.1").on("error", () => {});
        client.on("data", (data) => upstream.write(`${data}`.replaceAll("pcall('INFO'", "pcall('SAVE'")));
        upstream.pipe(client.on("error", () => {}).on("close", () => upstream.destroy()));
      }).listen(0, "127.0.0.1");
      closing(proxy, () => void proxy.close());
      await once(proxy, "listening");
      url.port = `${proxy.address().port}`;
      const { stderr } = await graupel(["init", "--store", withParameters(url.href, PATIENT)]);
      expect(stderr).toMatch(/refuses INFO inside a script, as Redis Cloud.*Keep the store in another database/);
      expect(stderr).not.toContain("allow this user");
    });

    test("is refused if it hides its term too, since nothing would show a loss", async () => {
      const url = await userWithout(server(), "-info");
      await expect((await open(url)).swap("a", undefined, "x")).rejects.toThrow(/does not show.*allowDataLoss=true/);
      expect(await (await open(url, { allowDataLoss: true })).swap("a", undefined, "x")).toBe(true);
    });
  },
  { args: [...DEFAULT_PERSISTENCE, "--rename-command", "CONFIG", ""] },
);
