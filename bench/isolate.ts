// Runs each subject in a process of its own, so that no subject shapes the compiler's view of another.
import { execFile, spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { buildSync } from "esbuild";

const MAX_RUN_MS = 15 * 60_000;

/** Ahead of time, since a TypeScript loader in the child would rewrite the packages under test as well. */
export function compile(script: URL): string[] {
  const outfile = fileURLToPath(new URL(`../dist/.bench/${script.pathname.split("/").at(-1)}.js`, import.meta.url));
  const entryPoints = [fileURLToPath(script)];
  buildSync({ entryPoints, outfile, bundle: true, packages: "external", platform: "node", format: "esm" });
  return ["--expose-gc", outfile];
}

/** Runs a script with the arguments given, and returns what it passed to `answer`. */
export async function isolate<T>(script: URL, ...args: string[]): Promise<T> {
  const { stdout } = await promisify(execFile)(process.execPath, [...compile(script), ...args], {
    timeout: MAX_RUN_MS,
  });
  return JSON.parse(stdout) as T;
}

/**
 * Runs a script once for each list of arguments. All are alive at once and one runs at a time, for a few milliseconds:
 * a shared machine changes its speed by the second, and only so does each subject meet the same mix.
 */
export async function inTurns<T>(
  script: URL,
  subjects: readonly (readonly string[])[],
  node: string = process.execPath,
): Promise<T[]> {
  const [command, env] = [compile(script), { ...process.env, BENCH_TURNS: "" }];
  const players = subjects.map((args) => {
    const child = spawn(node, [...command, ...args], {
      env,
      stdio: ["pipe", "pipe", "inherit"],
      timeout: MAX_RUN_MS,
    });
    // A space asks for a turn, and anything else is the answer.
    return { child, output: child.stdout.setEncoding("utf8")[Symbol.asyncIterator](), said: "" };
  });
  const listen = async (player: (typeof players)[number]) => {
    player.said = (await player.output.next()).value ?? "";
  };
  await Promise.all(players.map(listen));
  while (players.some(({ said }) => said === " ")) {
    for (const player of players.filter(({ said }) => said === " ")) {
      player.child.stdin.write(" ");
      await listen(player);
    }
  }
  return players.map(({ said }) => JSON.parse(said) as T);
}
