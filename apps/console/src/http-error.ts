/** An error response, with its HTTP status and the text that the viewer sees. */
export class HttpError extends Error {
  constructor(
    readonly status: 400 | 401 | 403 | 404 | 405 | 429 | 503,
    message: string,
  ) {
    super(message);
  }
}
