import { Redis } from "ioredis";
import { command } from "../servers/redis-admin.ts";
import type { Operations } from "./operations.ts";

async function withClient<T>(url: URL, use: (client: Redis) => Promise<T>): Promise<T> {
  const client = new Redis(`${url}`, { retryStrategy: null }).on("error", () => {});
  return use(client).finally(() => client.disconnect());
}

/** Redis loads its own backup only as it starts, which is a disk snapshot. Into a running server, keys go by RESTORE. */
export const redis: Operations = {
  programs: [],
  dataDirectory: async (port) => ((await command(port, "CONFIG", "GET", "dir")) as string[])[1] as string,
  async dump(url) {
    const saved = await withClient(url, async (client) => {
      const keys = await client.keys("*");
      const replies = await keys.reduce((all, key) => all.dumpBuffer(key), client.multi()).exec();
      return keys.map((key, n) => ({ key, bytes: replies?.[n]?.[1] as Buffer }));
    });
    return () =>
      withClient(url, async (client) => {
        for (const { key, bytes } of saved) await client.restore(key, 0, bytes, "REPLACE");
      });
  },
  wipe: (url) => withClient(url, (client) => client.flushdb()),
};
