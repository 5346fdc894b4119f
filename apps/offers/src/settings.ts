import { messageOf } from '@tender/kube';
import { parseSelector } from '@tender/placement';
import { duration, type ServiceContext, type SettingsOf, type SettingTable } from '@tender/service';
import { z } from 'zod';

const labelSelector = z.string().transform((text, context) => {
  try {
    return parseSelector(text);
  } catch (error) {
    context.addIssue(`is not a label selector: ${messageOf(error)}`);
    return z.NEVER;
  }
});

export const SETTINGS = {
  nodeSelector: {
    value: 'selector',
    description: 'place pods only on nodes with these labels, such as pool=batch',
    schema: labelSelector.default([]),
  },
  claimTimeout: {
    value: 'time',
    description: 'how long a claim may stay unbound before it is fenced',
    schema: duration('1s', '1h'),
    default: '30s',
  },
  recoveryTimeout: {
    value: 'time',
    description: 'how long recovery may take before the service gives up',
    schema: duration('1s', '24h'),
    default: '5m',
  },
} satisfies SettingTable;

export type OffersContext = ServiceContext<SettingsOf<typeof SETTINGS>>;
