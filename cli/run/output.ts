import { randomUUID } from 'node:crypto';
import { ApiError } from '../../client/index.ts';
import { LEAD } from '../../schema/agent.ts';
import { LEAD_TYPE } from '../../schema/agent-types.ts';
import type { TeamEvent } from '../../schema/events.ts';
import type { Team } from '../../schema/team.ts';
import type { Link } from '../link.ts';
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
  readonly #link: Link;
  readonly #style: OutputStyle;
  readonly #startedAt = Date.now();
  readonly #session: string;
  readonly #denials: object[] = [];
  readonly #toolUseOf = new Map<string, string | null>();
  #stopReason: string | null = null;

  constructor(link: Link, team: Team, style: OutputStyle) {
    this.#link = link;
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

  async event(event: TeamEvent): Promise<void> {
    if (event.type === 'agent.turn') {
      if (event.agent === LEAD) this.#stopReason = event.data.stopReason;
      if (this.#style.format === 'stream-json') await this.#printTurns(event);
    }
    if (event.type === 'tool.finished' && event.data.denied) {
      this.#denials.push({ tool_name: event.data.name, tool_use_id: event.data.id, tool_input: event.data.input });
    }
    const line = this.#style.progress === 'none' ? null : progressLine(event, this.#style.progress === 'verbose');
    if (line) note(line);
  }

  /** A reply, and the user turn before it, which is only now certain to be whole. */
  async #printTurns({ team, agent = '', data }: Extract<TeamEvent, { type: 'agent.turn' }>): Promise<void> {
    if (!this.#toolUseOf.has(agent))
      this.#toolUseOf.set(agent, (await this.#link.call('getAgent', { team, agent })).parentToolUseId);
    const turns = await this.#link.call('getTranscript', {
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
  async finish(team: Team, interruption: string | null): Promise<void> {
    const error = interruption ?? errorOf(team);
    if (this.#style.progress !== 'none') note(`\n${styled(error ? 'red' : 'green', summaryOf(team))}`);
    if (error ?? team.reason) note(printable(error ?? team.reason ?? ''));
    if (this.#style.format !== 'text') printJson(await this.#result(team, error));
    else if (!error)
      console.log(
        team.structuredOutput === null ? printable(team.result ?? '') : JSON.stringify(team.structuredOutput),
      );
  }

  async #errorSubtype({ name: team, reason }: Team): Promise<string> {
    if (reason === 'budget') return 'error_max_budget_usd';
    const lead = await this.#link.call('getAgent', { team, agent: LEAD }).catch((error: unknown) => {
      if (error instanceof ApiError && error.problem.code === 'agent_not_found') return null;
      throw error;
    });
    return ERROR_SUBTYPES[lead?.errorCode ?? ''] ?? 'error_during_execution';
  }

  async #result(team: Team, error: string | null): Promise<object> {
    const { usage } = team;
    const success = { result: team.result ?? '', structured_output: team.structuredOutput ?? undefined };
    return {
      type: 'result',
      subtype: error ? await this.#errorSubtype(team) : 'success',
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

function errorOf({ name, status, reason, maxBudgetUsd }: Team): string | null {
  if (status === 'completed') return null;
  if (reason !== 'budget') return `The team is ${status}${reason ? `: ${reason}` : '.'}`;
  return `The budget of $${maxBudgetUsd} cannot pay for another step. Go on with: muster run --resume ${name} --max-budget-usd AMOUNT`;
}

function summaryOf({ status, turns, costUsd, head, base, branch, verified }: Team): string {
  const work =
    head === base
      ? 'Nothing landed.'
      : `The work is on ${branch}${verified ? ', where verify passes' : ', not verified'}.`;
  return `${status[0]?.toUpperCase()}${status.slice(1)} after ${turns} ${turns === 1 ? 'turn' : 'turns'}, for $${costUsd.toFixed(costUsd < 1 ? 4 : 2)}. ${work}`;
}
