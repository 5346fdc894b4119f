/** A walk over a live collection. It yields nothing for what it skips, so that it can be paused anywhere. */
export type Scan<Item> = Iterator<Item | undefined>;
