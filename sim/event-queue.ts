export interface ScheduledEvent {
  readonly atMs: number;
  readonly order: number;
  /** Cleared to cancel. */
  action: (() => void) | undefined;
}

function precedes(a: ScheduledEvent, b: ScheduledEvent): boolean {
  return a.atMs < b.atMs || (a.atMs === b.atMs && a.order < b.order);
}

/** What is to happen, earliest first, and at equal times in the order that it was added. A binary heap. */
export class EventQueue {
  readonly #heap: ScheduledEvent[] = [];
  #added = 0;

  add(atMs: number, action: () => void): ScheduledEvent {
    const heap = this.#heap;
    const event = { atMs, order: this.#added++, action };
    let index = heap.length;
    while (index > 0 && precedes(event, heap[(index - 1) >> 1] as ScheduledEvent)) {
      heap[index] = heap[(index - 1) >> 1] as ScheduledEvent;
      index = (index - 1) >> 1;
    }
    heap[index] = event;
    return event;
  }

  /** Removes the next event before `endMs` that was not cancelled. */
  takeBefore(endMs: number): ScheduledEvent | undefined {
    for (let first = this.#heap[0]; first !== undefined && first.atMs < endMs; first = this.#heap[0]) {
      this.#removeFirst();
      if (first.action !== undefined) return first;
    }
    return undefined;
  }

  #removeFirst(): void {
    const heap = this.#heap;
    const last = heap.pop() as ScheduledEvent;
    if (heap.length === 0) return;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1] as ScheduledEvent, heap[child] as ScheduledEvent))
        child++;
      if (!precedes(heap[child] as ScheduledEvent, last)) break;
      heap[index] = heap[child] as ScheduledEvent;
      index = child;
    }
    heap[index] = last;
  }
}
