// Requests to the sidecar that served the page, and the token that they may need.
import { type Child, h, labelled, problem } from "./dom.ts";

const TIMEOUT_MS = 10_000;

/** In memory only: never in the link, and never stored. */
let token = "";

/** False for a page that was opened from a file, which may ask nothing of anybody. */
export const isServed: boolean = location.protocol !== "file:";

/** `path` is relative, so that a proxy may put the sidecar under a prefix. Rejects if there is no answer. */
export function fetchFromSidecar(path: string): Promise<Response> {
  const headers: HeadersInit = token === "" ? {} : { authorization: `Bearer ${token}` };
  return fetch(path, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
}

/** For after a 401. The token that is entered serves every view. */
export function tokenForm(action: string, retry: () => void, { focus = true }: { focus?: boolean } = {}): Child {
  const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off" });
  const button = h("button", { className: "primary" }, action);
  const form = h("form", { className: "controls" }, labelled("Token", input, "wide"), button);
  form.onsubmit = (event) => {
    event.preventDefault();
    button.disabled = true;
    token = input.value.trim();
    retry();
  };
  if (focus || token !== "") queueMicrotask(() => input.focus());
  return [form, token !== "" && problem("That is not the token.")];
}
