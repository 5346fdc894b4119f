import { messageOf } from '@tender/kube';
import { table } from '@tender/report';

/** A fault keeps Tender from working. A warning does not, but may surprise. */
export type Finding =
  | { readonly status: 'ok'; readonly subject: string; readonly text: string }
  | { readonly status: Trouble; readonly subject: string; readonly text: string; readonly mend: string };

export type Trouble = 'warning' | 'fault';

/** Makes the findings about one subject. */
export const about = (subject: string) => {
  const trouble =
    (status: Trouble) =>
    (text: string, mend: string): Finding => ({ status, subject, text, mend });
  return {
    ok: (text: string): Finding => ({ status: 'ok', subject, text }),
    warning: trouble('warning'),
    fault: trouble('fault'),
  };
};

/** For `.catch`: a check that cannot be made is a warning, and the others go on. */
export const unchecked =
  (subject: string, mend: string) =>
  (error: unknown): Finding =>
    about(subject).warning(`not checked: ${messageOf(error)}`, mend);

export function findingLines(findings: readonly Finding[]): string[] {
  return table(
    findings.flatMap((finding) => [
      [finding.status, finding.subject, finding.text],
      ...(finding.status === 'ok' ? [] : [['', '', `-> ${finding.mend}`]]),
    ]),
  );
}
