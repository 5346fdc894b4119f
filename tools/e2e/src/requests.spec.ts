import { container, node, numbered, pod, sidecar, type PodOptions, type Step } from '@tender/harness';
import { testCases } from './fixtures.js';

const cpu = (amount: string) => ({ cpu: amount });
const running = (name: string, options: PodOptions) => pod(name, { nodeName: 'n1', ...options });

/** Pins down what is free on n1: a little more than that waits, and exactly that fits. */
const leaves = (resource: string, free: string, tooMuch: string): Step[] => [
  { create: [pod('too-much', { requests: { [resource]: tooMuch } })] },
  { expectReason: { 'too-much': `1 Insufficient ${resource}` } },
  { create: [pod('the-rest', { requests: { [resource]: free } })] },
  { expect: { 'too-much': 'waits', 'the-rest': 'n1' } },
];

const placed = (options: PodOptions): Step[] => [
  { create: [node('n1'), pod('a', options)] },
  { expect: { a: 'n1' } },
];

/** The kubelet's report of what the container really has. */
const actually = (amount: string) => ({
  containerStatuses: [
    {
      name: 'app',
      image: 'example.invalid/app:1',
      imageID: '',
      ready: true,
      restartCount: 0,
      resources: { requests: cpu(amount) },
      allocatedResources: cpu(amount),
    },
  ],
});

const resizePending = (reason: string) => ({
  conditions: [{ type: 'PodResizePending', status: 'True', reason }],
});

