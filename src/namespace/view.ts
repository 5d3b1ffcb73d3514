import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import type { Shape } from "../layout/shape.ts";
import type { Stored } from "../records/record.ts";
import type { Steps } from "../records/steps.ts";
import { type Meta, notInitialized, readMeta, spareOf, updateMeta } from "./meta.ts";
import { type Namespace, type NamespaceRequest, openNamespace, withLayout } from "./namespace.ts";

/** What a client that outlives its opening knows of its namespace. */
export class NamespaceView {
  readonly name: string;
  readonly shape: Shape;
  #meta: Stored<Meta>;

  /** Opens a namespace to write in it, and adds what an earlier release left out of its record. */
  static *open(request: NamespaceRequest, runtime: Runtime): Steps<NamespaceView> {
    const { namespace } = request;
    const { meta, shape } = yield* openNamespace(request, runtime);
    const complete = ({ record }: Stored<Meta>) =>
      record.spare === undefined ? { ...record, spare: spareOf(record) } : record;
    const known = meta.record.spare === undefined ? yield* updateMeta(namespace, meta, complete, runtime) : meta;
    return new NamespaceView(namespace, withLayout(namespace, known, shape));
  }

  private constructor(name: string, { meta, shape }: Namespace) {
    this.name = name;
    this.shape = shape;
    this.#meta = meta;
  }

  /** As it was last read. */
  get meta(): Meta {
    return this.#meta.record;
  }

  /** @throws `NOT_INITIALIZED`, `LAYOUT_MISMATCH` */
  *refresh(): Steps<Meta> {
    const meta = yield* readMeta(this.name);
    if (meta === undefined) throw notInitialized(this.name);
    const [was, is] = [JSON.stringify(this.meta.layout), JSON.stringify(meta.record.layout)];
    if (is !== was) {
      throw new GraupelError(
        "LAYOUT_MISMATCH",
        `The layout of "${this.name}" changed from ${was} to ${is} while in use.`,
      );
    }
    this.#meta = meta;
    return meta.record;
  }
}
