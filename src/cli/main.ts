import { CommanderError, type OptionValues, Command as Parser } from "commander";
import { invalid } from "../core/check.ts";
import { type ErrorCode, GraupelError } from "../core/errors.ts";
import { VERSION } from "../core/version.ts";
import type { Command, Exit } from "./command.ts";
import { hidePasswords, type Io, ReaderGone, tell } from "./io.ts";

/** Loaded one at a time, so that no command's start-up pays for another's imports. */
const COMMANDS: Record<string, () => Promise<{ command: Command }>> = {
  next: () => import("./commands/next.ts"),
  inspect: () => import("./commands/inspect.ts"),
  range: () => import("./commands/range.ts"),
  sql: () => import("./commands/sql.ts"),
  backfill: () => import("./commands/backfill.ts"),
  mask: () => import("./commands/mask.ts"),
  unmask: () => import("./commands/unmask.ts"),
  init: () => import("./commands/init.ts"),
  nodes: () => import("./commands/nodes.ts"),
  reserve: () => import("./commands/reserve.ts"),
  fence: () => import("./commands/fence.ts"),
  resume: () => import("./commands/resume.ts"),
  doctor: () => import("./commands/doctor.ts"),
  serve: () => import("./commands/serve.ts"),
};

const DASH_HINT = "(--help shows the flags, with examples. Put -- before an ID or a file that starts with a dash)";
const MISUSE: readonly ErrorCode[] = ["INVALID_ARGUMENT", "INVALID_LAYOUT", "INVALID_NODE", "INVALID_URL"];

/** Runs the CLI, and returns its exit status: 0, 1 for a failure, 2 for misuse, or 128 plus a signal's number. */
export async function main(args: readonly string[], io: Io): Promise<number> {
  // A failed write is reported to its own callback.
  io.stdout.on("error", () => {});
  let status = 0;
  try {
    const parser = await buildParser(args, io, (result) => {
      status = result;
    });
    await parser.parseAsync(args, { from: "user" });
    return status;
  } catch (error) {
    if (io.signal.aborted) return Number(io.signal.reason) || 1;
    if (error instanceof ReaderGone) return 0;
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    if (!(error instanceof GraupelError)) throw error;
    tell(io, `${error.message} [${error.code}]`);
    return MISUSE.includes(error.code) ? 2 : 1;
  }
}

async function buildParser(args: readonly string[], io: Io, onDone: (status: number) => void): Promise<Parser> {
  const program = new Parser("graupel")
    .description("Unique IDs across a fleet.")
    .version(VERSION)
    // Or an ID that starts with -V would print the version.
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError("(--help shows the flags, with examples)")
    .configureOutput({
      writeOut: (text) => io.stdout.write(text),
      // The parser repeats a word that it does not know, and that may be a URL with a password.
      writeErr: (text) => io.stderr.write(hidePasswords(text)),
    });

  const [first = ""] = args;
  const mayShowHelp = !Object.hasOwn(COMMANDS, first) || args.includes("--help") || args.includes("-h");
  const firstExamples: string[] = [];
  for (const [name, load] of Object.entries(COMMANDS)) {
    if (name !== first && Object.hasOwn(COMMANDS, first)) continue;
    const { command } = await load();
    if (mayShowHelp) await command.loadHelp?.();
    const parser = program.command(name).summary(command.summary);
    parser.description([command.summary, command.details ?? []].flat().join("\n\n"));
    if (command.operands) parser.argument(...command.operands).showHelpAfterError(DASH_HINT);
    for (const flag of command.flags) {
      dropServiceLink(flag.envVar);
      parser.addOption(flag);
    }
    refuseRepeats(parser, command.repeatable);
    parser.addHelpText("after", showExamples(command.examples));
    parser.action(async () => onDone((await run(command, parser, io)) ?? 0));
    firstExamples.push(...command.examples.slice(0, 1));
  }
  return program.addHelpText("after", showExamples(firstExamples));
}

/** The parser would keep the last value, and drop the others in silence. */
function refuseRepeats(parser: Parser, repeatable: readonly string[] = []): void {
  const given = new Set<string>();
  for (const option of parser.options) {
    const name = option.attributeName();
    parser.on(`option:${option.name()}`, () => {
      if (given.has(name)) throw new GraupelError("INVALID_ARGUMENT", `${option.long} is set twice. Give it once.`);
      if (!repeatable.includes(name)) given.add(name);
    });
  }
}

/** A command gets the store of `--store-module` as its flag `store`. */
async function run(command: Command, parser: Parser, io: Io): Promise<Awaited<Exit>> {
  const { storeModule: file, ...flags } = readFlags(parser);
  const runWith = (all: object) => command.run(all as never, io, parser.args);
  if (file === undefined) return runWith(flags);
  if (flags.store !== undefined) {
    const [urlFrom, moduleFrom] = ["store", "storeModule"].map((name) => parser.getOptionValueSource(name));
    if (urlFrom === moduleFrom) {
      const both = urlFrom === "env" ? "GRAUPEL_STORE or GRAUPEL_STORE_MODULE" : "--store or --store-module";
      throw new GraupelError("INVALID_ARGUMENT", `Give ${both}, not both.`);
    }
    // A flag overrides either variable.
    if (moduleFrom === "env") return runWith(flags);
  }
  const { adviseFor, loadStoreModule } = await import("./store-module.ts");
  io.exitWhenDone?.();
  const store = await loadStoreModule(file, io.signal);
  io.advise = adviseFor(file);
  try {
    return await runWith({ ...flags, store });
  } finally {
    // The command's outcome stands, as it does when a store from a URL fails to close.
    await store.close().catch(() => {});
  }
}

/** For a Service named graupel or graupel-resp, Kubernetes sets GRAUPEL_PORT or GRAUPEL_RESP_PORT to its address. */
function dropServiceLink(variable = ""): void {
  if (variable.endsWith("_PORT") && /^(tcp|udp|sctp):\/\//.test(process.env[variable] ?? ""))
    delete process.env[variable];
}

function showExamples(examples: readonly string[]): string {
  return `\nExamples:\n${examples.map((line) => `  ${line}`).join("\n")}`;
}

/** The parser takes any value of a switch's variable for "on", `false` included. */
function readFlags(parser: Parser): OptionValues {
  const flags = parser.opts();
  for (const option of parser.options) {
    const name = option.attributeName();
    if (!option.isBoolean() || parser.getOptionValueSource(name) !== "env") continue;
    const text = process.env[option.envVar as string] ?? "";
    if (!/^(true|1|false|0|)$/i.test(text)) throw invalid(option.envVar as string, text, "true, 1, false or 0");
    const off =
      text !== "" && parser.options.some((it) => it.negate && it.attributeName() === name) ? false : undefined;
    flags[name] = /^(true|1)$/i.test(text) || off;
  }
  return flags;
}
