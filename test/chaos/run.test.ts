import { execFile, spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { describeUnless } from "../support/servers/suite.ts";
import { missingProgram } from "../support/servers.ts";
import { tempDirectory } from "../support/temp.ts";

const RUN = fileURLToPath(new URL("../../chaos/run.ts", import.meta.url));
const WAIT_OPTIONS = { timeout: 90_000, interval: 100 };

function chaos(line, env) {
  const options = { env: { ...process.env, TSX_DISABLE_CACHE: "1", ...env } };
  const run = promisify(execFile)(process.execPath, ["--import", "tsx", RUN, ...line.split(" ")], options);
  onTestFinished(() => void run.child.kill());
  return { child: run.child, ended: run.catch((failure) => failure) };
}

test.each([
  ["true", /FAILED redis: redis-server is not installed, and CI allows no skip/],
  ["", /Skipped redis: redis-server is not installed.*\n.*No store could be run/],
])("with CI=%j a missing server is named, and a run on no store fails", async (CI, message) => {
  const { ended } = chaos("--stores redis", { CI, PATH: tempDirectory() });
  expect(await ended).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
});

describeUnless(missingProgram("redis"), "on a server", () => {
  test("Ctrl-C leaves no process and no file behind", async () => {
    const TMPDIR = tempDirectory();
    const files = () => readdirSync(TMPDIR, { recursive: true }).filter((name) => name.startsWith("graupel"));
    const processes = () => spawnSync("pgrep", ["-f", TMPDIR], { encoding: "utf8" }).stdout;
    const { child, ended } = chaos("--stores redis --faults 2000", { TMPDIR });
    await vi.waitFor(() => expect(files().join()).toContain(".ids"), WAIT_OPTIONS);
    expect(processes()).not.toBe("");

    child.kill("SIGINT");
    expect(await ended).toMatchObject({ code: 130 });
    await vi.waitFor(() => expect([files(), processes()]).toEqual([[], ""]), WAIT_OPTIONS);
  });
});
