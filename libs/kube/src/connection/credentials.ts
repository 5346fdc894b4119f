import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { setTimeout } from 'node:timers/promises';
import { messageOf } from '../errors.js';
import type { Kubeconfig } from './kubeconfig.js';

const PLUGIN_TIMEOUT_MS = 12_000;

/** The TLS options and headers that the kubeconfig gives now. This may run its credential plugin. */
export async function applyCredentials(config: Kubeconfig) {
  const headers: Record<string, string> = {};
  const options: RequestOptions = { headers };
  const timeout = setTimeout(PLUGIN_TIMEOUT_MS, undefined, { ref: false }).then(() => {
    throw new Error(`no answer in ${PLUGIN_TIMEOUT_MS / 1000} s`);
  });
  await Promise.race([config.applyToHTTPSOptions(options), timeout]).catch((error: unknown) => {
    const plugin = (config.getCurrentUser()?.exec as { command?: string } | undefined)?.command;
    // The JSON parser's message quotes what the plugin printed, which may be a token.
    const why = error instanceof SyntaxError ? 'it did not print an ExecCredential' : messageOf(error).trim();
    throw new Error(
      `${plugin ? `the credential plugin ${plugin}` : 'reading the credentials'} failed: ${why || 'it gave no reason'}`,
    );
  });
  const { ca, cert, key, servername, rejectUnauthorized = true, auth } = options;
  if (auth) headers.Authorization = `Basic ${Buffer.from(auth).toString('base64')}`;
  if (config.tokenFile) headers.Authorization = `Bearer ${(await readFile(config.tokenFile, 'utf8')).trim()}`;
  return { tls: { ca, cert, key, servername, rejectUnauthorized }, headers };
}
