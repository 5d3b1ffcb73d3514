// The last release of graupel, built from git history, so that today's code can be run beside it.

import { execFile, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { promisify } from "node:util";
import { root } from "./paths.ts";

/** Version 0.2. */
const COMMIT = "cd1133d";
/** Under node_modules, so that the release finds this checkout's build tools and drivers. */
const CACHE = join(root, "node_modules", ".cache", "graupel-release");

export interface Release {
  /** Holds its package.json, src and dist. */
  readonly directory: string;
  /** The path of its CLI, to run with Node. */
  readonly bin: string;
  /** The path of the CommonJS file of an entry, such as `graupel` or `graupel/sequence`. */
  resolve(entry: string): string;
  /** Loads an entry. It has no types of its own: name today's, as in `load<typeof import("graupel")>("graupel")`. */
  load<Module>(entry: string): Module;
}

/** Why the release cannot be built here, as in a shallow clone or a tarball. */
export function missingRelease(): string | undefined {
  const { error, status } = spawnSync("git", ["cat-file", "-e", `${COMMIT}^{commit}`], { cwd: root });
  if (error) return "git is not installed";
  return status === 0 ? undefined : `commit ${COMMIT} is not in this checkout's history`;
}

/** Builds it unless it is cached. It uses no network, and any number of processes may call it at once. */
export async function buildRelease(): Promise<Release> {
  const directory = join(CACHE, COMMIT);
  if (!existsSync(directory)) await buildInto(directory);
  // A package can name itself, so this resolves through the release's own `exports`.
  const require = createRequire(join(directory, "package.json"));
  return { directory, bin: join(directory, "dist", "cli", "bin.cjs"), resolve: require.resolve, load: require };
}

/** The directory appears by one rename, so nobody sees half a build. */
async function buildInto(directory: string): Promise<void> {
  mkdirSync(CACHE, { recursive: true });
  const staging = mkdtempSync(`${directory}-`);
  const run = (cwd: string, program: string, ...args: string[]) => promisify(execFile)(program, args, { cwd });
  try {
    const inputs = ["src", "web", "scripts", "package.json", "tsconfig.json", "tsdown.config.js"];
    await run(root, "git", "archive", `--output=${join(staging, "source.tar")}`, COMMIT, ...inputs);
    await run(staging, "tar", "-xf", "source.tar");
    // Under node_modules, the step that gathers licences would take the release's own files for a package's.
    writeFileSync(join(staging, "scripts", "notices.js"), `export const noticesOf = () => "";`);
    const tsdown = createRequire(import.meta.url).resolve("tsdown/run");
    // Under node_modules, the default loader gives the configuration's imports a wrong `import.meta.url`.
    await run(staging, process.execPath, tsdown, "--no-dts", "--config-loader=native");
    renameSync(staging, directory);
  } catch (error) {
    // Another process may have finished first.
    if (!existsSync(directory)) throw error;
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}
