import { gunzipSync } from "node:zlib";
import type { Reply } from "./http/replies.ts";

/** Put in by the build, from web/. As constants they survive an application's bundler, which a file would not. */
declare const GRAUPEL_PAGE_GZIP: string | undefined;
declare const GRAUPEL_PAGE_POLICY: string | undefined;

const built = typeof GRAUPEL_PAGE_POLICY === "string";

/** The web page. It holds no data, so it needs no token: it asks its reader for one. */
export const PAGE: Reply = {
  status: 200,
  type: "text/html; charset=utf-8",
  body: built
    ? gunzipSync(Buffer.from(GRAUPEL_PAGE_GZIP as string, "base64")).toString()
    : "The page is made by the build.",
  headers: {
    // Only a header can forbid framing; the rest of the policy is in the page too.
    "content-security-policy": `${built ? GRAUPEL_PAGE_POLICY : "default-src 'none'"}; frame-ancestors 'none'`,
    "x-content-type-options": "nosniff",
  },
};
