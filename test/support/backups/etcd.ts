import { rmSync } from "node:fs";
import { type Operations, runProgram } from "./operations.ts";

/** The flags from which a member works out its own ID and its cluster's, and where it keeps its data. */
const MEMBER_FLAG = /^--(?:name|data-dir|initial-[a-z-]+)=/;
const DATA_FLAG = "--data-dir=";

async function flagsOf(port: number): Promise<string[]> {
  const { cmdline } = await (await fetch(`http://127.0.0.1:${port}/debug/vars`)).json();
  return (cmdline as string[]).filter((flag) => MEMBER_FLAG.test(flag));
}

const directoryIn = (flags: string[]) => `${flags.find((flag) => flag.startsWith(DATA_FLAG))?.slice(DATA_FLAG.length)}`;
const etcdctl = (url: URL, ...args: string[]) => runProgram("etcdctl", `--endpoints=${url.host}`, ...args);

/** A snapshot holds every store of the cluster, and is restored while that is down, with the flags that it had. */
export const etcd: Operations = {
  programs: ["etcdctl"],
  dataDirectory: async (port) => directoryIn(await flagsOf(port)),
  async dump(url, file, server) {
    await etcdctl(url, "snapshot", "save", file);
    const members = await Promise.all(server.members.map(({ port }) => flagsOf(port)));
    return async () => {
      await server.kill();
      for (const flags of members) {
        rmSync(directoryIn(flags), { recursive: true });
        await etcdctl(url, "snapshot", "restore", file, ...flags);
      }
      await server.restart();
    };
  },
  wipe: (url) => etcdctl(url, "del", "--prefix", `${url.pathname}/graupel/`),
};
