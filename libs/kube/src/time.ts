/** Leases and events take times with exactly six digits after the point. */
export function microTime(date: Date = new Date()): string {
  return date.toISOString().replace('Z', '000Z');
}
