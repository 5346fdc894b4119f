import { refuseNewerFormat } from '@tender/contracts';
import { readJsonFile, writeJsonFile } from '@tender/host-os';
import { z } from 'zod';
import type { Layout } from '../layout.js';

/** The format of every file on the tmpfs. */
const FORMAT = 2;

const Marker = z.object({
  format: z.int(),
  /** Only in format 1. */
  wasForwarding: z.boolean().optional(),
  /** It began in format 1, whose shims answer only a containerd in root's group. */
  isMigrated: z.boolean().optional(),
});

/** Nothing unless the host has been set up whole. */
export const readMarker = (layout: Layout) => readJsonFile(layout.marker, Marker);

export const writeMarker = (layout: Layout, fields: { isMigrated?: true } = {}) =>
  writeJsonFile(layout.marker, { format: FORMAT, ...fields });

export function refuseNewerMarker(layout: Layout): void {
  const remedy = 'Its pods may still be running. Use that version, or reboot.';
  refuseNewerFormat({ what: layout.marker, found: readMarker(layout)?.format, supported: FORMAT, remedy });
}
