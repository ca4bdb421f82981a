import { randomUUID } from 'node:crypto';
import { LEAD } from '../../schema/agents/agent.ts';
import { gravestOutage } from '../../schema/agents/outage.ts';
import { UNSAVED_WORK } from '../../schema/agents/unsaved.ts';
import type { TeamEvent } from '../../schema/api/events.ts';
import { LIMITS } from '../../schema/basics/limits.ts';
import type { Flag, Merge } from '../../schema/teams/merge.ts';
import { awaitsReview, type Team } from '../../schema/teams/team.ts';
import { type DaemonClient, isRefusal } from '../connection/daemon-client.ts';
import { canAsk } from '../terminal/input.ts';
import { isTerminal, note, oneLine, printable, printJson, styled, warn } from '../terminal/output.ts';
import type { LiveTree } from '../tree/live.ts';
import { describePullRequest, gateWarnings, summaryOf, undelivered } from '../views/outcome.ts';
import { progressLine } from '../views/progress.ts';
import { readRemedies } from '../views/remedies.ts';
import { type Denial, explainDenials } from './denials.ts';
import { initLine } from './init.ts';
import type { OutputFormat } from './options.ts';

export interface OutputStyle {
  format: OutputFormat;
  progress: 'none' | 'normal' | 'verbose';
}

const ERROR_SUBTYPES: Record<string, string> = {
  max_turns: 'error_max_turns',
  invalid_output: 'error_max_structured_output_retries',
};

const flagsOf = (merges: Merge[]): Flag[] => merges.flatMap(({ status, flags }) => (status === 'landed' ? flags : []));

/** A red base or a setting with no effect changes what the whole run is worth, and one with no worker would seem to hang. */
const mustBeSaid = ({ type, data }: TeamEvent): boolean =>
  (type === 'team.base_checked' && data.outcome !== 'passed') ||
  (type === 'team.status' && data.status === 'running') ||
  // That one is said at the end.
  (type === 'team.warning' && data.source !== UNSAVED_WORK);

const printLine = (value: unknown): void => printJson(value, 0);

/** What `run` prints: progress on standard error, and on standard output the result, in Claude Code's JSON shapes. */
export class RunOutput {
  readonly tree: LiveTree | null;
  readonly #daemon: DaemonClient;
  readonly #style: OutputStyle;
  readonly #startedAt = Date.now();
  readonly #session: string;
  readonly #denials: Denial[] = [];
  readonly #toolUseOf = new Map<string, string | null>();
  /** For each agent, the last turn that was printed, and how many blocks it had then. */
  readonly #printed = new Map<string, { index: number; blocks: number }>();
  #stopReason: string | null = null;

  static async begin(daemon: DaemonClient, team: Team, style: OutputStyle): Promise<RunOutput> {
    if (style.progress !== 'none') note(styled('bold', `Team ${team.name}, on branch ${team.branch}`));
    if (style.format === 'stream-json') printLine(await initLine(daemon, team));
    // Lines of JSON may reach the same terminal, through a pipe too, and would be written over the tree.
    const isLive = style.progress !== 'none' && style.format !== 'stream-json' && isTerminal(process.stderr);
    const tree = isLive ? await (await import('../tree/live.ts')).LiveTree.open(daemon, team) : null;
    return new RunOutput(daemon, team, style, tree);
  }

  private constructor(daemon: DaemonClient, team: Team, style: OutputStyle, tree: LiveTree | null) {
    this.tree = tree;
    this.#daemon = daemon;
    this.#style = style;
    this.#session = team.id;
  }

