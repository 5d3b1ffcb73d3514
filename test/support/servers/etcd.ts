import { ask } from "./ports.ts";
import type { MemberConfig, Recipe } from "./recipe.ts";

/** One call of etcd's JSON gateway. */
export async function callEtcd(port: number, path: string, body: object, token = ""): Promise<Record<string, unknown>> {
  const response = await fetch(`http://127.0.0.1:${port}/v3/${path}`, {
    method: "POST",
    headers: token ? { authorization: token } : {},
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(10_000),
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const peerUrl = ({ peerPort }: MemberConfig) => `http://127.0.0.1:${peerPort}`;

export const etcd: Recipe = {
  programs: ["etcd"],
  scheme: "etcd",
  login: { user: "root" },
  path: "",
  hasTlsPort: true,
  command(config, args) {
    const { index, directory, port, tlsPort, certificate, cluster } = config;
    const clientUrls = `http://127.0.0.1:${port}${certificate ? `,https://127.0.0.1:${tlsPort}` : ""}`;
    return [
      ...["etcd", `--name=m${index}`, `--data-dir=${directory}/data`],
      ...[`--listen-client-urls=${clientUrls}`, `--advertise-client-urls=${clientUrls}`],
      ...[`--listen-peer-urls=${peerUrl(config)}`, `--initial-advertise-peer-urls=${peerUrl(config)}`],
      `--initial-cluster=${cluster.map((member) => `m${member.index}=${peerUrl(member)}`)}`,
      ...(certificate ? [`--cert-file=${certificate.certFile}`, `--key-file=${certificate.keyFile}`] : []),
      ...args,
    ];
  },
  ping: (_, endpoint) => ask(endpoint, "GET /health HTTP/1.0\r\n\r\n", /^HTTP\S+ 200 /),
  async setUp({ port, password }) {
    if (!password) return;
    await callEtcd(port, "auth/user/add", { name: "root", password });
    await callEtcd(port, "auth/role/add", { name: "root" });
    await callEtcd(port, "auth/user/grant", { user: "root", role: "root" });
    await callEtcd(port, "auth/enable", {});
  },
  freshPath: async (_, n) => `/store${n}`,
  async leads({ port }) {
    const { header, leader } = await callEtcd(port, "maintenance/status", {});
    return (header as { member_id: string }).member_id === leader;
  },
};
