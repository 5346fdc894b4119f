// Runs as root in the guest, whose network, firewall and users it changes.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { after, before, describe } from 'node:test';
import { PARTS, PAYLOAD, type Part } from '../parts.js';
import { stopCluster } from './cluster.js';
import { testCompose } from './compose.js';
import { testDeadline, testTakeBack } from './deadline.js';
import { testImage } from './image.js';
import { testLending } from './lend.js';
import { testUpgrade } from './upgrade.js';

assert(import.meta.dirname === PAYLOAD && !existsSync('/sys/class/net/eth0'), 'this runs only in the guest');

const TESTS: Record<Part, () => void> = {
  lend: testLending,
  deadline: testDeadline,
  'take-back': testTakeBack,
  upgrade: testUpgrade,
  image: testImage,
  compose: testCompose,
};

for (const part of PARTS.filter((it) => process.argv.includes(it)))
  void describe(part, () => {
    if (part === 'image' || part === 'compose') before(stopCluster);
    TESTS[part]();
  });
after(stopCluster);
