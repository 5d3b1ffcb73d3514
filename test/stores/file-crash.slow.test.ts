import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import { expect, test } from "vitest";
import { firstDisorder } from "../support/ids.ts";
import { tempDirectory } from "../support/temp.ts";

const MINTER = fileURLToPath(new URL("file-minter.js", import.meta.url));

test("8 processes and 4 threads, killed, stopped and restarted, never repeat an ID", async () => {
  const directory = tempDirectory();
  const outputs = join(directory, "ids");
  mkdirSync(outputs);
  const failures = [];
  let started = 0;

  function start(slot) {
    const output = join(outputs, `${slot}-${started++}`);
    const argv = [join(directory, "store"), output];
    const hasMinted = () => statSync(output, { throwIfNoEntry: false })?.size > 0;
    if (slot >= 8) {
      const thread = new Worker(MINTER, { argv }).on("error", (error) => failures.push(error));
      return { hasMinted, kill: () => thread.terminate() };
    }
    const child = spawn(process.execPath, [MINTER, ...argv], { stdio: ["ignore", "ignore", "pipe"] });
    child.stderr.on("data", (text) => failures.push(String(text)));
    const exited = once(child, "exit");
    return {
      hasMinted,
      kill() {
        child.kill("SIGKILL");
        return exited;
      },
      async stop() {
        child.kill("SIGSTOP");
        // Longer than its reserve, so that it wakes to find its node gone.
        await sleep(700);
        child.kill("SIGCONT");
      },
    };
  }

  const minters = Array.from({ length: 12 }, (_, slot) => start(slot));
  try {
    // Every slot mints before each of its faults, so a slow machine makes the run longer and not emptier.
    for (let fault = 0; fault < 36; fault++) {
      const slot = (fault * 5) % 12;
      await expect.poll(() => failures[0] ?? minters[slot].hasMinted(), { timeout: 90_000, interval: 10 }).toBe(true);
      await sleep(Math.random() * 40);
      if (minters[slot].stop && Math.floor(fault / 12) === 1) {
        await minters[slot].stop();
      } else {
        await minters[slot].kill();
        minters[slot] = start(slot);
      }
    }
  } finally {
    await Promise.all(minters.map(({ kill }) => kill()));
  }

  const bytes = Buffer.concat(
    readdirSync(outputs).map((name) => {
      const written = readFileSync(join(outputs, name));
      return written.subarray(0, written.length - (written.length % 8));
    }),
  );
  const ids = new BigInt64Array(new Uint8Array(bytes).buffer).sort();
  expect(failures).toEqual([]);
  expect(ids.length).toBeGreaterThan(10_000);
  expect(firstDisorder(ids)).toBe(-1);
}, 240_000);

test("4 processes with identical settings get 4 nodes", async () => {
  const script = `
    const { readdirSync, writeFileSync } = require("node:fs");
    const [store, opened] = process.argv.slice(1);
    require("graupel").openGenerator({ store, create: true, reserveMs: 120000 }).then(async (ids) => {
      writeFileSync(opened + "/" + process.pid, "");
      while (readdirSync(opened).length < 4) await new Promise((resolve) => setTimeout(resolve, 10));
      console.log(ids.nextMany(10000).join("\\n"));
    });`;
  const args = ["-e", script, tempDirectory(), tempDirectory()];
  const runs = await Promise.all(
    [1, 2, 3, 4].map(() => promisify(execFile)(process.execPath, args, { timeout: 60_000 })),
  );
  const ids = runs.flatMap(({ stdout }) => stdout.trim().split("\n").map(BigInt));
  expect([new Set(ids).size, new Set(ids.map((id) => (id >> 12n) & 1023n)).size]).toEqual([40_000, 4]);
});
