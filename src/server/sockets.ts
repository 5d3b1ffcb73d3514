import type { Socket } from "node:net";
import { LINGER_MS } from "./limits.ts";

/**
 * Sends the last bytes and the end of the stream, and gives the caller a moment to close its side. Closing ours while
 * it still writes would reset the connection, and it could lose replies that it has yet to read.
 */
export function endGently(socket: Socket, last = ""): void {
  socket.end(last, () => {
    if (socket.destroyed) return;
    const timer = setTimeout(() => socket.destroy(), LINGER_MS);
    socket.once("close", () => clearTimeout(timer));
  });
}
