import { useState } from 'preact/hooks';
import type { Overview } from '../api.js';
import { SearchForm, TokenForm } from './forms.js';
import { GangsCard } from './gangs-card.js';
import { LentCard } from './lent-card.js';
import { useLive, type Live } from './live.js';
import { QueueCard } from './queue-card.js';
import { RoomCard } from './room-card.js';
import { SidePanel } from './side-panel.js';
import { TrendCards } from './trend-cards.js';
import { clockText } from './words.js';

export function App() {
  const [attempt, setAttempt] = useState(0);
  const live = useLive<Overview>('overview', attempt);
  const { data, problem, locked } = live;
  const { word, tone } = statusOf(live);
  return (
    <>
      <header class="top">
        <h1>Tender</h1>
        {data && <span class="faint">schedulerName: {data.schedulerName}</span>}
        <span class="badge" role="status" data-tone={tone}>
          {word}
        </span>
        {data && <SearchForm />}
      </header>
      <main>
        {problem && (
          <p class="problem" role="alert">
            {problem}. {data && `This is how things stood at ${clockText(data.at)}. `}Trying again…
          </p>
        )}
        {locked && <TokenForm refused={locked === 'wrong token'} onGiven={() => setAttempt(attempt + 1)} />}
        {data && <Dashboard overview={data} stale={!!problem} />}
        {!data && !problem && !locked && (
          <p class="card notice faint">Asking Tender for its nodes and pods…</p>
        )}
      </main>
      {data && <SidePanel nodes={data.nodes.items} />}
    </>
  );
}

function statusOf({ data, problem, locked }: Live<Overview>): { word: string; tone?: string } {
  if (locked) return { word: 'Locked', tone: 'warning' };
  if (problem) return { word: 'Disconnected', tone: 'bad' };
  return data ? { word: 'Live', tone: 'good' } : { word: 'Loading' };
}

function Dashboard({ overview, stale }: { overview: Overview; stale: boolean }) {
  const { at, trend, nodes, queue, gangs } = overview;
  return (
    <div class="stack" data-stale={stale || undefined}>
      <TrendCards trend={trend} pending={queue.reduce((sum, { count }) => sum + count, 0)} />
      <RoomCard nodes={nodes} />
      <div class="halves">
        <QueueCard groups={queue} />
        <div class="stack">
          <GangsCard gangs={gangs} />
          <LentCard nodes={nodes.items} at={at} />
        </div>
      </div>
    </div>
  );
}
