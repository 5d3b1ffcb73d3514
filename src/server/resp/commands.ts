// The commands that draw or convert values, and those that clients send on connecting.
import { isUtf8 } from "node:buffer";
import { type ErrorCode, GraupelError } from "../../core/errors.ts";
import { show } from "../../core/show.ts";
import { VERSION } from "../../core/version.ts";
import type { Caller } from "../connection.ts";
import { parseCount } from "../ids.ts";
import { MAX_INCREMENT } from "../limits.ts";
import type { Pieces } from "../listing.ts";
import { andThen } from "../maybe-async.ts";
import type { Service } from "../service.ts";
import type { Direction } from "../token-codec.ts";
import { bulk, bulks, EMPTY_ARRAY, failure, integer, map, OK } from "./replies.ts";

/** What the commands of one connection share. */
export interface Session {
  readonly service: Service;
  readonly caller: Caller;
  authenticated: boolean;
  version: 2 | 3;
  /** Set to close the connection after this reply. */
  quitting: boolean;
}

/** A reply that is not ready yet. */
export interface PendingReply {
  /** Never rejects. */
  readonly text: Promise<Pieces>;
  /** Whether the connection's later commands must wait for it. */
  readonly exclusive: boolean;
  /** The sequence or the scope that it waits for, if any. */
  readonly counter?: string;
}

interface Command {
  readonly usage: string;
  /** The fewest and the most words, its name included. */
  readonly words: readonly [number, number];
  /** Whether it may come before the token. */
  readonly open?: true;
  run(session: Session, words: readonly string[]): string | PendingReply;
}

const ANY = Number.POSITIVE_INFINITY;
/** Clients choose their handshake by this, and 6.0 is the first with HELLO. */
const REDIS_VERSION = "6.0.0";

const NEXT: Command = {
  usage: "NEXT [count [format [prefix]]]",
  words: [1, 4],
  run(session, words) {
    const reply = words.length === 1 ? andThen(session.service.ids.next(), bulk) : nextMany(session, words);
    return inOrder(session, reply);
  },
};

const COMMANDS = new Map<string, Command>(
  (
    [
      NEXT,
      { usage: "INCR sequence[:scope]", words: [2, 2], run: increment },
      { usage: "INCRBY sequence[:scope] count", words: [3, 3], run: increment },
      { usage: "ENCODE prefix id [id…]", words: [3, ANY], run: converting("encode") },
      { usage: "DECODE prefix token [token…]", words: [3, ANY], run: converting("decode") },
      { usage: "AUTH [user] token", words: [2, 3], open: true, run: (session, words) => logIn(session, words.at(-1)) },
      { usage: "HELLO [2|3 [AUTH user token] [SETNAME name]]", words: [1, 7], open: true, run: hello },
      { usage: "PING [text]", words: [1, 2], run: (_, [, text]) => (text === undefined ? "+PONG\r\n" : bulk(text)) },
      { usage: "ECHO text", words: [2, 2], run: (_, [, text]) => bulk(text as string) },
      { usage: "SELECT 0", words: [2, 2], run: select },
      { usage: "CLIENT SETNAME|SETINFO …", words: [2, ANY], run: client },
      { usage: "INFO [section…]", words: [1, ANY], run: info },
      { usage: "COMMAND …", words: [1, ANY], run: () => EMPTY_ARRAY },
      { usage: "QUIT", words: [1, ANY], open: true, run: quit },
    ] satisfies Command[]
  ).map((command) => [command.usage.split(" ")[0] as string, command]),
);

/** Answers one command. It never throws. */
export function execute(session: Session, words: readonly string[]): string | PendingReply {
  const name = words[0] as string;
  const command = name === "NEXT" ? NEXT : COMMANDS.get(name.toUpperCase());
  // An unknown word may be a token that was pasted in the wrong place.
  session.service.logRequest?.("resp", command === undefined ? "(unknown)" : name.toUpperCase());

  if (command === undefined) return unknownCommand(session, name);
  if (!session.authenticated && !command.open) {
    return refuse(session, "NOAUTH", "UNAUTHORIZED", "Authentication required. Give the token as the password.");
  }
  if (words.length < command.words[0] || words.length > command.words[1])
    return misuse(session, `Use ${command.usage}.`);
  try {
    return command.run(session, words);
  } catch (error) {
    return fail(session, error);
  }
}

export function fail({ service }: Session, error: unknown): string {
  return failure(service.failure("resp", error));
}

function refuse({ service }: Session, firstWord: string, code: ErrorCode, message: string): string {
  return failure(service.failure("resp", new GraupelError(code, message)), firstWord);
}

