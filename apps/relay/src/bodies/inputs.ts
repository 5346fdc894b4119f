import { MAX_BODY_BYTES, type Loan, type PodBody, type PortMapping } from '@tender/contracts';
import type { PodSpec } from '@tender/kube-model';

export type Container = PodSpec['containers'][number];
export type Volume = NonNullable<PodSpec['volumes']>[number];

export interface PodPlacement {
  readonly ports: readonly PortMapping[];
  readonly hostIP: string | undefined;
  readonly loan: Pick<Loan, 'resources'>;
  /** The host's runtime has the pod, so a body only updates it. */
  readonly isOnHost?: boolean;
}

/** All of a pod and its host that its body depends on. */
export interface PlacedPod {
  readonly metadata: PodBody['metadata'];
  readonly spec: PodSpec;
  readonly ports: readonly PortMapping[];
  readonly hostIP: string | undefined;
  readonly lent: Loan['resources'];
}

export interface ObjectRef {
  readonly kind: 'ConfigMap' | 'Secret';
  readonly namespace: string;
  readonly name: string;
}

export interface TokenRef {
  readonly kind: 'token';
  readonly pod: { readonly namespace: string; readonly name: string; readonly uid: string };
  readonly serviceAccount: string;
  readonly audience?: string;
  readonly expirationSeconds?: number;
}

export type Reference = ObjectRef | TokenRef;

/** A ConfigMap or a Secret. Every value is in base64. */
export interface Content {
  readonly type?: string;
  readonly data: ReadonlyMap<string, string>;
  /** A ConfigMap's `binaryData`, which volumes see and variables do not. */
  readonly binaryData?: ReadonlyMap<string, string>;
}

/** What has been read. Each method throws `Unresolved` if the reading failed. */
export interface Lookup {
  /** Nothing if the object does not exist. */
  object(reference: ObjectRef): Content | undefined;
  token(reference: TokenRef): string;
}

export interface Rendering extends Lookup {
  readonly pod: PlacedPod;
  readonly apiServer: URL;
  /** Counts text as it is produced: a small spec can name one large object thousands of times. */
  countBytes(bytes: number): void;
}

/** Its message is shown to users, so it holds names and never values. */
export class Unresolved extends Error {
  constructor(
    message: string,
    /** The object or token that caused the problem. */
    readonly reference?: Reference,
  ) {
    super(message);
  }
}

export const tooLarge = () =>
  new Unresolved(`the pod with its ConfigMaps and Secrets is larger than ${MAX_BODY_BYTES / 2 ** 20} MiB`);

export const toBase64 = (text: string) => Buffer.from(text).toString('base64');
export const fromBase64 = (data: string) => Buffer.from(data, 'base64').toString();
