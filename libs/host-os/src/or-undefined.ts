/** For a read whose failure, whatever its cause, only means that there is nothing to go by. */
export function orUndefined<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
