// A server for each test, since these run side by side and each does as it likes to its own.
import type { TestContext } from "vitest";
import { type Server, type ServerKind, startServer } from "../support/servers.ts";

export async function ownServer(kind: ServerKind, { onTestFinished }: TestContext): Promise<Server> {
  const server = await startServer(kind);
  onTestFinished(() => server.stop());
  return server;
}
