// Figures as the manual shows them.
import type { Cells } from "../../test/support/markdown.ts";
import { type Figure, round } from "../suite.ts";
import type { SavedRun } from "./saved-run.ts";

export interface Comparison {
  /** What is done, in the reader's words. */
  readonly task: string;
  /** The start of the row's name in the results. */
  readonly work: string;
  /** The start of our figure's subject, if that is not just `graupel`. */
  readonly ours?: string;
  /** The starts of the other figures' subjects. The fastest is shown. */
  readonly peers: readonly string[];
  /** The peer in the reader's words, if its subject will not do. */
  readonly peerName?: string;
}

/** A ratio that is this near to 1 is within what two runs differ by. */
const NOISE = 1.1;

export function show({ value, unit }: Figure): string {
  return `${round(value)} ${unit}`;
}

/** A unit is either a rate, such as `rows/s`, or a time. */
function speedOf({ value, unit }: Figure): number {
  return unit.endsWith("/s") ? value : 1 / value;
}

export function fastest(figures: readonly Figure[]): Figure {
  return figures.reduce((best, figure) => (speedOf(figure) > speedOf(best) ? figure : best));
}

/** How graupel compares, in bold where it loses. */
export function verdict(ours: Figure, peer: Figure): string {
  const ratio = speedOf(ours) / speedOf(peer);
  const times = (value: number) => value.toLocaleString("en", { maximumSignificantDigits: 2 });
  if (ratio >= NOISE) return `${times(ratio)} times as fast`;
  return ratio > 1 / NOISE ? "about as fast" : `**${times(1 / ratio)} times slower**`;
}

export const COMPARISON_HEADER: Cells = ["task", "graupel", "compared with", "its figure", "graupel is"];

export function compare(run: SavedRun, { task, work, ours, peers, peerName }: Comparison): Cells {
  const [mine, peer] = [run.figure(work, ours), fastest(peers.map((subject) => run.figure(work, subject)))];
  return [task, show(mine), peerName ?? peer.subject, show(peer), verdict(mine, peer)];
}
