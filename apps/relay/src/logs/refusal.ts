import type { ServerResponse } from 'node:http';

/** The API server shows its user the text of a 400 or a 500, and words of its own for most other codes. */
export class Refusal extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

export function refuse(response: ServerResponse, { code, message }: Refusal): void {
  // Close it: a certificate is checked once a connection, perhaps before the client CA was loaded.
  response.writeHead(code, { 'content-type': 'text/plain; charset=utf-8', connection: 'close' }).end(message);
}
