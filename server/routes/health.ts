import { MusterError } from '../../schema/basics/errors.ts';
import { checkDependencies } from '../../store/database/health.ts';
import { INSTANCE } from '../http/instance.ts';
import { problemHeaders, toProblem } from '../http/problems.ts';
import type { App, Services } from '../services.ts';

export function mountHealth(app: App, { store }: Services): void {
  app.get('/healthz', (context) => context.json({ status: 'ok' }, 200, { [INSTANCE.header]: INSTANCE.id }));
  app.get('/readyz', async (context) => {
    const checks = await checkDependencies(store);
    const down = Object.entries(checks).filter(([, verdict]) => verdict !== 'ok');
    if (down.length === 0) return context.json({ status: 'ok', checks });
    const error = new MusterError(
      'unavailable',
      down.map(([name, verdict]) => `${name} is down: ${verdict}`).join('; '),
    );
    return context.json({ ...toProblem(error, store.log), checks }, 503, problemHeaders(error));
  });

  const ok = { 200: { description: 'OK' } };
  app.openAPIRegistry.registerPath({
    method: 'get',
    path: '/healthz',
    summary: 'Whether the process is up',
    responses: ok,
  });
  app.openAPIRegistry.registerPath({
    method: 'get',
    path: '/readyz',
    summary: 'Whether its dependencies are',
    responses: { ...ok, 503: { description: 'A problem that names what is down' } },
  });
}
