/** In the order in which they run. */
export const PARTS = ['lend', 'deadline', 'take-back', 'upgrade', 'image', 'compose'] as const;
export type Part = (typeof PARTS)[number];

/** Where the guest mounts the disk with Tender, the programs and the tests. */
export const PAYLOAD = '/payload';

/** The guest's last word on its console, if all went well. */
export const PASSED = 'All tests in the guest passed.';
