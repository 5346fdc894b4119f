import { sleep } from '@tender/async';
import { STATS_TOTALS } from '@tender/contracts';
import { listen, type BusService } from '@tender/service';
import { BusAsker } from './bus-asker.js';
import { History, SAMPLE_MS } from './history.js';
import { createConsoleServer } from './server.js';
import { readToken, SETTINGS, USUAL_CONSOLE_PORT } from './settings.js';

// This code runs from the bundle in dist/.
const PAGE_FOLDER = new URL('console/', import.meta.url);

interface Hosting {
  /** Tried if the settings name no port. */
  readonly usualPort: number;
  readonly onListening?: (url: string) => void;
}

export function createConsoleService({ usualPort, onListening }: Hosting): BusService<typeof SETTINGS> {
  return {
    name: 'console',
    settings: SETTINGS,
    busOnly: true,
    async run({ settings, bus, log, signal, setPhase }) {
      const { consoleAddress: address, consolePort: port, consoleTraceUrl: traceUrl } = settings;
      const client = new BusAsker(bus, signal);
      const history = new History();
      const server = createConsoleServer({
        token: readToken(settings),
        pageFolder: PAGE_FOLDER,
        log,
        client,
        history,
        schedulerName: settings.schedulerName,
        traceUrl,
      });
      const { url, close } = await listen(server, { what: 'the console', address, port, usualPort });
      log.info({ url }, 'the console listens');
      onListening?.(url);
      setPhase('active');
      await keepHistory(history, client, signal);
      close();
    },
  };
}

export const consoleService = createConsoleService({ usualPort: USUAL_CONSOLE_PORT });

/** All that the console does while nobody looks. */
async function keepHistory(history: History, client: BusAsker, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    // A silence is a gap in the charts. Its cause is told to whoever looks.
    const totals = await client.ask(STATS_TOTALS, {}).catch(() => undefined);
    history.add(Date.now(), totals);
    await sleep(SAMPLE_MS, signal);
  }
}
