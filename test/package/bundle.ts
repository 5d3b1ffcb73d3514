// An application, bundled by esbuild in a project that has every driver installed.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import esbuild from "esbuild";
import { root } from "../support/paths.ts";
import { AWS_ENVIRONMENT } from "../support/servers/dynamodb.ts";
import { tempDirectory } from "../support/temp.ts";

export const BANNER = "const require = (await import('node:module')).createRequire(import.meta.url);";

/** Prints an ID, or the error, for each URL. */
export const BY_URL = `
  import { openGenerator } from "graupel";
  async function main(urls) {
    for (const store of urls) {
      const mint = async (ids) => [ids.nextString(), await ids.close()][0];
      console.log(await openGenerator({ store, create: true, neverUsed: true }).then(mint, (error) => error.code + " " + error.message));
    }
  }
  main(process.argv.slice(2));`;

export const only = (store) => ({ define: { GRAUPEL_ONLY_STORE: JSON.stringify(store) } });

/** `run` gives the lines that the one file prints, in a folder with no node_modules. */
export async function bundle(contents, { format = "esm", bundler = esbuild, ...options } = {}) {
  const cwd = tempDirectory();
  const outfile = join(cwd, format === "esm" ? "app.mjs" : "app.cjs");
  const { metafile } = await bundler.build({
    ...{ stdin: { contents, resolveDir: root }, absWorkingDir: root, outfile, format },
    ...{ bundle: true, minify: true, platform: "node", metafile: true, logLevel: "silent" },
    ...options,
  });
  const [{ bytes, inputs }] = Object.values(metafile.outputs);
  const packages = new Set(
    Object.keys(inputs).flatMap((path) => /(?<=node_modules\/)(?:@[^/]+\/)?[^/]+/.exec(path) ?? []),
  );
  async function run(...args) {
    // Test runners set NODE_PATH, through which every driver would be found.
    const { stdout } = await promisify(execFile)(process.execPath, [outfile, ...args], { cwd, env: AWS_ENVIRONMENT });
    return stdout.trim().split("\n");
  }
  return { bytes, packages, run };
}
