import { OpenAPIHono } from '@hono/zod-openapi';
import { MusterError } from '../schema/basics/errors.ts';
import { checkOrigins } from './access/origins.ts';
import { isAdmin } from './access/principal.ts';
import { authenticate, tokenOf } from './access/secrets.ts';
import { mountApi } from './http/mount.ts';
import { mountDocument } from './http/openapi.ts';
import { problemResponse } from './http/problems.ts';
import { logRequests } from './http/request-log.ts';
import { mountMcp } from './mcp/route.ts';
import { agentHandlers } from './routes/agents.ts';
import { approvalHandlers } from './routes/approvals.ts';
import { mountCheckpoints } from './routes/checkpoints.ts';
import { mountDashboard } from './routes/dashboard.ts';
import { mountGit } from './routes/git.ts';
import { mountHealth } from './routes/health.ts';
import { installationHandlers } from './routes/installation.ts';
import { mountLfs } from './routes/lfs.ts';
import { mailHandlers } from './routes/mail.ts';
import { createMetrics, mountMetrics } from './routes/metrics.ts';
import { scheduleHandlers } from './routes/schedules.ts';
import { taskHandlers } from './routes/tasks.ts';
import { teamHandlers } from './routes/teams.ts';
import { triggerHandlers } from './routes/triggers.ts';
import { webhookHandlers } from './routes/webhooks.ts';
import type { App, Services } from './services.ts';
import { mountEventStream } from './stream/sse.ts';

export function createApp(services: Services): App {
  const app: App = new OpenAPIHono();
  app.onError((error, { req, var: { log } }) =>
    problemResponse(error, log, req.path.startsWith('/git/') ? 'Basic realm="Muster"' : undefined),
  );
  app.notFound(({ req }) => {
    throw new MusterError('not_found', `There is no route ${req.method} ${req.path}. /openapi.json lists them.`);
  });

  const metrics = createMetrics(services.store);
  app.use(logRequests(services.store.log), metrics.timeRequests, checkOrigins(services.allowedOrigins));
  mountHealth(app, services);
  mountDashboard(app, services);
  mountDocument(app);

  // Everything from here on needs a token.
  app.use(async (context, next) => {
    const principal = await authenticate(services, tokenOf(context.req.header('authorization')));
    const isWorkerTraffic = isAdmin(principal) && context.req.path.startsWith('/git/');
    if (!isWorkerTraffic) services.rate.count(principal);
    context.set('principal', principal);
    await next();
  });
  mountMetrics(app, metrics);
  mountGit(app, services);
  mountCheckpoints(app, services);
  mountLfs(app, services);
  mountEventStream(app, services);
  mountMcp(app, services);
  mountApi(
    app,
    {
      ...teamHandlers,
      ...agentHandlers,

      ...taskHandlers,
      ...mailHandlers,
      ...approvalHandlers,

      ...scheduleHandlers,
      ...triggerHandlers,
      ...webhookHandlers,
      ...installationHandlers,
    },
    services,
  );
  return app;
}
