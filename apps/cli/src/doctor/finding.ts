import { messageOf } from '@tender/kube';
import { table } from '@tender/report';

/** A fault keeps Tender from working. A warning does not, but may surprise. */
export type Finding =
  | { readonly status: 'ok'; readonly subject: string; readonly text: string }
  | { readonly status: Severity; readonly subject: string; readonly text: string; readonly remedy: string };

export type Severity = 'warning' | 'fault';

/** Constructors for the findings about one subject. */
export const findingsFor = (subject: string) => {
  const severity =
    (status: Severity) =>
    (text: string, remedy: string): Finding => ({ status, subject, text, remedy });
  return {
    ok: (text: string): Finding => ({ status: 'ok', subject, text }),
    warning: severity('warning'),
    fault: severity('fault'),
  };
};

/** For `.catch`: a check that cannot be made is a warning, and the others go on. */
export const unchecked =
  (subject: string, remedy: string) =>
  (error: unknown): Finding =>
    findingsFor(subject).warning(`not checked: ${messageOf(error)}`, remedy);

export function findingLines(findings: readonly Finding[]): string[] {
  return table(
    findings.flatMap((finding) => [
      [finding.status, finding.subject, finding.text],
      ...(finding.status === 'ok' ? [] : [['', '', `-> ${finding.remedy}`]]),
    ]),
  );
}