  async event(event: TeamEvent): Promise<void> {
    if (event.type === 'agent.turn') {
      if (event.agent === LEAD) this.#stopReason = event.data.stopReason;
      if (this.#style.format === 'stream-json') await this.#printTurns(event);
    }
    if (event.type === 'tool.finished' && event.data.denied) this.#denials.push(event.data);
    this.tree?.apply(event);
    const { progress } = this.#style;
    // The run answers an approval itself, so it does not tell how to.
    if (event.type === 'approval.requested' && (event.data.kind !== 'landing' || canAsk())) return;
    if (progress === 'none' && !mustBeSaid(event)) return;
    const line = progressLine(event, progress === 'verbose' ? progress : this.tree ? 'brief' : 'normal');
    if (line) note(line);
  }

  /**
   * A reply, and the user turn before it, which is only now certain to be whole. Another vendor's agent reports a reply
   * call by call, so the last one may have grown.
   */
  async #printTurns({ team, agent = '', data }: Extract<TeamEvent, { type: 'agent.turn' }>): Promise<void> {
    if (!this.#toolUseOf.has(agent))
      this.#toolUseOf.set(agent, (await this.#daemon.call('getAgent', { team, agent })).parentToolUseId);
    const last = this.#printed.get(agent);
    const after = Math.max(0, last ? last.index - 1 : data.index - 2);
    const query = { cursor: String(after), limit: Math.min(data.index - after, LIMITS.pageSize) };
    for (const { index, role, content: whole } of (await this.#daemon.call('getTranscript', { team, agent, query }))
      .data) {
      const content = whole.slice(index === last?.index ? last.blocks : 0);
      this.#printed.set(agent, { index, blocks: whole.length });
      if (content.length === 0) continue;
      const message = {
        role,
        content,
        ...(role === 'assistant' && { model: data.model, stop_reason: data.stopReason }),
      };
      printLine({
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
    const error = interruption ?? (team.reason === 'model' ? await this.#outageError(team) : errorOf(team));
    await this.tree?.close(team);
    if (this.#style.progress !== 'none') note(`\n${styled(error ? 'red' : 'green', summaryOf(team))}`);
    if (error ?? team.reason) note(printable(error ?? team.reason ?? ''));
    if (team.status === 'stalled' || team.status === 'failed' || team.reason === 'external')
      for (const remedy of await readRemedies(this.#daemon, team)) note(remedy);
    const merges = await this.#daemon.list('listMerges', { team: team.name });
    for (const warning of gateWarnings(team, merges)) warn(warning);
    for (const { source, message } of team.warnings) if (source === UNSAVED_WORK) warn(oneLine(`Warning: ${message}`));
    if (this.#style.progress === 'none' && team.pullRequest) note(describePullRequest(team.pullRequest));
    else if (awaitsReview(team) && this.#daemon.isTransient)
      note(`Reviews and red CI are followed up while "muster serve" runs, or by: muster run --resume ${team.name}`);
    const denials = explainDenials(this.#denials, team);
    if (denials) warn(denials);
    if (this.#style.format !== 'text')
      printLine({ ...(await this.#result(team, error)), verified: team.verified, flags: flagsOf(merges) });
    else if (!error && team.structuredOutput !== null) printLine(team.structuredOutput);
    else if (!error) console.log(printable(team.result ?? ''));
  }

  async #outageError({ name: team }: Team): Promise<string> {
    const { message = '' } = gravestOutage(await this.#daemon.list('listAgents', { team })) ?? {};
    return `The team waits for the model, and has lost nothing. ${message}\nGo on with: muster run --resume ${team}`;
  }

  async #errorSubtype({ name: team, reason }: Team): Promise<string> {
    if (reason === 'budget') return 'error_max_budget_usd';
    const lead = await this.#daemon.call('getAgent', { team, agent: LEAD }).catch((error: unknown) => {
      if (isRefusal(error, 'agent_not_found')) return null;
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
      permission_denials: this.#denials.map(({ name, id, input }) => ({
        tool_name: name,
        tool_use_id: id,
        tool_input: input,
      })),
      session_id: team.id,
      uuid: randomUUID(),
      team: team.name,
      branch: team.branch,
      warnings: team.warnings,
      pull_request: team.pullRequest,
    };
  }
}

function errorOf(team: Team): string | null {
  const { name, status, reason, maxBudgetUsd } = team;
  const lack = undelivered(team);
  if (status === 'completed') return lack && `${reason ?? lack}\nTry again with: muster run --resume ${name}`;
  if (reason === 'approval')
    return `A change waits for a person. See it with: muster approve ${name}. Then go on with: muster run --resume ${name}`;
  if (reason !== 'budget') return `The team is ${status}${reason ? `: ${reason}` : '.'}`;
  return `The budget of $${maxBudgetUsd} cannot pay for another step. Go on with: muster run --resume ${name} --max-budget-usd AMOUNT`;
}
