import { OpenAPIHono } from '@hono/zod-openapi';
import { MusterError } from '../schema/errors.ts';
import { VERSION } from '../schema/version.ts';
import { authenticate, tokenOf } from './auth.ts';
import { mountApi } from './mount.ts';
import { problemResponse, toProblem } from './problems.ts';
import { agentHandlers } from './routes/agents.ts';
import { approvalHandlers } from './routes/approvals.ts';
import { mountGit } from './routes/git.ts';
import { healthHandlers, mountHealth } from './routes/health.ts';
import { historyHandlers } from './routes/history.ts';
import { mailHandlers } from './routes/mail.ts';
import { taskHandlers } from './routes/tasks.ts';
import { teamHandlers } from './routes/teams.ts';
import type { Services } from './services.ts';
import { mountEventStream } from './stream/sse.ts';

export function createApp(services: Services): OpenAPIHono {
  const app = new OpenAPIHono();
  app.onError((error, { req }) =>
    problemResponse(
      toProblem(error, services.store.log),
      req.path.startsWith('/git/') ? 'Basic realm="Muster"' : undefined,
    ),
  );
  app.notFound(({ req }) => {
    throw new MusterError('not_found', `There is no route ${req.method} ${req.path}. /openapi.json lists them.`);
  });

  mountHealth(app, services);
  app.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
  app.doc31('/openapi.json', { openapi: '3.1.0', info: { title: 'Muster', version: VERSION } });

  // Everything from here on needs the token.
  app.use((context, next) => {
    authenticate(tokenOf(context.req.header('authorization')), services.token);
    return next();
  });
  mountGit(app, services);
  mountEventStream(app, services);
  mountApi(
    app,
    {
      ...teamHandlers,
      ...agentHandlers,
      ...taskHandlers,
      ...mailHandlers,
      ...approvalHandlers,
      ...historyHandlers,
      ...healthHandlers,
    },
    services,
  );
  return app;
}
