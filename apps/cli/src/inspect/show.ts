import { paragraphs } from '@tender/report';
import type { Flags } from '../flags.js';
import { find } from './find.js';
import { inquire } from './inquiry.js';
import { tableOf } from './kinds/kind.js';
import { noteNothingFound, print, printData, printNames, wantsData } from './output.js';
import { readTarget } from './target.js';

/** `tender get`: a row for each object. */
export async function get(words: readonly string[], flags: Flags): Promise<void> {
  const { kind, names } = readTarget(words);
  await inquire(flags, kind, async (inquiry) => {
    const { namespace, output } = inquiry;
    const found = await find(inquiry, kind, names);
    if (wantsData(inquiry)) return printData(inquiry, found);
    if (output === 'name') return printNames(kind.name, found.items);
    if (found.items.length === 0) return noteNothingFound(namespace);
    print(tableOf(kind, found.items, { namespaces: kind.namespaced && !namespace, wide: output === 'wide' }));
  });
}

/** `tender describe`: all that is known of each object. */
export async function describe(words: readonly string[], flags: Flags): Promise<void> {
  const { kind, names } = readTarget(words);
  await inquire(flags, kind, async (inquiry) => {
    const { items, single } = await find(inquiry, kind, names);
    if (inquiry.output === 'name') return printNames(kind.name, items);
    const descriptions = [];
    // One at a time, so that the ledger schedules in between.
    for (const item of items) descriptions.push(await kind.describe(item, inquiry));
    if (wantsData(inquiry))
      return printData(inquiry, { items: descriptions.map(({ data }) => data), single });
    if (items.length === 0) return noteNothingFound(inquiry.namespace);
    print(paragraphs(descriptions.map(({ lines }) => lines)));
  });
}
