import { subjectToken } from '@tender/contracts';

export const subjectPrefixOf = (schedulerName: string) => `tender.${subjectToken(schedulerName)}`;

/** Everything that one lent host may publish or read lies under its own prefix. */
export function hostSubjects(schedulerName: string, node: string) {
  const prefix = `${subjectPrefixOf(schedulerName)}.host.${subjectToken(node)}`;
  return { prefix, publish: `${prefix}.up.>`, subscribe: `${prefix}.down.>`, inbox: `${prefix}.down.inbox` };
}

/** Those of all hosts of all schedulers. */
export const EVERY_HOST = { publish: 'tender.*.host.*.up.>', subscribe: 'tender.*.host.*.down.>' } as const;
