import { execFile, execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll } from "vitest";
import { root } from "./paths.ts";

/** Installing takes the registry, or npm's cache, and a build. */
export const INSTALL_TIMEOUT_MS = 600_000;

/** A folder outside the checkout, for the whole test file. `run` gives a program a state folder inside it. */
export function workplace(moreEnv = {}) {
  const base = mkdtempSync(join(tmpdir(), "graupel-package-"));
  afterAll(() => rmSync(base, { recursive: true, force: true }), INSTALL_TIMEOUT_MS);

  // Without what `npm test` sets, which would point an inner npm at the checkout.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(npm_(?!config_)|npm_config_local_prefix|NODE_ENV|VITEST)/.test(name),
  );
  const env = {
    ...Object.fromEntries(inherited),
    XDG_STATE_HOME: join(base, "state"),
    DENO_DIR: join(base, "deno"),
    DENO_NO_UPDATE_CHECK: "1",
    DO_NOT_TRACK: "1",
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    ...moreEnv,
  };

  async function run(cwd, program, ...args) {
    const { stdout } = await promisify(execFile)(program, args, { cwd, env, timeout: INSTALL_TIMEOUT_MS }).catch(
      (error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`)),
    );
    return stdout.trim();
  }

  /** What a clone would hold if the working tree were committed. Packing there cannot rebuild dist under other tests. */
  function copyOfCheckout(name) {
    const listed = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: root });
    for (const file of String(listed).split("\0")) {
      if (file && existsSync(join(root, file))) cpSync(join(root, file), join(base, name, file));
    }
    return join(base, name);
  }

  /** A new project that depends on `specs`. */
  async function install(name, ...specs) {
    const project = join(base, name);
    mkdirSync(project);
    writeFileSync(join(project, "package.json"), JSON.stringify({ name, private: true }));
    await run(project, "npm", "install", ...specs);
    return project;
  }

  return { base, env, run, copyOfCheckout, install };
}
