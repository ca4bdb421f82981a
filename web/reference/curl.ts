import type { Route } from './document.ts';

const LINE_CHARS = 90;

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

function dataOf(example: unknown): string {
  if (example === undefined) return '--data-binary @FILE';
  const line = JSON.stringify(example);
  return `-d ${quoted(line.length > LINE_CHARS ? JSON.stringify(example, null, 2).replaceAll('\n', '\n  ') : line)}`;
}

/** A request to this route, made from the document's examples. */
export function curlOf(
  { method, path, security, parameters = [], requestBody, responses }: Route,
  origin: string,
): string {
  const given = parameters.filter(({ required }) => required);
  const exampleOf = (name: string): string => String(given.find((each) => each.name === name)?.schema.example);
  const query = new URLSearchParams(
    given.filter((each) => each.in === 'query').map(({ name }) => [name, exampleOf(name)]),
  );
  const url = `${origin}${path.replace(/\{(\w+)\}/g, (_, name) => exampleOf(name))}${query.size > 0 ? `?${query}` : ''}`;
  const [type, body] = Object.entries(requestBody?.content ?? {})[0] ?? [];
  const accepted = Object.keys(responses[200]?.content ?? {});
  const isStream = accepted.includes('text/event-stream');
  return [
    `curl${isStream ? ' -N' : ''}${method === 'GET' ? '' : ` -X ${method}`} ${quoted(url)}`,
    security && '-H "Authorization: Bearer $(muster token)"',
    isStream && `-H ${quoted(`Accept: ${accepted.join(', ')}`)}`,
    body && `-H ${quoted(`Content-Type: ${type}`)}`,
    body && dataOf(body.example),
  ]
    .filter(Boolean)
    .join(' \\\n  ');
}
