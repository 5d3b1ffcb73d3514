// The URL of a store on a platform, whose own client finds the server, logs in and sets TLS up.
import { type NetworkStoreOptions, resolveSettings, type StoreKind, type StoreSettings } from "./settings.ts";
import { invalidUrl } from "./url.ts";

export interface PlatformKind extends Omit<StoreKind, "defaultPort" | "maxHosts"> {
  /** What may stand where other URLs have a host. */
  readonly name: RegExp;
  /** The first gives the address of the server, in place of the one that the client would find. */
  readonly clientParameters: readonly [string, ...string[]];
  /** The option that takes the caller's own client, which leaves nothing for those parameters to say. */
  readonly moreOptions: readonly [string];
}

export interface PlatformSettings extends StoreSettings {
  readonly name: string;
  readonly path: string;
}

const PORT = 443;

export function resolvePlatform(platform: PlatformKind, text: string, options: NetworkStoreOptions): PlatformSettings {
  const kind = { ...platform, defaultPort: PORT, maxHosts: 1 };
  const settings = resolveSettings(kind, text, options);
  const { url, parameters } = settings;
  if (!url) throw invalidUrl(kind, "must be text");
  if (url.user || url.password) throw invalidUrl(kind, "takes no login, since the client finds its own");
  const { host: name = "", port } = url.hosts[0] ?? {};
  if (port !== PORT || !kind.name.test(name)) throw invalidUrl(kind, "has a malformed name");

  const [ownClient] = kind.moreOptions;
  for (const parameter of kind.clientParameters.filter((each) => parameters.has(each))) {
    if (!parameters.get(parameter)) throw invalidUrl(kind, `has an empty ${parameter}`);
    if (Reflect.get(options, ownClient)) throw invalidUrl(kind, `has ${parameter}, which your own ${ownClient} sets`);
  }
  const address = parameters.get(kind.clientParameters[0]);
  if (address && !(/^https?:\/\//.test(address) && URL.canParse(address))) {
    throw invalidUrl(kind, `must give ${kind.clientParameters[0]} as a URL that starts with https:// or http://`);
  }
  const title = `${kind.product} store ${name}${url.path && `/${url.path}`}`;
  return { ...settings, name, path: url.path, title: address ? `${title} at ${new URL(address).host}` : title };
}
