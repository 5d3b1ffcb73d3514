import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { ask, freePort } from "../support/servers/ports.ts";
import { describeUnless, testServer } from "../support/servers/suite.ts";
import { missingProgram } from "../support/servers.ts";
import { tempDirectory } from "../support/temp.ts";
import { eventually } from "../support/time.ts";

describeUnless(missingProgram("redis"), "a throwaway server", () => {
  test("leaves no process and no file, even when it is frozen and its parent is killed", async () => {
    const directory = tempDirectory();
    const script = `const { startServer } = await import("./test/support/servers.ts");
      const server = await startServer("redis");
      server.freeze();
      console.log(String(server.port));
      process.stdin.resume();`;
    const parent = spawn(process.execPath, ["--import=tsx", "--input-type=module", "-e", script], {
      env: { ...process.env, TMPDIR: directory },
    });
    onTestFinished(() => void parent.kill());
    const port = Number(await once(parent.stdout, "data"));
    const sandboxes = () => readdirSync(directory).filter((name) => name.startsWith("graupel-server-"));
    expect(sandboxes()).toHaveLength(1);
    parent.kill("SIGKILL");
    await eventually(() => expect(sandboxes()).toEqual([]));
    await expect(ask({ port }, "PING\r\n", /PONG/)).rejects.toThrow("ECONNREFUSED");
  });

  test("has not started while its TLS port is closed, though its plain port serves", async () => {
    const server = await testServer("redis", { tls: true });
    const plain = { port: server.port };
    await server.kill();
    const started = server.restart(["--tls-port", "0"]).then(() => "started");
    await eventually(() => ask(plain, "PING\r\n", /PONG/));
    expect(await Promise.race([started, sleep(500, "waiting")])).toBe("waiting");

    await ask(plain, `CONFIG SET tls-port ${new URL(server.url).port}\r\n`, /OK/);
    expect(await started).toBe("started");
  });
});

test("a port that one process was given goes to no other, though nothing listens on it", async () => {
  const port = await freePort();
  const script = `const { freePort } = await import("./test/support/servers/ports.ts");
    const { random } = Math;
    const draws = [${(port - 10_000 + 0.5) / 22_000}];
    Math.random = () => draws.pop() ?? random();
    console.log(String(await freePort()));`;
  const other = execFileSync(process.execPath, ["--import=tsx", "--input-type=module", "-e", script]);
  expect(Number.parseInt(other, 10)).toSatisfy((given) => given >= 10_000 && given !== port);
});
