import { MAX_PORTS_A_POD, type Offer } from '@tender/contracts';
import { assignPorts, portsOwed } from '../lent-ports.js';
import { liveOfferOf } from '../node.js';
import type { Refusal, Rule } from '../rule.js';

export class PortNotLent implements Refusal {
  readonly kind = 'port-not-lent';
  readonly evictionHelps = false;
  readonly summary = ['lent host(s) do not lend the requested pod ports'];

  constructor(
    readonly port: number,
    readonly range: Offer['ports'],
  ) {}

  get detail() {
    return `lends the ports ${this.range.from}-${this.range.to}, and the pod needs ${this.port}`;
  }

  get remedy() {
    return `use a host port from ${this.range.from} to ${this.range.to}`;
  }
}

export class PortsRunOut implements Refusal {
  readonly kind = 'ports-run-out';
  readonly evictionHelps = true;
  readonly summary = ['lent host(s) have too few free ports to assign'];

  constructor(
    readonly needs: number,
    readonly free: number,
  ) {}

  get detail() {
    return `needs ${this.needs} host ports, and can have ${this.free}`;
  }

  get remedy() {
    return `declare ${this.needs - this.free} fewer ports`;
  }
}

export const lentPortRange: Rule = {
  curedBy: ['node', 'pod-left'],
  prepare({ demand }) {
    const wanted = demand.outside?.ports;
    if (!wanted?.length) return undefined;
    return {
      refuse(node) {
        const range = liveOfferOf(node.info)?.ports;
        if (!range) return undefined;
        const stray = wanted.find(
          ({ hostPort }) => hostPort && (hostPort < range.from || hostPort > range.to),
        )?.hostPort;
        if (stray) return new PortNotLent(stray, range);
        const owed = portsOwed(node);
        const left = assignPorts([...wanted, ...owed], node, range).length - owed.length;
        const given = Math.min(Math.max(left, 0), MAX_PORTS_A_POD);
        return given < wanted.length ? new PortsRunOut(wanted.length, given) : undefined;
      },
    };
  },
};