function misuse(session: Session, message: string): string {
  return fail(session, new GraupelError("INVALID_ARGUMENT", message));
}

function pending(session: Session, text: Promise<Pieces>, exclusive: boolean): PendingReply {
  return { text: text.catch((error) => fail(session, error)), exclusive };
}

/** Exclusive, so that the IDs on a connection rise in the order of their replies, and it has one batch at a time. */
function inOrder(session: Session, reply: Pieces | Promise<Pieces>): string | PendingReply {
  return typeof reply === "string" ? reply : pending(session, Promise.resolve(reply), true);
}

function nextMany({ service, caller }: Session, [, digits, format, prefix]: readonly string[]) {
  const count = parseCount(digits);
  return caller.schedule(count, () => andThen(service.ids.nextMany(count, format, prefix), bulks));
}

function converting(direction: Direction): Command["run"] {
  return (session, [, prefix, ...values]) => {
    const convert = () => bulks(session.service.codec.convert(direction, prefix, values));
    return inOrder(session, session.caller.schedule(values.length, convert));
  };
}

/** A sequence's name has no colon, so the first one starts the scope. */
function increment(session: Session, [, key = "", count = "1"]: readonly string[]): string | PendingReply {
  const bytes = Buffer.from(key, "latin1");
  if (!isUtf8(bytes)) return misuse(session, "A key must be text in UTF-8.");
  const [name, scope] = bytes.toString().split(/:(.*)/s) as [string, string?];
  const last = session.service.sequences.increment(name, scope, parseCount(count, MAX_INCREMENT));
  return { ...pending(session, last.then(integer), false), counter: key };
}

/** In Redis's own words, by which clients learn that they can do without a command. */
function unknownCommand(session: Session, name: string): string {
  const hint = /^(multi|exec)$/i.test(name)
    ? "There are no transactions: use a plain pipeline, as pipeline(transaction=False) in Python"
    : `There are: ${[...COMMANDS.keys()].join(", ")}`;
  return refuse(session, "ERR", "NOT_FOUND", `unknown command ${show(name)}. ${hint}.`);
}

/** The user name is ignored. A server with no token takes any, so that callers can be given theirs first. */
function logIn(session: Session, token = ""): string {
  const { isToken } = session.service.settings;
  if (isToken !== undefined && !isToken(token))
    return refuse(session, "WRONGPASS", "UNAUTHORIZED", "That is not the token.");
  session.authenticated = true;
  return OK;
}

function hello(session: Session, [, asked = String(session.version), ...options]: readonly string[]): string {
  if (asked !== "2" && asked !== "3")
    return refuse(session, "NOPROTO", "INVALID_ARGUMENT", "The versions are 2 and 3.");
  while (options.length > 0) {
    const option = options.shift()?.toUpperCase();
    if (option === "AUTH" && options.length >= 2) {
      const reply = logIn(session, options.splice(0, 2)[1]);
      if (reply !== OK) return reply;
    } else if (option !== "SETNAME" || options.shift() === undefined) {
      return misuse(session, "HELLO takes AUTH user token, and SETNAME name.");
    }
  }
  if (!session.authenticated) return refuse(session, "NOAUTH", "UNAUTHORIZED", "Send AUTH first, or with HELLO.");
  session.version = asked === "3" ? 3 : 2;
  const facts = {
    server: bulk("graupel"),
    version: bulk(REDIS_VERSION),
    proto: integer(session.version),
    id: integer(0),
    mode: bulk("standalone"),
    role: bulk("master"),
    modules: EMPTY_ARRAY,
  };
  return map(facts, session.version);
}

/** Taking another number would let two callers believe that their counters are apart. */
function select(session: Session, [, database]: readonly string[]): string {
  return database === "0" ? OK : misuse(session, "There is only database 0.");
}

function client(session: Session, [, action = ""]: readonly string[]): string {
  if (/^(setname|setinfo)$/i.test(action)) return OK;
  return refuse(session, "ERR", "NOT_FOUND", `unknown subcommand ${show(action)}. There are: SETNAME, SETINFO.`);
}

function info({ service }: Session): string {
  const status = service.status();
  const { node = -1, minted = 0, grantLeftMs = 0 } = status ?? {};
  const lines = [
    ...[
      "# Server",
      `redis_version:${REDIS_VERSION}`,
      "redis_mode:standalone",
      "role:master",
      `loading:${status ? 0 : 1}`,
    ],
    ...["# Graupel", `graupel_version:${VERSION}`, `node:${node}`, `minted:${minted}`, `grant_left_ms:${grantLeftMs}`],
  ];
  return bulk(`${lines.join("\r\n")}\r\n`);
}

function quit(session: Session): string {
  session.quitting = true;
  return OK;
}
