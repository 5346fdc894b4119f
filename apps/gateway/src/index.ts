import type { Service, SettingTable } from '@tender/service';

const SETTINGS = {} satisfies SettingTable;

export const gatewayService: Service<typeof SETTINGS> = {
  name: 'gateway',
  settings: SETTINGS,
  run: () => Promise.reject(new Error('the gateway is not built yet')),
};
