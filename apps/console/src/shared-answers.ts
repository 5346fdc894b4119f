import { msSince, now } from '@tender/async';
import { Refusal } from './refusal.js';

const MIN_KEPT_MS = 2000;
const MAX_KEPT_MS = 10_000;
/** An answer is kept this many times as long as it took, so that a large or busy Tender is asked less often. */
const KEPT_PER_WORK = 10;

/** Gives everyone who asks the same question the same answer for a while, and bounds how many are asked. */
export class SharedAnswers<Answer> {
  private readonly kept = new Map<string, Promise<Answer>>();

  constructor(private readonly max: number) {}

  async get(question: string, work: () => Promise<Answer>): Promise<Answer> {
    const known = this.kept.get(question);
    if (known) return known;
    if (this.kept.size >= this.max) throw new Refusal(429, 'The console has too many questions at once');
    const startedAt = now();
    const answer = work();
    this.kept.set(question, answer);
    const forgetIn = (ms: number) => setTimeout(() => this.kept.delete(question), ms).unref();
    answer.then(
      () => forgetIn(Math.min(Math.max(msSince(startedAt) * KEPT_PER_WORK, MIN_KEPT_MS), MAX_KEPT_MS)),
      () => forgetIn(MIN_KEPT_MS),
    );
    return answer;
  }
}
