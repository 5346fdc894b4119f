import { SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { contextOfTraceParent, traceParentOf } from '@tender/bus';
import { podOfTask, taskIdOf, type LaunchRequest } from '@tender/contracts';
import type { Tracing } from '@tender/service';
import { LRUCache } from 'lru-cache';
import type { Host } from '../hosts/host.js';
import type { LaunchReply } from './launcher.js';

const MAX_TASKS_FOLLOWED = 65_536;

/** Carries a pod's trace through its launch, and on through the steps that its host reports. */
export class TaskSpans {
  private readonly executor: Tracing;
  private readonly followed = new LRUCache<string, { parent: string; recorded: Set<string> }>({
    maxSize: MAX_TASKS_FOLLOWED,
    sizeCalculation: () => 1,
  });

  constructor(private readonly relay: Tracing) {
    this.executor = relay.onBehalfOf('executor');
  }

  async aroundLaunch(
    { pod, node, trace }: LaunchRequest,
    launch: () => Promise<LaunchReply>,
  ): Promise<LaunchReply> {
    const options = { kind: SpanKind.SERVER, attributes: { 'k8s.node.name': node } };
    const span = this.relay.startForPod(pod.uid, 'launch', options, contextOfTraceParent(trace));
    const parent = traceParentOf(span);
    if (parent && !this.followed.has(taskIdOf(pod)))
      this.followed.set(taskIdOf(pod), { parent, recorded: new Set() });
    try {
      const reply = await launch();
      if ('refusal' in reply) span.setStatus({ code: SpanStatusCode.ERROR, message: reply.refusal });
      return reply;
    } finally {
      span.end();
    }
  }

  record({ node, tasks, launches, pods }: Host): void {
    for (const { id, spans = [] } of tasks.values()) {
      const { uid } = podOfTask(id);
      const task = launches.has(id) || pods.has(uid) ? this.followed.get(id) : undefined;
      for (const { name, start, end } of spans) {
        if (!task || task.recorded.has(name)) continue;
        task.recorded.add(name);
        const options = { startTime: new Date(start), attributes: { 'k8s.node.name': node } };
        this.executor.startForPod(uid, name, options, contextOfTraceParent(task.parent)).end(new Date(end));
      }
    }
  }

  close(): Promise<void> {
    return this.executor.shutdown();
  }
}
