import { createHash } from "node:crypto";
import { networkInterfaces, hostname as ownHostname } from "node:os";
import { checkOptions, invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { show } from "../core/show.ts";
import type { Layout } from "../layout/layout.ts";
import { defaultRanges } from "../layout/node-set.ts";
import { type LayoutName, resolveLayout } from "../layout/presets.ts";

/** What `nodeFromHost` takes. */
export interface HostNodeOptions {
  /**
   * - `ordinal`: the number that ends a StatefulSet pod's name, as in `orders-3`.
   * - `address`: the low bits of the host's private IPv4 address.
   * - `hostname`: a hash of the host's name, among the nodes that a store leases by default.
   */
  readonly from: "ordinal" | "address" | "hostname";
  /** Default: `layouts.default`. */
  readonly layout?: Layout | LayoutName | undefined;
  /** Used in place of this host's own name. */
  readonly hostname?: string | undefined;
  /** Used in place of this host's own address, and needed if it has several. */
  readonly address?: string | undefined;
}

/** A node, and what it takes for it to be this host's alone. */
export interface HostNode {
  readonly node: number;
  /** The name or address that it came from. */
  readonly source: string;
  /** When another host gets the same node, in words. */
  readonly collidesWhen: string;
}

const OCTET = "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
/** RFC 1918, and the shared space of RFC 6598, which clusters use for pods. */
const PRIVATE_IPV4 = new RegExp(
  `^(?:10\\.${OCTET}|172\\.(?:1[6-9]|2\\d|3[01])|192\\.168|100\\.(?:6[4-9]|[7-9]\\d|1[01]\\d|12[0-7]))(?:\\.${OCTET}){2}$`,
);

/**
 * Derives a node from this host. Every way of doing so can give two hosts the same node, and gives it to all processes
 * of one host. Pinned in `openGenerator`, such a clash is an error. In `createStaticGenerator` it is duplicate IDs.
 * @throws `INVALID_NODE` when the host has no such ordinal or address, or it does not fit the layout.
 */
export function nodeFromHost(options: HostNodeOptions): HostNode {
  checkOptions("nodeFromHost", options, ["from", "layout", "hostname", "address"]);
  const { from, layout = "default", hostname = ownHostname(), address } = options;
  if (typeof hostname !== "string" || hostname === "") throw invalid("hostname", hostname, "a host's name");
  const shape = resolveLayout(layout);
  if (from === "ordinal") return fromOrdinal(hostname, shape.nodeCount);
  if (from === "address") return fromAddress(address === undefined ? ownAddress() : address, shape.nodeCount);
  if (from === "hostname") return fromHash(hostname, defaultRanges(shape.nodeCount).leasable.last + 1);
  throw invalid("from", from, `"ordinal", "address" or "hostname"`);
}

function fromOrdinal(source: string, nodeCount: number): HostNode {
  const node = Number(/^[^.]+-(0|[1-9]\d*)(?:\.|$)/.exec(source)?.[1]);
  if (!(node < nodeCount)) {
    const expected = `a StatefulSet pod's, ending in an ordinal from 0 to ${nodeCount - 1}`;
    throw invalid("The host's name", source, expected, "INVALID_NODE");
  }
  const collidesWhen =
    "Another StatefulSet or cluster mints for the same data, or a pod is force-deleted while it still runs.";
  return { node, source, collidesWhen };
}

function fromAddress(source: string, nodeCount: number): HostNode {
  if (typeof source !== "string" || !PRIVATE_IPV4.test(source)) {
    throw invalid("address", source, "a private IPv4 address", "INVALID_NODE");
  }
  const bits = Math.min(Math.log2(nodeCount), 32);
  const node = source.split(".").reduce((value, octet) => value * 256 + Number(octet), 0) % nodeCount;
  const collidesWhen = `Two addresses share their low ${bits} bits, as they can unless all hosts are in one /${32 - bits} network.`;
  return { node, source, collidesWhen };
}

function fromHash(source: string, nodeCount: number): HostNode {
  const node = createHash("sha256").update(source).digest().readUIntBE(0, 6) % nodeCount;
  const evenOdds = Math.ceil(0.5 + Math.sqrt(0.25 + 2 * Math.LN2 * nodeCount));
  const collidesWhen = `Two names hash alike, by chance: 1 in ${nodeCount} for any two hosts, and even odds among about ${evenOdds}.`;
  return { node, source, collidesWhen };
}

function ownAddress(): string {
  const addresses = Object.values(networkInterfaces())
    .flatMap((entries = []) => entries.map(({ address }) => address))
    .filter((address) => PRIVATE_IPV4.test(address));
  if (addresses.length === 1) return addresses[0] as string;
  // The first of several is often a container bridge, whose address is the same on every host.
  const found = addresses.length === 0 ? "no private IPv4 address" : `several: ${addresses.map(show).join(", ")}`;
  throw new GraupelError("INVALID_NODE", `This host has ${found}. Name one with the address option.`);
}
