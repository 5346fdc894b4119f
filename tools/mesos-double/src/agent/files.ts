import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { join, sep } from 'node:path';
import { Refusal, type Exchange } from '../wire/endpoint.js';

export const FILES_PATHS = ['/files/debug', '/files/browse', '/files/download'];

/** GET /files/*. As on an agent with default flags, it asks nobody who they are, and keeps ended executors' sandboxes. */
export function serveFiles(sandboxes: readonly string[], { request, response }: Exchange): void {
  const { pathname, searchParams } = new URL(request.url ?? '', 'http://agent');
  const answer = (body: unknown) =>
    void response.writeHead(200, { 'Content-Type': 'application/json' }).end(JSON.stringify(body));
  if (pathname === '/files/debug') return answer(Object.fromEntries(sandboxes.map((path) => [path, path])));

  const path = searchParams.get('path');
  if (!path) throw new Refusal(400, "Expecting 'path=value' in query.", 'none');
  const sandbox = sandboxes.find((folder) => isWithin(path, folder));
  if (!sandbox || !existsSync(path)) throw new Refusal(404, '', 'none');
  const real = realpathSync(path);
  if (!isWithin(real, realpathSync(sandbox))) throw new Refusal(400, `'${path}' is inaccessible`, 'none');

  const isFolder = lstatSync(real).isDirectory();
  if (pathname === '/files/browse')
    return answer((isFolder ? readdirSync(real) : []).flatMap((name) => describe(join(path, name))));
  if (isFolder) throw new Refusal(400, 'Cannot download a directory.', 'none');
  response.writeHead(200, { 'Content-Type': 'application/octet-stream' }).end(readFileSync(real));
}

const isWithin = (path: string, folder: string) => (path + sep).startsWith(folder + sep);

/** Of Mesos's fields it has the path, the size, and the first letter of the mode. */
function describe(path: string): object[] {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats
    ? [{ path, size: stats.size, mode: stats.isDirectory() ? 'd' : stats.isFile() ? '-' : '?' }]
    : [];
}
