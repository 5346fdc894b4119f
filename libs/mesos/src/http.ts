import { Agent, request, type Dispatcher } from 'undici';
import { MesosHttpError } from './errors.js';

/** How long a master or an agent may take to start its answer. */
export const ANSWER_TIMEOUT_MS = 10_000;
const MAX_ERROR_BYTES = 4096;
const MAX_ERROR_CHARACTERS = 500;
/** A refusal may quote the request, where task data is a long run of base64. */
const ENCODED_DATA = /[A-Za-z0-9+/]{40,}=*/g;

export interface Endpoint {
  readonly url: URL;
  readonly dispatcher: Dispatcher;
  readonly headers: Readonly<Record<string, string>>;
  /** Kept out of errors. */
  readonly secrets: readonly string[];
}

/** A stream may be silent for half an hour, so bodies have no timeout. */
export const newDispatcher = (connect?: Agent.Options['connect']): Dispatcher =>
  new Agent({
    connect,
    bodyTimeout: 0,
    headersTimeout: ANSWER_TIMEOUT_MS,
    connectTimeout: ANSWER_TIMEOUT_MS,
  });

export function post(
  endpoint: Endpoint,
  call: object,
  signal: AbortSignal,
): Promise<Dispatcher.ResponseData> {
  return request(endpoint.url, {
    method: 'POST',
    dispatcher: endpoint.dispatcher,
    // Mesos compares the content type as a string, so it must have no charset.
    headers: { 'content-type': 'application/json', accept: 'application/json', ...endpoint.headers },
    body: JSON.stringify(call),
    signal,
  });
}

/** Resolves when Mesos has received the call, which is not to say that it is done. */
export async function send(endpoint: Endpoint, call: object): Promise<void> {
  const response = await post(endpoint, call, AbortSignal.timeout(ANSWER_TIMEOUT_MS));
  if (response.statusCode !== 202) throw await refusalOf(response, endpoint);
  await response.body.dump();
}

export async function refusalOf(
  { statusCode, body }: Dispatcher.ResponseData,
  { secrets }: Endpoint,
): Promise<MesosHttpError> {
  let start = Buffer.alloc(0);
  for await (const chunk of body as AsyncIterable<Buffer>) {
    start = Buffer.concat([start, chunk]);
    if (start.length >= MAX_ERROR_BYTES) break;
  }
  const text = secrets
    .filter(Boolean)
    .reduce((rest, secret) => rest.replaceAll(secret, '[hidden]'), start.toString())
    .replace(ENCODED_DATA, '[hidden]');
  return new MesosHttpError(statusCode, text.trim().slice(0, MAX_ERROR_CHARACTERS));
}
