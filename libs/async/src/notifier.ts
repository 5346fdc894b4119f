/** Lets a loop sleep until something happens, or until a time has passed. */
export class Notifier {
  private readonly sleepers = new Set<() => void>();

  notify(): void {
    for (const wake of this.sleepers) wake();
  }

  wait(ms: number, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        signal.removeEventListener('abort', wake);
        this.sleepers.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, Math.max(ms, 0));
      signal.addEventListener('abort', wake);
      this.sleepers.add(wake);
    });
  }
}
