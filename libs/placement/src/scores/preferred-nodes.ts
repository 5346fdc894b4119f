import { matchesTerm } from '../model/node-selector.js';
import { shareOfHighest, type Scorer } from './score.js';

export const preferredNodes: Scorer = {
  weight: 2,
  prepare({ requirements: { preferredNodeTerms } }) {
    if (preferredNodeTerms.length === 0) return undefined;
    return shareOfHighest(`prefers:${JSON.stringify(preferredNodeTerms)}`, (info) =>
      preferredNodeTerms.reduce(
        (sum, { weight, preference }) => sum + (matchesTerm(preference, info) ? weight : 0),
        0,
      ),
    );
  },
};
