import type { QueueGroup } from '../../api.js';
import { Card, Empty, PodLink, useShowMore } from '../components.js';
import { counted, numberText } from '../format.js';

const WITHOUT_REASON: Record<QueueGroup['state'], string> = {
  Queued: 'Not tried yet.',
  Claimed: 'Room is set aside, and the Binding is on its way.',
  Waiting: 'Other reasons.',
};

export function QueueCard({ groups }: { groups: readonly QueueGroup[] }) {
  const { shown, more } = useShowMore(groups, 8);
  return (
    <Card title="Queue by reason">
      {groups.length === 0 ? (
        <Empty>No pod is pending.</Empty>
      ) : (
        <ul class="groups">
          {shown.map((group) => (
            // A reason's wording changes with the cluster, and a new key would take the focus from a link.
            <Group key={group.pods[0]?.uid} group={group} />
          ))}
        </ul>
      )}
      {more}
    </Card>
  );
}

function Group({ group: { state, reason, count, pods } }: { group: QueueGroup }) {
  const { shown, more } = useShowMore(pods, 4);
  return (
    <li>
      <span class="badge" data-tone={state === 'Waiting' ? 'warning' : undefined}>
        {counted(count, 'pod')}
      </span>
      <div>
        <p>{reason ?? WITHOUT_REASON[state]}</p>
        <p class="pods">
          {shown.map((pod) => (
            <PodLink key={pod.uid} pod={pod} />
          ))}
          {more}
          {!more && count > pods.length && (
            <span class="faint">and {numberText(count - pods.length)} more, which the search finds</span>
          )}
        </p>
      </div>
    </li>
  );
}
