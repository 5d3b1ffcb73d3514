export function sum(counts: Iterable<number>): number {
  return [...counts].reduce((total, count) => total + count, 0);
}

export function showCount(count: number): string {
  return count.toLocaleString("en");
}
