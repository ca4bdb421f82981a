// Bundles web/ into dist/web. It runs after build-client.js, whose route table it takes in place of the source's.
import { resolve } from 'node:path';
import { unlessUnchanged } from './unless-unchanged.js';

const ROUTES = resolve('dist/client/routes.js');

await unlessUnchanged('dist/web', ['web', 'client', 'schema', ROUTES], async () => {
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
      // The Markdown parser is not loaded on demand, which would show raw text first.
      chunkSizeWarningLimit: 600,
      modulePreload: false,
      reportCompressedSize: false,
      license: { fileName: 'licenses.md' },
    },
  });
});
