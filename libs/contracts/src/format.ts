export interface StoredFormat {
  /** Starts the message: a file's path, or words such as `the Lease tender.offers`. */
  readonly what: string;
  /** A number, or an annotation's text. Anything else is not newer, and is left to the caller's schema. */
  readonly found: unknown;
  /** The newest format that this Tender reads. */
  readonly supported: number;
  /** A full sentence. By default "Upgrade Tender." */
  readonly remedy?: string;
}

/** Stored data that only a newer Tender can read. The message quotes none of it, since it may hold a secret. */
export class NewerFormatError extends Error {
  constructor({ what, found, supported, remedy = 'Upgrade Tender.' }: StoredFormat) {
    super(
      `${what} was written by a newer Tender (format ${Number(found)}; this one reads ${supported}). ${remedy}`,
    );
  }
}

/** For callers that return problems instead of throwing them. */
export function newerFormatError(format: StoredFormat): NewerFormatError | undefined {
  const { found, supported } = format;
  const version = typeof found === 'string' && /^\d+$/.test(found) ? Number(found) : found;
  const isNewer = typeof version === 'number' && Number.isSafeInteger(version) && version > supported;
  return isNewer ? new NewerFormatError(format) : undefined;
}

/** Call it before checking the schema, which a newer format may not satisfy. */
export function refuseNewerFormat(format: StoredFormat): void {
  const error = newerFormatError(format);
  if (error) throw error;
}

/** The `format` field of parsed JSON of any shape. */
export function formatOf(value: unknown): unknown {
  return typeof value === 'object' && value !== null && 'format' in value ? value.format : undefined;
}
