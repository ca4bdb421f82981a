import { readFile } from 'node:fs/promises';
import { MusterError, systemCode } from '../../schema/basics/errors.ts';
import { tokenOf } from '../access/secrets.ts';
import type { App, Services } from '../services.ts';

const BUILT = new URL('../../web/', import.meta.url);

/** Named one by one, so that any other path is still the API's 404. web/app.tsx tells them apart. */
const PAGES = ['/', '/new', '/reference', '/teams', '/teams/*', '/tokens', '/schedules/:id?', '/triggers/:id?'];

const TYPES = new Map([
  ['html', 'text/html; charset=utf-8'],
  ['js', 'text/javascript; charset=utf-8'],
  ['css', 'text/css; charset=utf-8'],
  ['svg', 'image/svg+xml'],
]);

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With no policy to make trusted values, the browser refuses to parse any string as markup.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

async function serveBuilt(path: string, cacheControl: string): Promise<Response> {
  const type = TYPES.get(/^(?:assets\/)?[\w-]{1,100}\.(\w+)$/.exec(path)?.[1] ?? '');
  const missing = new MusterError('not_found', 'The dashboard has no such file.');
  if (type === undefined) throw missing;
  const content = await readFile(new URL(path, BUILT), 'utf8').catch((error: unknown) => {
    throw systemCode(error) === 'ENOENT' ? missing : error;
  });
  return new Response(content, {
    headers: {
      'content-type': type,
      'cache-control': cacheControl,
      'content-security-policy': POLICY,
      'x-content-type-options': 'nosniff',
      'referrer-policy': 'no-referrer',
    },
  });
}

/** The page holds no data, so it needs no token. It reads the API like any other client. */
export function mountDashboard(app: App, { signInCodes, token }: Services): void {
  app.on('GET', PAGES, () => serveBuilt('index.html', 'no-cache'));
  // An asset's name has the hash of its content.
  app.get('/assets/:name', ({ req }) => serveBuilt(`assets/${req.param('name')}`, 'max-age=31536000, immutable'));
  app.post('/sign-in', (context) => {
    signInCodes.spend(tokenOf(context.req.header('authorization')) ?? '');
    return context.json({ token }, 200, { 'cache-control': 'no-store' });
  });
}
