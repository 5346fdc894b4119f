/** A request that is not answered, with the HTTP status and the words that the viewer gets. */
export class Refusal extends Error {
  constructor(
    readonly status: 400 | 401 | 403 | 404 | 405 | 429 | 503,
    message: string,
  ) {
    super(message);
  }
}
