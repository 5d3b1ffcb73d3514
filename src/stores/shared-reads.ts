/**
 * Keeps one read under way for each key. Callers who come meanwhile share the next one, so none gets an answer that is
 * older than its call.
 */
export function shareReads<T>(read: (key: string) => Promise<T>): (key: string) => Promise<T> {
  const underWay = new Map<string, Promise<T>>();
  const queued = new Map<string, Promise<T>>();

  function send(key: string): Promise<T> {
    const answer = underWay.get(key) ?? read(key).finally(() => underWay.delete(key));
    queued.delete(key);
    underWay.set(key, answer);
    return answer;
  }

  return (key) => {
    const sendNext = () => send(key);
    const next = queued.get(key) ?? underWay.get(key)?.then(sendNext, sendNext);
    if (next) queued.set(key, next);
    return next ?? send(key);
  };
}
