import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readJsonFile, writeJsonFile } from '@tender/host-os';
import { z } from 'zod';
import type { Layout } from '../layout.js';
import type { HostInterface } from './host-network.js';

// Linux forwards a packet if the interface that it came in by says so. Tender sets that for single interfaces, and
// never for `all`. So if `all` is on, the owner or Docker wants a router, and the interfaces are theirs.

const switchOf = (name: string) => `/proc/sys/net/ipv4/conf/${name}/forwarding`;
const isOff = (name: string) =>
  existsSync(switchOf(name)) && readFileSync(switchOf(name), 'utf8').trim() === '0';

export function setForwarding(name: string, isOn: boolean): void {
  if (existsSync(switchOf(name)) && isOff(name) === isOn) writeFileSync(switchOf(name), isOn ? '1' : '0');
}

const recordOf = ({ run }: Layout) => join(run, 'forwarding.json');
const readOpened = (layout: Layout) => readJsonFile(recordOf(layout), z.array(z.string())) ?? [];

/** Which interfaces are to forward for pods alone. They are recorded before they are changed. */
export function claimForwarding(layout: Layout, interfaces: readonly HostInterface[]): HostInterface[] {
  const before = readOpened(layout);
  const opened = interfaces.filter(
    ({ name, addresses }) => isOff('all') && (before.includes(name) || (addresses.length > 0 && isOff(name))),
  );
  const names = opened.map(({ name }) => name);
  if (names.join() !== before.join()) writeJsonFile(recordOf(layout), names);
  return opened;
}

export function releaseForwarding(layout: Layout): void {
  if (isOff('all')) for (const name of readOpened(layout)) setForwarding(name, false);
}
