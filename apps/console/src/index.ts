import type { Service, SettingTable } from '@tender/service';

const SETTINGS = {} satisfies SettingTable;

export const consoleService: Service<typeof SETTINGS> = {
  name: 'console',
  settings: SETTINGS,
  run: () => Promise.reject(new Error('the console is not built yet')),
};
