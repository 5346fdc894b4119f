import { median } from '../statistics.js';
import type { WorkloadResult } from './text.js';

const WIDTH = 760;
const LEFT = 200;
const LONGEST_BAR = 340;
const TOP = 52;
const ROW = 44;
const BAR = 15;
const SERIES = [
  { contender: 'tender', title: 'Tender', colour: '#1f6fd0' },
  { contender: 'kube-scheduler', title: 'kube-scheduler', colour: '#8c959f' },
] as const;

const escape = (words: string) => words.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const text = (x: number, y: number, words: string, anchor = 'start') =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}">${escape(words)}</text>`;
const bar = (x: number, y: number, width: number, colour: string) =>
  `<rect x="${x}" y="${y}" width="${width}" height="${BAR}" fill="${colour}"/>`;

/** The median rates as bars. It paints its own background, so it can be read on a light page and a dark one. */
export function drawChart(results: readonly WorkloadResult[]): string {
  const rateOf = ({ runs }: WorkloadResult, { contender }: (typeof SERIES)[number]) =>
    median(runs.flatMap((run) => run[contender]?.podsPerSecond ?? []));
  const highest = Math.max(
    ...results.flatMap((result) => SERIES.map((series) => rateOf(result, series) ?? 0)),
  );
  const rows = results.flatMap((result, row) => {
    const top = TOP + row * ROW;
    const bars = SERIES.flatMap((series, index) => {
      const rate = rateOf(result, series);
      if (rate === undefined) return [];
      const [y, width] = [top + index * (BAR + 1), Math.round((LONGEST_BAR * rate) / highest)];
      return [bar(LEFT, y, width, series.colour), text(LEFT + width + 6, y + 12, rate.toFixed(0))];
    });
    return [
      text(LEFT - 10, top + 20, result.workload, 'end'),
      ...bars,
      text(WIDTH - 16, top + 20, verdictOf(result), 'end'),
    ];
  });
  const legend = SERIES.flatMap(({ title, colour }, index) => [
    bar(LEFT + index * 90, 16, BAR, colour),
    text(LEFT + index * 90 + 21, 28, title),
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${TOP + results.length * ROW}" width="${WIDTH}" role="img" font-family="sans-serif" font-size="13">`,
    '<title>Pods bound a second by Tender and by kube-scheduler</title>',
    '<style>.page{fill:#fff}text{fill:#1f2328}@media (prefers-color-scheme:dark){.page{fill:#0d1117}text{fill:#e6edf3}}</style>',
    '<rect class="page" width="100%" height="100%" rx="6"/>',
    text(LEFT - 10, 28, 'pods a second', 'end'),
    ...legend,
    ...rows,
    '</svg>\n',
  ].join('\n');
}

function verdictOf({ verdicts }: WorkloadResult): string {
  const rate = verdicts.ratios.find(({ name }) => name === 'rate');
  if (!rate) return '';
  const { ratio, target } = rate;
  return `${ratio.toFixed(2)}×${target ? `, target ${target.limit}× ${target.met ? 'met' : 'missed'}` : ''}`;
}
