import { execFile } from 'node:child_process';
import { chmod, copyFile, mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import { promisify } from 'node:util';
import type { Uri } from '../wire/messages.js';

const LOOPBACK_HOSTS = ['127.0.0.1', 'localhost', '[::1]'];

const UNPACKERS = [
  { suffix: /\.(tar|tgz|tbz2|txz|tar\.(gz|bz2|xz))$/, program: 'tar', args: ['-xf'] },
  { suffix: /\.gz$/, program: 'gzip', args: ['-d'] },
  { suffix: /\.zip$/, program: 'unzip', args: ['-o'] },
];

/** Puts one URI of a command into the sandbox. */
export async function fetchInto(sandbox: string, uri: Uri, signal: AbortSignal): Promise<void> {
  // As in Mesos, a query stays part of the name.
  const name = uri.output_file ?? basename(uri.value);
  const file = join(sandbox, name);
  if (isAbsolute(name) || !file.startsWith(sandbox + sep))
    throw new Error(`${name} is not a file in the sandbox`);
  await mkdir(dirname(file), { recursive: true });

  const path = uri.value.replace(/^file:\/\/(localhost)?/, '');
  if (isAbsolute(path)) await copyFile(path, file);
  else await writeFile(file, await download(uri.value, signal));

  if (uri.executable) return chmod(file, 0o755);
  const unpacker = uri.extract && UNPACKERS.find(({ suffix }) => suffix.test(file));
  if (unpacker)
    await promisify(execFile)(unpacker.program, [...unpacker.args, file], { cwd: sandbox, signal });
}

async function download(address: string, signal: AbortSignal): Promise<Uint8Array> {
  const url = URL.parse(address);
  if (url?.protocol !== 'http:' || !LOOPBACK_HOSTS.includes(url.hostname))
    throw new Error('the double fetches only absolute paths, file: and http: on loopback');
  const response = await fetch(url, { redirect: 'error', signal });
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return response.bytes();
}
