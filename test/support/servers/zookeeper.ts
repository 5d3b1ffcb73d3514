import { readFileSync, writeFileSync } from "node:fs";
import { ask, type Endpoint } from "./ports.ts";
import type { Recipe } from "./recipe.ts";

const JAR = "/usr/share/java/zookeeper.jar";
// Netty serves TLS. The manifest of Debian's jar names only some of its parts.
const NETTY = ["codec", "resolver", "transport-native-unix-common"].map((part) => `/usr/share/java/netty-${part}.jar`);

const modeOf = (endpoint: Endpoint) => ask(endpoint, "srvr", /Mode: \w+\n/);

export const zookeeper: Recipe = {
  programs: ["java", JAR],
  scheme: "zookeeper",
  login: { user: "app" },
  path: "",
  hasTlsPort: true,
  async install({ index, directory, port, tlsPort, certificate, cluster }) {
    const settings = [
      ...["tickTime=500", "initLimit=40", "syncLimit=10", "maxSessionTimeout=60000", "maxClientCnxns=0"],
      ...[`dataDir=${directory}`, `clientPort=${port}`, "clientPortAddress=127.0.0.1", "admin.enableServer=false"],
    ];
    if (cluster.length > 1) {
      settings.push(
        ...cluster.map((config) => `server.${config.index + 1}=127.0.0.1:${config.peerPort}:${config.electionPort}`),
      );
    }
    if (certificate) {
      writeFileSync(
        `${directory}/keys.pem`,
        `${readFileSync(certificate.keyFile)}${readFileSync(certificate.certFile)}`,
      );
      settings.push(
        ...[`secureClientPort=${tlsPort}`, "secureClientPortAddress=127.0.0.1", "ssl.clientAuth=none"],
        ...[`ssl.keyStore.location=${directory}/keys.pem`, `ssl.trustStore.location=${certificate.certFile}`],
        "serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
      );
    }
    writeFileSync(`${directory}/myid`, `${index + 1}`);
    writeFileSync(`${directory}/zoo.cfg`, settings.join("\n"));
  },
  command: ({ directory }, args) => [
    ...["java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"],
    ...["-Dzookeeper.preAllocSize=4096", "-Dzookeeper.jmx.log4j.disable=true", ...args],
    ...["-cp", [JAR, ...NETTY].join(":"), "org.apache.zookeeper.server.quorum.QuorumPeerMain", `${directory}/zoo.cfg`],
  ],
  ping: (_, endpoint) => modeOf(endpoint),
  freshPath: async (_, n) => `/store${n}`,
  leads: async ({ port }) => /Mode: (?:leader|standalone)/.test(await modeOf({ port })),
};
