// Bundles web/ into dist/web. It runs after build-client.js, whose route table it takes in place of the source's.
import { resolve } from 'node:path';
import { unlessUnchanged } from './unless-unchanged.js';

const ROUTES = resolve('dist/client/routes.js');

await unlessUnchanged('dist/web', ['web', 'client', 'schema/basics/text.ts', ROUTES], async () => {
  const { build } = await import('vite');
  const { default: react } = await import('@vitejs/plugin-react');
  await build({
    root: 'web',
    configFile: false,
    logLevel: 'warn',
    plugins: [react()],
    resolve: { alias: { './routes.ts': ROUTES } },
    build: {
      outDir: '../dist/web',
      emptyOutDir: true,
      // The content security policy allows no data: URL.
      assetsInlineLimit: 0,
      modulePreload: false,
      reportCompressedSize: false,
      license: { fileName: 'licenses.md' },
    },
  });
});
