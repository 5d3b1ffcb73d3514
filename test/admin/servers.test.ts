import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { graupel } from "../support/cli.ts";
import { BIN } from "../support/paths.ts";
import { startProxy } from "../support/proxy.ts";
import { describeServer } from "../support/servers/suite.ts";
import { SERVER_KINDS } from "../support/servers.ts";
import { site } from "../support/site.ts";
import { tempDirectory } from "../support/temp.ts";

const PASSWORD = "s3cret/p@ss";

function commandsOn(freshUrl) {
  test("of racing inits with two settings, one creates, its like agree and the rest are refused", async () => {
    const { url, report } = await site(await freshUrl());
    const lasts = [99, 199, 99, 199, 99, 199];
    const results = await Promise.all(
      lasts.map((last) =>
        promisify(execFile)(process.execPath, [
          BIN,
          "init",
          "--never-used",
          "--store",
          url,
          "--leasable",
          `0-${last}`,
        ]).catch((failure) => failure),
      ),
    );
    const { leasable } = await report();
    expect(results.map(({ code = 0 }) => code)).toEqual(lasts.map((last) => (last === leasable.last ? 0 : 1)));
    const said = results.map(({ stderr }) => /is set up|already|SETTINGS_MISMATCH/.exec(stderr)?.[0] ?? stderr);
    expect(said.sort()).toEqual([...Array(3).fill("SETTINGS_MISMATCH"), "already", "already", "is set up"]);
  });

  test("racing changes are all kept", async () => {
    const { cli, report } = await site(await freshUrl());
    await Promise.all(Array.from({ length: 8 }, () => cli("init --never-used --leasable 0-99")));
    const results = await Promise.all([cli("init --backfill 100-101"), cli("init --max-reserve-ms 400000")]);
    expect(results).toMatchObject([{ status: 0 }, { status: 0 }]);
    expect(await report()).toMatchObject({ backfill: { first: 100, last: 101 }, maxReserveMs: 400_000 });
  });

  test("the commands take a store from empty to fenced", async () => {
    const { cli, open, report, store } = await site(await freshUrl());
    for (const name of ["nodes", "doctor", "fence", "resume --skip 0"]) {
      const { status, stdout, stderr } = await cli(name);
      expect([status, stdout + stderr]).toEqual([1, expect.stringContaining("NOT_INITIALIZED")]);
    }
    expect(await store.list("")).toEqual([]);

    expect((await cli("init --never-used")).status).toBe(0);
    await open({ node: 7 });
    expect(await report()).toMatchObject({ pool: { held: 1, free: 999 }, nodes: [{ node: 7, state: "held" }] });
    expect(await cli("doctor")).toMatchObject({ status: 0, stdout: expect.stringMatching(/ durability /) });

    expect((await cli("fence --sequence orders --above 41 --create")).lines).toEqual(["42"]);
    expect((await report()).sequences).toMatchObject([{ name: "orders", next: "42" }]);

    const [floor] = (await cli("fence")).lines;
    expect(await report()).toMatchObject({ floor, pool: { free: 0 }, nodes: [{ state: "closed", until: floor }] });
    await expect(open()).rejects.toMatchObject({ code: "NODES_EXHAUSTED" });

    expect((await cli("next --sequence orders")).stderr).toMatch(/graupel resume/);
    expect((await cli("resume --skip 100")).stdout).toMatch(/^orders +142$/m);
    expect((await cli("next --sequence orders")).lines).toEqual(["142"]);
  });
}

describe("on the file store", () => commandsOn(tempDirectory));

for (const kind of SERVER_KINDS) {
  const body = (server) => {
    commandsOn(async () => `${await server().freshUrl()}?timeoutMs=30000`);

    test("a store that is out of reach fails each command, with the password hidden", async () => {
      const proxy = await startProxy(server().url);
      onTestFinished(() => proxy.close());
      proxy.cut();
      for (const name of ["init", "nodes", "fence", "doctor"]) {
        const { status, stdout, stderr } = await graupel([name, "--store", `${proxy.url}?timeoutMs=500`]);
        expect([status, stdout + stderr]).toEqual([1, expect.stringContaining("STORE_UNAVAILABLE")]);
        expect(stdout + stderr).not.toContain("s3cret");
      }
    });
  };
  describeServer(kind, `on ${kind}`, body, { password: PASSWORD });
}

describeServer(
  "redis",
  "on a server that is set up to lose writes",
  (server) => {
    test("doctor names the setting to change, and fails", async () => {
      const { status, stdout } = await graupel(["doctor", "--store", `${server().url}?timeoutMs=30000`]);
      expect([status, stdout]).toEqual([1, expect.stringMatching(/^danger +durability .*\n.*noeviction/m)]);
    });
  },
  { args: ["--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru"] },
);
