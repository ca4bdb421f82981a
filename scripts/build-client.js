// Finishes dist/client after tsc: the route table as plain data, and the type declarations.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { ROUTES } from '../dist/client/routes.js';
import { unlessUnchanged } from './unless-unchanged.js';

writeFileSync('dist/client/routes.js', `export const ROUTES = ${JSON.stringify(ROUTES, null, 2)};\n`);

await unlessUnchanged('dist/client', ['client', 'schema'], () =>
  execFileSync('tsc', ['--project', 'client'], { stdio: 'inherit' }),
);