testCases({
  'binary, decimal and exponent quantities add up to the byte': [
    ...placed({
      containers: ['1.5Gi', '1G', '1e9', '500k'].map((memory, index) => container(`c${index}`, { memory })),
    }),
    ...leaves('memory', '4978821856', '4978821857'),
  ],
  'amounts beyond the precision of a double stay exact': [
    { create: [node('n1', { allocatable: { memory: '1Ei' } }), running('a', { requests: { memory: '1' } })] },
    ...leaves('memory', '1152921504606846975', '1Ei'),
  ],
  'a fraction of a millicore counts as a whole one': [
    ...placed({ requests: cpu('100u') }),
    ...leaves('cpu', '3999m', '4'),
  ],
  'fractions of a byte are summed before they are rounded': [
    ...placed({ containers: numbered('c', 3).map((name) => container(name, { memory: '400m' })) }),
    ...leaves('memory', '8589934590', '8589934591'),
  ],
  'an init container runs beside the sidecars before it': [
    ...placed({
      requests: cpu('500m'),
      initContainers: [sidecar('side', cpu('1')), container('init', cpu('2'))],
    }),
    ...leaves('cpu', '1', '1001m'),
  ],
  'an init container does not run beside the sidecars after it': [
    ...placed({
      requests: cpu('500m'),
      initContainers: [container('init', cpu('2')), sidecar('side', cpu('1'))],
    }),
    ...leaves('cpu', '2', '2001m'),
  ],
  'a pod-level request replaces those of the containers': [
    ...placed({ requests: cpu('1'), resources: { requests: cpu('3') } }),
    ...leaves('cpu', '1', '1001m'),
  ],
  'a pod-level request leaves the resources that it does not name': [
    ...placed({ requests: { memory: '6Gi' }, resources: { requests: cpu('1') } }),
    ...leaves('memory', '2Gi', '2049Mi'),
  ],
  'overhead adds to a pod-level request': [
    {
      create: [
        {
          apiVersion: 'node.k8s.io/v1',
          kind: 'RuntimeClass',
          metadata: { name: 'vm' },
          handler: 'vm',
          overhead: { podFixed: cpu('250m') },
        },
      ],
    },
    ...placed({ runtimeClassName: 'vm', resources: { requests: cpu('3') } }),
    ...leaves('cpu', '750m', '751m'),
  ],
  'a pod that shrinks keeps its room until the kubelet has shrunk it': [
    { create: [node('n1'), running('a', { requests: cpu('1'), status: actually('3') })] },
    ...leaves('cpu', '1', '1001m'),
    { patchStatus: { pod: 'a', with: actually('1') } },
    { expect: { 'too-much': 'n1' } },
  ],
  'a deferred resize holds the larger amount, and an infeasible one does not': [
    {
      create: [
        node('n1'),
        running('a', { requests: cpu('3'), status: { ...actually('1'), ...resizePending('Deferred') } }),
        pod('b', { requests: cpu('3') }),
      ],
    },
    { expect: { b: 'waits' } },
    { patchStatus: { pod: 'a', with: resizePending('Infeasible') } },
    { expect: { b: 'n1' } },
  ],
  'a request of zero is not checked, even on an overcommitted node': [
    { create: [node('n1'), running('hog', { requests: cpu('6') })] },
    {
      create: [
        pod('zero', { requests: { cpu: '0', memory: '1Gi' } }),
        pod('none'),
        pod('some', { requests: cpu('1m') }),
      ],
    },
    { expect: { zero: 'n1', none: 'n1', some: 'waits' } },
  ],
  'a pod with no requests still needs a place in the count': [
    { create: [node('n1', { allocatable: { pods: '1' } }), running('a', {}), pod('b')] },
    { expectReason: { b: '0/1 nodes are available: 1 Too many pods.' } },
  ],
  'a terminating pod holds its room until it is gone': [
    { create: [node('n1'), running('a', { requests: cpu('3') })] },
    { delete: { pod: 'a', gracePeriodSeconds: 3600 } },
    { create: [pod('b', { requests: cpu('3') })] },
    { expect: { a: 'n1', b: 'waits' } },
    { delete: { pod: 'a' } },
    { expect: { a: 'gone', b: 'n1' } },
  ],
  'a failed pod holds no room': [
    { create: [node('n1'), running('a', { requests: cpu('3'), status: { phase: 'Failed' } })] },
    ...leaves('cpu', '4', '4001m'),
  ],
  'a pod that was bound before its Node appeared is counted': [
    { create: [running('a', { requests: cpu('3') }), node('n1')] },
    { delete: { node: 'n1' } },
    { create: [node('n1')] },
    ...leaves('cpu', '1', '1001m'),
  ],
  ...Object.fromEntries(
    ['hugepages-2Mi', 'ephemeral-storage'].map((resource): [string, Step[]] => [
      `${resource} is counted, and a node that does not list it has none`,
      [
        { create: [node('bare'), node('n1', { allocatable: { [resource]: '1Gi' } })] },
        {
          create: numbered('p', 3).map((name) => pod(name, { requests: { cpu: '1m', [resource]: '512Mi' } })),
        },
        { expect: { p0: 'n1', p1: 'n1', p2: 'waits' } },
        { expectReason: { p2: `2 Insufficient ${resource}` } },
      ],
    ]),
  ),
  'a node that grows takes the pod that waited': [
    { create: [node('n1'), pod('a', { requests: { cpu: '6', 'example.com/chip': '1' } })] },
    { expectReason: { a: '1 Insufficient cpu, 1 Insufficient example.com/chip.' } },
    { patchStatus: { node: 'n1', with: { allocatable: { cpu: '6', 'example.com/chip': '1' } } } },
    { expect: { a: 'n1' } },
  ],
  'an absurd request waits with its cause, and harms no other pod': [
    {
      create: [
        node('n1'),
        pod('exa', { requests: { memory: '50E' } }),
        pod('exa-cpu', { requests: cpu('50E') }),
        pod('googol', { requests: cpu('1e1000') }),
      ],
    },
    {
      expectReason: {
        exa: 'Insufficient memory',
        'exa-cpu': 'Insufficient cpu',
        googol: 'the largest node has 4',
      },
    },
    ...leaves('cpu', '4', '4001m'),
  ],
  'an absurd pod of another scheduler fills its node, and leaves no trace': [
    { create: [node('n1'), running('a', { requests: cpu('1e1000') }), pod('b', { requests: cpu('1') })] },
    { expect: { b: 'waits' } },
    { delete: { pod: 'a' } },
    { expect: { b: 'n1' } },
    ...leaves('cpu', '3', '3001m'),
  ],
});
