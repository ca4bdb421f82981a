import { LEAD } from '../../schema/agents/agent.ts';
import type { AgentContext } from '../../schema/models/context.ts';
import type { Command } from '../command.ts';
import { callDaemon } from '../connection/daemon-client.ts';
import { parseCount } from '../terminal/input.ts';
import { printable, printResult } from '../terminal/output.ts';

const BAR_WIDTH = 30;

export function addContextCommand(program: Command): void {
  program
    .command('context <team>')
    .description("show where an agent's tokens go, and how its cache does")
    .argument('[agent]', 'whose context', LEAD)
    .option('--step <number>', 'as of that step, as logs numbers them; with --json, also its exact request', parseCount)
    .jsonOption()
    .examples('muster context nightly', 'muster context nightly explore-1 --step 12 --json | jq .request')
    .action(async (team: string, agent: string, { step, json }: { step?: number; json?: boolean }) => {
      const context = await callDaemon('getContext', { team, agent, query: { step } });
      printResult(json, context, printable(describe(context)));
    });
}

const count = (tokens: number): string => tokens.toLocaleString('en');
const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;

function describe(context: AgentContext): string {
  const { agent, model, step, tokens, window, parts, compactions, cacheHitRate, cacheMisses } = context;
  const bar = (part: number): string => '█'.repeat(Math.round((BAR_WIDTH * part) / (tokens || 1)));
  return [
    `${agent} on ${model}, at step ${step}: ${count(tokens)} of ${count(window)} tokens (${percent(tokens / window)})`,
    '',
    ...Object.entries(parts).map(([name, part]) =>
      `  ${name.padEnd(13)}${count(part).padStart(9)}  ${bar(part)}`.trimEnd(),
    ),
    '',
    `Compactions: ${compactions}`,
    `Read from the cache: ${cacheHitRate === null ? 'no input has been counted' : `${percent(cacheHitRate)} of input`}`,
    ...cacheMisses.slice(-5).map((miss) => `  step ${miss.step} missed ${count(miss.tokens)} tokens. ${miss.detail}`),
  ].join('\n');
}
