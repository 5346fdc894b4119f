/** A template tag for API paths. Every value stays one path segment, whatever it holds. */
export function path(literals: TemplateStringsArray, ...segments: string[]): string {
  return String.raw(literals, ...segments.map(encodeURIComponent));
}

export function podPath({ namespace, name }: { namespace: string; name: string }): string {
  return path`/api/v1/namespaces/${namespace}/pods/${name}`;
}
