import { once } from "node:events";
import { readFile } from "node:fs/promises";
import type { Option } from "commander";
import { GraupelError } from "../../core/errors.ts";
import { messageOf } from "../../core/show.ts";
import type { SequenceMode, ServerOptions } from "../../server/api.ts";
import { ROLE_VARIABLE, type WorkersEvent } from "../../server/workers/protocol.ts";
import type { Command } from "../command.ts";
import { afterFailoverFlag, type GeneratorFlags, generatorFlags, integer, setting } from "../flags.ts";
import type { Io } from "../io.ts";
import { keyFlags, readKeys } from "../keys.ts";
import { namedTarget, type TargetFlags, targetFlags } from "../target.ts";

/** Flags that are not named here are the `openServer` options of the same name. */
interface Flags extends TargetFlags, GeneratorFlags {
  readonly workers?: number;
  readonly tokenFile?: string;
  readonly keyFile?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
}

/** Log lines that a stuck reader has left unread. Past this, new ones are dropped. */
const MAX_UNREAD_LOG_BYTES = 1 << 20;

const MAX_WORKERS = 64;

const whole = (notation: string, description: string): Option =>
  setting(notation, description, integer(notation.split(" ")[0] as string, 0, Number.MAX_SAFE_INTEGER));

export const command: Command<Flags> = {
  summary: "Serve IDs over HTTP and the Redis protocol",
  details:
    "Callers' tokens come from GRAUPEL_TOKEN or --token-file, never from an argument; separate several by spaces or lines. With a key in GRAUPEL_KEY or --key-file, and any old keys after it, callers can encode and decode the opaque tokens of graupel mask. Logs are JSON lines on stderr, and the first has the addresses. While the store is away it waits for up to --timeout-ms, live but not ready. SIGTERM drains, hands back the node, and exits with 0.",
  flags: [
    ...targetFlags(),
    setting("--host <address>", "the address to bind; past loopback it needs a token (default: 127.0.0.1)"),
    whole("--port <port>", "the HTTP port, or 0 for any free one (default: 7669)"),
    setting("--socket <path>", "a Unix socket for HTTP, in place of --port"),
    whole("--resp-port <port>", "a port for the Redis protocol, or 0 for any free one (default: none)"),
    setting("--resp-socket <path>", "a Unix socket for the Redis protocol, in place of --resp-port"),
    setting(
      "--workers <count>",
      `how many processes serve, each with its own node: 1 to ${MAX_WORKERS} (default: 1)`,
      integer("--workers", 1, MAX_WORKERS),
    ),
    setting("--token-file <path>", "a file with the token that callers must show"),
    setting("--allow-anonymous", "serve without a token on any address, and under any host name"),
    setting("--tls-cert <path>", "a certificate chain in PEM: both ports then use TLS"),
    setting("--tls-key <path>", "the certificate's key in PEM"),
    ...keyFlags(),
    setting("--sequences <list>", "the sequences to serve, as orders=block,tickets=strict", parseSequences),
    afterFailoverFlag(),
    whole("--max-new-scopes <count>", "how many new scopes callers may start while it runs (default: 0)"),
    whole("--max-connections <count>", "for each protocol, in each worker (default: 10000)"),
    whole("--idle-ms <ms>", "how long a connection may be idle (default: 300000)"),
    whole("--drain-ms <ms>", "how long to serve on after SIGTERM, with /readyz failing (default: 0)"),
    setting("--log-requests", "log a line for each request"),
    ...generatorFlags(),
  ],
  examples: [
    "graupel serve --store ./ids",
    "graupel serve --store $DATABASE_URL --resp-port 7670 --sequences orders=block,tickets=strict",
    "graupel serve --store $DATABASE_URL --workers 4",
    "graupel serve --store $DATABASE_URL --host 0.0.0.0 --token-file /run/secrets/graupel",
  ],
  async run({ workers = 1, tokenFile, keyFile, tlsCert, tlsKey, ...flags }, io) {
    const shared = { ...flags, ...namedTarget(flags), waitForStore: true };
    const role = process.send && process.env[ROLE_VARIABLE];
    if (role === "holder") return (await import("../../server/workers/holder.ts")).runHolder();
    if (role === "worker") return (await import("../../server/workers/worker.ts")).runWorker(shared, io.signal);
    const options: ServerOptions = {
      ...shared,
      tokens: await readTokens(tokenFile),
      tls: await readTls(tlsCert, tlsKey),
      ...(await readAnyKeys(keyFile)),
      signal: io.signal,
      onEvent: logTo(io),
    };
    if (workers > 1) {
      const { runPrimary } = await import("../../server/workers/primary.ts");
      await runPrimary(options, workers, io.signal);
      return 0;
    }
    const { openServer } = await import("../../server/index.ts");
    const server = await openServer(options);
    if (!io.signal.aborted) await once(io.signal, "abort");
    await server.close();
    return 0;
  },
};

/** The server checks each name and mode. */
function parseSequences(text: string): Record<string, SequenceMode> {
  const pairs = text.split(",").map((pair) => /^([^=]*)=?(.*)$/s.exec(pair.trim())?.slice(1) as [string, SequenceMode]);
  if (new Set(pairs.map(([name]) => name)).size === pairs.length) return Object.fromEntries(pairs);
  throw new GraupelError("INVALID_ARGUMENT", "--sequences names a sequence twice.");
}

async function readTokens(file: string | undefined): Promise<string[] | undefined> {
  const variable = process.env.GRAUPEL_TOKEN;
  if (file !== undefined && variable !== undefined) {
    throw new GraupelError("INVALID_ARGUMENT", "Give GRAUPEL_TOKEN or --token-file, not both.");
  }
  const text = file === undefined ? variable : await readSecret("--token-file", file);
  return text?.split(/\s+/).filter((token) => token !== "");
}

async function readAnyKeys(file: string | undefined): Promise<Pick<ServerOptions, "key" | "oldKeys">> {
  if (file === undefined && !process.env.GRAUPEL_KEY) return {};
  const [key, ...oldKeys] = (await readKeys(file)).map((bytes) => Buffer.from(bytes).toString("hex"));
  return { key, oldKeys };
}

async function readTls(cert: string | undefined, key: string | undefined): Promise<ServerOptions["tls"]> {
  if (cert === undefined && key === undefined) return undefined;
  if (cert === undefined || key === undefined) {
    throw new GraupelError("INVALID_ARGUMENT", "--tls-cert and --tls-key go together.");
  }
  return { cert: await readSecret("--tls-cert", cert), key: await readSecret("--tls-key", key) };
}

/** The refusal leaves out the path, where a secret is sometimes pasted by mistake. */
function readSecret(flag: string, path: string): Promise<string> {
  return readFile(path, "utf8").catch((error: unknown) => {
    throw new GraupelError("INVALID_FILE", `The file of ${flag} cannot be read: ${messageOf(error).split(",")[0]}.`);
  });
}

function logTo({ stderr }: Io): (event: WorkersEvent) => void {
  // A log reader that has gone must not take the server with it.
  stderr.on("error", () => {});
  return (event) => {
    if (stderr.writableLength > MAX_UNREAD_LOG_BYTES) return;
    stderr.write(`${JSON.stringify({ time: new Date(), ...event })}\n`);
  };
}
