import type { GangView, Truncated } from '../../api.js';
import { Badge, Card, Empty, Table } from '../components.js';
import { linkTo } from '../route.js';

export function GangsCard({ gangs }: { gangs: Truncated<GangView> }) {
  return (
    <Card title="Gangs">
      {gangs.items.length === 0 ? (
        <Empty>There are no gangs.</Empty>
      ) : (
        <Table
          rows={gangs.items}
          keyOf={({ namespace, name }) => `${namespace}/${name}`}
          initialCount={6}
          columns={{
            Gang: ({ namespace, name }) => (
              <a href={linkTo({ namespace, gang: name })}>
                <span class="faint">{namespace}/</span>
                {name}
              </a>
            ),
            State: ({ state }) => <Badge state={state} />,
            Members: ({ members, size }) => `${members} of ${size ?? '?'}`,
            Pending: ({ pending }) => pending,
            Bound: ({ bound }) => bound,
          }}
        />
      )}
      {gangs.cut && (
        <p class="faint">
          There are more. <code>tender get gangs -A</code> lists them all.
        </p>
      )}
    </Card>
  );
}
