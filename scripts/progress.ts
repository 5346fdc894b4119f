/** Set-up speaks on standard error only: standard output belongs to the command that follows it. */
export function progress(line: string): void {
  process.stderr.write(`${line}\n`);
}
