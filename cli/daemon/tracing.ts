import { DiagLogLevel, diag, trace } from '@opentelemetry/api';
import type { Logger } from 'pino';
import { VERSION } from '../../schema/version.ts';
import type { Environment } from '../../workspace/process/program.ts';

/** Null unless the standard variables ask for traces. The exporter reads its address, headers and timeout itself. */
export function traceProtocolOf(env: Environment): string | null {
  const exporter = env.OTEL_TRACES_EXPORTER;
  const isAsked = exporter === 'otlp' || env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT;
  if (!isAsked || exporter === 'none' || env.OTEL_SDK_DISABLED?.toLowerCase() === 'true') return null;
  return env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL || 'http/protobuf';
}

/** Returns the function that sends the last spans. */
export async function startTracing(protocol: string, log: Logger): Promise<() => Promise<void>> {
  // The variables may well be set for other programs, so they are no reason not to start.
  if (protocol !== 'http/protobuf' && protocol !== 'http/json') {
    log.warn(`No traces are exported: Muster speaks http/protobuf and http/json, not ${protocol}.`);
    return () => Promise.resolve();
  }
  const [sdk, resources, { OTLPTraceExporter }] = await Promise.all([
    import('@opentelemetry/sdk-trace-base'),
    import('@opentelemetry/resources'),
    protocol === 'http/json'
      ? import('@opentelemetry/exporter-trace-otlp-http')
      : import('@opentelemetry/exporter-trace-otlp-proto'),
  ]);
  const report = (message: string): void => log.warn(`tracing: ${message}`);
  diag.setLogger({ error: report, warn: report, info: report, debug: report, verbose: report }, DiagLogLevel.WARN);
  const provider = new sdk.BasicTracerProvider({
    resource: resources
      .defaultResource()
      .merge(resources.resourceFromAttributes({ 'service.name': 'muster', 'service.version': VERSION }))
      .merge(resources.detectResources({ detectors: [resources.envDetector] })),
    spanProcessors: [new sdk.BatchSpanProcessor(new OTLPTraceExporter())],
  });
  trace.setGlobalTracerProvider(provider);
  return () => provider.shutdown().catch((err: unknown) => log.warn({ err }, 'the last spans could not be sent'));
}
