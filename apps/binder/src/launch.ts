import type { Span } from '@opentelemetry/api';
import { traceParentOf, type Bus } from '@tender/bus';
import { LAUNCH, type Claim } from '@tender/contracts';
import { messageOf } from '@tender/kube';

/** Longer than the relay waits for a host. */
const LAUNCH_TIMEOUT_MS = 15_000;

/** Has the relay launch the claim's task, and gives the annotations that its Binding must carry. */
export async function launch(
  bus: Bus,
  { pod, node, launch: terms }: Claim,
  span: Span | undefined,
  signal: AbortSignal,
): Promise<Record<string, string> | undefined> {
  if (!terms) return undefined;
  const request = { ...terms, pod, node, trace: span && traceParentOf(span) };
  // The ledger's fence ends the wait: the relay then finds the pod changed.
  for (;;) {
    const reply = await bus
      .request(LAUNCH, request, { timeoutMs: LAUNCH_TIMEOUT_MS, span, signal })
      .catch((error: unknown) => {
        throw new Error(`the relay did not answer: ${messageOf(error)}`, { cause: error });
      });
    if ('annotations' in reply) return reply.annotations;
    if (!reply.again) throw new Error(reply.refusal);
  }
}
