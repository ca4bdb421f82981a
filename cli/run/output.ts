import { randomUUID } from 'node:crypto';
import type { Client } from '../../client/index.ts';
import type { Agent } from '../../schema/agent.ts';
import { LEAD_TYPE } from '../../schema/agent-types.ts';
import type { TeamEvent } from '../../schema/events.ts';
import type { Team } from '../../schema/team.ts';
import { note, printable, styled } from '../terminal.ts';
import type { OutputFormat } from './options.ts';
import { progressLine } from './progress.ts';

export interface OutputStyle {
  format: OutputFormat;
  progress: 'none' | 'normal' | 'verbose';
}

const ERROR_SUBTYPES: Record<string, string> = {
  max_turns: 'error_max_turns',
  invalid_output: 'error_max_structured_output_retries',
};

const printJson = (value: object): void => console.log(JSON.stringify(value));

/** What `run` prints: progress on standard error, and on standard output the result, in Claude Code's JSON shapes. */
export class RunOutput {
  readonly #style: OutputStyle;
  readonly #startedAt = Date.now();
  readonly #session: string;
  readonly #denials: object[] = [];
  readonly #toolUseOf = new Map<string, string | null>();
  #stopReason: string | null = null;

  constructor(team: Team, style: OutputStyle) {
    this.#style = style;
    this.#session = team.id;
    if (style.progress !== 'none') note(styled('bold', `Team ${team.name}, on branch ${team.branch}`));
    if (style.format !== 'stream-json') return;
    const { repo: cwd, model, permissionMode, name, branch } = team;
    printJson({
      type: 'system',
      subtype: 'init',
      cwd,
      tools: LEAD_TYPE.tools,
      model,
      permissionMode,
      session_id: team.id,
      team: name,
      branch,
    });
  }

  async event(event: TeamEvent, client: Client): Promise<void> {
    if (event.type === 'agent.turn') {
      this.#stopReason = event.data.stopReason;
      if (this.#style.format === 'stream-json') await this.#printTurns(event, client);
    }
    if (event.type === 'tool.finished' && event.data.denied) {
      this.#denials.push({ tool_name: event.data.name, tool_use_id: event.data.id, tool_input: event.data.input });
    }
    const line = this.#style.progress === 'none' ? null : progressLine(event, this.#style.progress === 'verbose');
    if (line) note(line);
  }

  /** A reply, and the user turn before it, which is only now certain to be whole. */
  async #printTurns(
    { team, agent = '', data }: Extract<TeamEvent, { type: 'agent.turn' }>,
    client: Client,
  ): Promise<void> {
    if (!this.#toolUseOf.has(agent))
      this.#toolUseOf.set(agent, (await client.call('getAgent', { team, agent })).parentToolUseId);
    const turns = await client.call('getTranscript', {
      team,
      agent,
      query: { cursor: String(data.index - 2), limit: 2 },
    });
    for (const { role, content } of turns.data) {
      const message = {
        role,
        content,
        ...(role === 'assistant' && { model: data.model, stop_reason: data.stopReason }),
      };
      printJson({
        type: role,
        message,
        parent_tool_use_id: this.#toolUseOf.get(agent),
        session_id: this.#session,
        agent,
      });
    }
  }

  /** `interruption` says why the run ended, when the team did not end by itself. */
  finish(team: Team, lead: Agent, interruption: string | null): void {
    const error = interruption ?? (team.status === 'completed' ? null : `The team is ${team.status}: ${team.reason}`);
    if (this.#style.progress !== 'none') note(`\n${styled(error ? 'red' : 'green', summaryOf(team))}`);
    if (error ?? team.reason) note(printable(error ?? team.reason ?? ''));
    if (this.#style.format !== 'text') printJson(this.#result(team, lead, error));
    else if (!error)
      console.log(
        team.structuredOutput === null ? printable(team.result ?? '') : JSON.stringify(team.structuredOutput),
      );
  }

  #result(team: Team, lead: Agent, error: string | null): object {
    const { usage } = team;
    const success = { result: team.result ?? '', structured_output: team.structuredOutput ?? undefined };
    return {
      type: 'result',
      subtype: error ? (ERROR_SUBTYPES[lead.errorCode ?? ''] ?? 'error_during_execution') : 'success',
      is_error: error !== null,
      ...(error ? { errors: [error] } : success),
      duration_ms: Date.now() - this.#startedAt,
      duration_api_ms: team.apiMs,
      num_turns: team.turns,
      stop_reason: this.#stopReason,
      total_cost_usd: team.costUsd,
      usage: {
        input_tokens: usage.inputTokens,
        output_tokens: usage.outputTokens,
        cache_creation_input_tokens: usage.cacheCreationInputTokens,
        cache_read_input_tokens: usage.cacheReadInputTokens,
      },
      modelUsage: Object.fromEntries(
        Object.entries(team.modelUsage).map(([model, spent]) => [model, { ...spent.usage, costUSD: spent.costUsd }]),
      ),
      permission_denials: this.#denials,
      session_id: team.id,
      uuid: randomUUID(),
      team: team.name,
      branch: team.branch,
    };
  }
}

function summaryOf({ status, turns, costUsd, head, base, branch, verified }: Team): string {
  const work =
    head === base
      ? 'Nothing landed.'
      : `The work is on ${branch}${verified ? ', where verify passes' : ', not verified'}.`;
  return `${status[0]?.toUpperCase()}${status.slice(1)} after ${turns} turns, for $${costUsd.toFixed(costUsd < 1 ? 4 : 2)}. ${work}`;
}
