import type { Store } from "../contract.ts";

export declare function mongodbStore(url: string): Store;
