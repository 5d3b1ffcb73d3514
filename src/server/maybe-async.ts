/** Goes on at once with a value that is ready. Most replies are, and an `await` would cost more than making them. */
export function andThen<T, U>(value: T | Promise<T>, next: (value: T) => U | Promise<U>): U | Promise<U> {
  return value instanceof Promise ? value.then(next) : next(value);
}
