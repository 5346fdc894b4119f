import type { NodeRoom } from '../api.js';
import { NodeLink, Table } from './parts.js';
import { sourceText, stateText, useOf } from './room.js';
import { amountText, resourceText } from './words.js';

export function NodeTable({ nodes, resource }: { nodes: readonly NodeRoom[]; resource: string }) {
  const amount = (part: 'used' | 'free') => (node: NodeRoom) =>
    amountText(resource, useOf(node, resource)[part]);
  return (
    <Table
      rows={nodes}
      keyOf={({ name }) => name}
      atFirst={20}
      columns={{
        Node: ({ name }) => <NodeLink name={name} />,
        Source: ({ source }) => sourceText(source),
        State: stateText,
        [`${resourceText(resource)} used`]: amount('used'),
        Free: amount('free'),
      }}
    />
  );
}
