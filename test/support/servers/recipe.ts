import type { Endpoint } from "./ports.ts";
import type { Sandbox } from "./processes.ts";

/** Self-signed, so `certFile` is its own authority. */
export interface Certificate {
  readonly certFile: string;
  readonly keyFile: string;
}

/** The directory, ports and credentials of one member of a server. */
export interface MemberConfig {
  readonly index: number;
  readonly directory: string;
  /** Serves without TLS, whatever else does. */
  readonly port: number;
  readonly tlsPort: number;
  readonly peerPort: number;
  readonly electionPort: number;
  readonly password?: string | undefined;
  /** The size that was asked for, if one was. */
  readonly members?: number | undefined;
  readonly programFolder?: string | undefined;
  readonly certificate: Certificate | undefined;
  /** Every member, this one included. */
  readonly cluster: readonly MemberConfig[];
}

/** A row of a query's answer, by column name. */
export type Row = Readonly<Record<string, unknown>>;

/** How to run one kind of server. */
export interface Recipe {
  readonly programs: readonly string[];
  /** The account to run as in place of root. */
  readonly user?: string;
  /** What ends it without a trace, if `KILL` does not. */
  readonly stopSignal?: string;
  readonly scheme: string;
  readonly login: { readonly user: string; readonly always?: boolean };
  /** For a platform, whose URL has no login and no host: the parameters that lead its client to this server. */
  parameters?(config: MemberConfig): string;
  readonly path: string;
  readonly alwaysTls?: boolean;
  /** Whether TLS is on `tlsPort`. Otherwise a client asks for it on `port`. */
  readonly hasTlsPort?: boolean;
  /** Before the first start. */
  install?(config: MemberConfig, sandbox: Sandbox): Promise<unknown>;
  command(config: MemberConfig, args: readonly string[]): string[];
  /** Rejects until the member answers a request on this endpoint. It is called for each, after every start. */
  ping(config: MemberConfig, endpoint: Endpoint): Promise<unknown>;
  /** After the first start, on one member. */
  setUp?(config: MemberConfig): Promise<unknown>;
  /** The URL path of the nth empty store. */
  freshPath(config: MemberConfig, n: number): Promise<string>;
  leads?(config: MemberConfig): Promise<boolean>;
}
