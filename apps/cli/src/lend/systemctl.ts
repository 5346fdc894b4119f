import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

export async function systemctl(...args: string[]): Promise<void> {
  await promisify(execFile)('systemctl', args);
}
