// Spans by OpenTelemetry's conventions for generative AI. They name what ran and count tokens, and hold no text.
import { type Attributes, ROOT_CONTEXT, type Span, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { MusterError } from '../../schema/basics/errors.ts';
import { promptTokensOf } from '../../schema/basics/usage.ts';
import type { ToolCall } from '../../schema/models/transcript.ts';
import type { AgentRow, TeamRow } from '../../schema/tables/index.ts';
import { VERSION } from '../../schema/version.ts';
import type { ModelError, ModelProvider, ModelRequest, Reply } from '../models/model.ts';

const tracer = trace.getTracer('muster', VERSION);

/** The span of one agent's hold on a worker, with a child for each of its model calls and tool calls. */
export class RunTrace {
  readonly #span: Span;
  readonly #identity: Attributes;

  constructor(agent: AgentRow, team: TeamRow, model: ModelProvider) {
    this.#identity = {
      'gen_ai.provider.name': model.vendor,
      'gen_ai.agent.name': agent.name,
      'gen_ai.conversation.id': `${team.id}/${agent.name}`,
      'muster.team': team.name,
      'muster.agent.type': agent.type,
    };
    const attributes = { ...this.#identity, 'gen_ai.operation.name': 'invoke_agent' };
    this.#span = tracer.startSpan(`invoke_agent ${agent.name}`, { attributes }, ROOT_CONTEXT);
  }

  /** `left` is the agent as the run left it, or null when the run broke off. */
  end(left: AgentRow | null): void {
    if (left) this.#span.setAttribute('muster.agent.status', left.status);
    if (!left || left.status === 'failed') markFailed(this.#span, left?.errorCode ?? 'interrupted');
    this.#span.end();
  }

  chat(request: ModelRequest, ask: () => Promise<Reply | ModelError>): Promise<Reply | ModelError> {
    const attributes = { 'gen_ai.request.model': request.model, 'gen_ai.request.max_tokens': request.maxTokens };
    return this.#child('chat', request.model, attributes, async (span) => {
      const reply = await ask();
      span.setAttributes({
        'gen_ai.usage.input_tokens': promptTokensOf(reply.spent),
        'gen_ai.usage.output_tokens': reply.spent.outputTokens,
        'gen_ai.usage.cache_read.input_tokens': reply.spent.cacheReadInputTokens,
        'gen_ai.usage.cache_creation.input_tokens': reply.spent.cacheCreationInputTokens,
        'muster.cost_usd': reply.spent.nanoUsd / 1e9,
      });
      if (reply.ok) span.setAttribute('gen_ai.response.finish_reasons', [reply.stopReason]);
      else markFailed(span, reply.cause);
      return reply;
    });
  }

  tool<Outcome extends object | symbol>(call: ToolCall, run: () => Promise<Outcome>): Promise<Outcome> {
    const attributes = { 'gen_ai.tool.name': call.name, 'gen_ai.tool.call.id': call.id };
    return this.#child('execute_tool', call.name, attributes, async (span) => {
      const outcome = await run();
      if (typeof outcome === 'object' && 'isError' in outcome && outcome.isError) markFailed(span, 'tool_error');
      return outcome;
    });
  }

  async #child<T>(operation: string, subject: string, own: Attributes, work: (span: Span) => Promise<T>): Promise<T> {
    const attributes = { ...this.#identity, 'gen_ai.operation.name': operation, ...own };
    const kind = operation === 'chat' ? SpanKind.CLIENT : SpanKind.INTERNAL;
    const span = tracer.startSpan(
      `${operation} ${subject}`,
      { kind, attributes },
      trace.setSpan(ROOT_CONTEXT, this.#span),
    );
    try {
      return await work(span);
    } catch (error) {
      markFailed(span, error instanceof MusterError ? error.code : 'interrupted');
      throw error;
    } finally {
      span.end();
    }
  }
}

function markFailed(span: Span, type: string): void {
  span.setAttribute('error.type', type).setStatus({ code: SpanStatusCode.ERROR });
}
