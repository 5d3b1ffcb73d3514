// The events that mark a server's life, whether it is one process or several.
import type { ServerEvent } from "./api.ts";

export const DRAINING: ServerEvent = {
  type: "draining",
  level: "info",
  message: "Shutting down: answering the calls under way.",
};

export const CLOSED: ServerEvent = { type: "closed", level: "info", message: "Closed." };

/** Keeps events back so that `listening` comes first: whoever asked for port 0 reads the address there. */
export function listeningFirst<Event extends { type: string }>(emit: (event: Event) => void): (event: Event) => void {
  let keptBack: Event[] | undefined = [];
  return (event) => {
    if (keptBack === undefined) return emit(event);
    if (event.type !== "listening") return void keptBack.push(event);
    const events = [event, ...keptBack];
    keptBack = undefined;
    for (const each of events) emit(each);
  };
}
