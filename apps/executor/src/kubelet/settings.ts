import { delimiter, resolve } from 'node:path';
import { integer, listOf, oneOf, text, type SettingsOf, type SettingTable } from '@tender/service';
import { z } from 'zod';
import type { RuntimeOptions } from '../runtime.js';

const paths = text.transform((list) => list.split(delimiter).map((path) => resolve(path)));

export const KUBELET_SETTINGS = {
  podNetwork: {
    value: 'mode',
    description:
      "nat: pods reach the public internet, and have host ports. host-only: they reach only this host and their namespace's pods",
    schema: oneOf(['nat', 'host-only']),
    default: 'nat',
  },
  allowNetwork: {
    value: 'list',
    description:
      'ranges that pods may reach and pull images from besides the public internet, such as 10.1.0.0/16',
    schema: listOf(
      z.union([z.cidrv4(), z.cidrv6(), z.ipv4(), z.ipv6()], 'must be ranges such as 10.1.0.0/16'),
    ),
  },
  cniDir: {
    value: 'folder',
    description: 'where the CNI plugin loopback is, if not in one of the usual places',
    schema: text.transform((path) => resolve(path)).optional(),
  },
  sandboxImage: {
    value: 'image',
    description: "the image that holds a pod's namespaces, instead of containerd's own choice",
    schema: text.optional(),
  },
  imageArchives: {
    value: 'files',
    description: 'image archives, separated by colons, to load for every pod to use',
    schema: paths.optional(),
  },
  maxProcesses: {
    value: 'count',
    description: 'the most processes and threads in one container',
    schema: integer(16, 4_194_304),
    default: '4096',
  },
} as const satisfies SettingTable;

export type KubeletSettings = SettingsOf<typeof KUBELET_SETTINGS>;

export interface KubeletOptions extends RuntimeOptions {
  /** Required, so that no caller gets NAT rules without having asked for them. */
  readonly settings: KubeletSettings;
}
