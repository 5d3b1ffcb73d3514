import { messageOf } from "../core/show.ts";
import type { Backfill, BackfillEvent } from "./api.ts";
import type { BackfillMinter } from "./minter.ts";

export interface Confirmation {
  /** Opens the store again, for at most `timeoutMs` if that is given. */
  confirm(timeoutMs?: number): Promise<void>;
  /** Whether `close()` confirms too. */
  readonly onClose: boolean;
  readonly from: string;
  readonly emit: (event: BackfillEvent) => void;
}

const CLOSE_TIMEOUT_MS = 10_000;

/** The object that users hold: a minter, and the check that its interval is still its own. */
export function backfillOf(minter: BackfillMinter, { confirm, onClose, from, emit }: Confirmation): Backfill {
  /** How many IDs had been minted when `confirm` last began. Its caller has been told the outcome. */
  let checked = 0;
  let closing: Promise<void> | undefined;

  async function close(): Promise<void> {
    minter.close();
    if (!onClose || minter.status().minted === checked) return;
    await confirm(CLOSE_TIMEOUT_MS).catch((error) => {
      const message = `This backfill's IDs could not be confirmed as its own. ${messageOf(error)}`;
      emit({ type: "unconfirmed", level: "alarm", message, time: from });
    });
  }

  const closeOnce = () => (closing ??= close());
  return {
    layout: minter.layout,
    at: (time) => minter.at(time),
    confirm() {
      checked = minter.status().minted;
      return confirm();
    },
    status: () => minter.status(),
    close: closeOnce,
    [Symbol.asyncDispose]: closeOnce,
  };
}
