import type { ReactNode } from 'react';
import { LineChart, type Point } from '../charts/line-chart.tsx';
import { Meter } from '../charts/meter.tsx';
import type { Member, Turn } from '../data/team-log.ts';
import { cacheHitRate, compact, dollars, percent, promptTokens } from '../format.ts';
import { useSome } from '../ui/limits.tsx';
import { Panel } from '../ui/panel.tsx';
import { EmptyPanel } from '../ui/states.tsx';
import { MemberLink, useTeam } from './scope.tsx';

/** As many as there are colours that tell them apart. */
const CONTEXT_LINES = 6;

const contextOf = ({ contextTokens }: Turn): number => contextTokens;
const cachedOf = ({ usage }: Turn): number => usage.cacheReadInputTokens;
const promptOf = ({ usage }: Turn): number => promptTokens(usage);
const sumOf = (turns: Turn[], measure: (turn: Turn) => number): number =>
  turns.reduce((sum, turn) => sum + measure(turn), 0);

function runningTotal(measure: (turn: Turn) => number): (turn: Turn) => number {
  let total = 0;
  return (turn) => {
    total += measure(turn);
    return total;
  };
}

export function UsageView(): ReactNode {
  const { team, log } = useTeam();
  if (log.turns.length === 0)
    return (
      <EmptyPanel title="No model has been called">
        Cost, cache hits and context use appear with the first reply.
      </EmptyPanel>
    );
  const pointsOf = (turns: Turn[], measure: (turn: Turn) => number): Point[] =>
    turns.map((turn) => [turn.at, measure(turn)]);
  const [cached, prompted] = [runningTotal(cachedOf), runningTotal(promptOf)];
  const spent: Point[] = [
    [0, 0],
    ...pointsOf(
      log.turns,
      runningTotal(({ costUsd }) => costUsd),
    ),
  ];
  const hitRate = pointsOf(log.turns, (turn) => cached(turn) / (prompted(turn) || 1));
  const agents = [...log.members.values()].filter(({ turns }) => turns > 0).sort((a, b) => b.costUsd - a.costUsd);
  const contexts = agents.slice(0, CONTEXT_LINES).sort((a, b) => a.createdAt.localeCompare(b.createdAt));
  return (
    <>
      <div className="columns even">
        <Panel title="Cost">
          <LineChart
            label="Cost over time"
            series={[{ name: 'So far', points: spent }]}
            format={dollars}
            limit={team.maxBudgetUsd === null ? undefined : { name: 'Budget', value: team.maxBudgetUsd }}
          />
        </Panel>
        <Panel title="Cache hit rate">
          <LineChart
            label="The share of prompt tokens that were read from the cache, over time"
            series={[{ name: 'Prompt tokens read from the cache so far', points: hitRate }]}
            format={percent}
            reach={1}
          />
        </Panel>
      </div>
      <Panel
        title="Context use"
        aside={agents.length > CONTEXT_LINES && <small>the {CONTEXT_LINES} agents that cost most</small>}
      >
        <LineChart
          label="Tokens in each agent's context, over time"
          series={contexts.map(({ name, replies }) => ({ name, points: pointsOf(replies, contextOf) }))}
          format={compact}
        />
      </Panel>
      <ByAgent agents={agents} />
      <ByModel />
    </>
  );
}

function Head({ titles }: { titles: string[] }): ReactNode {
  return (
    <thead>
      <tr>
        {titles.map((title) => (
          <th key={title}>{title}</th>
        ))}
      </tr>
    </thead>
  );
}

function ByAgent({ agents }: { agents: Member[] }): ReactNode {
  const [shown, more] = useSome(agents, 20);
  const total = agents.reduce((sum, { costUsd }) => sum + costUsd, 0);
  return (
    <Panel title="By agent">
      <table>
        <Head titles={['Agent', 'Turns', 'Prompt tokens', 'Cache hits', 'Output tokens', 'Context', 'Cost']} />
        <tbody>
          {shown.map(({ name, turns, replies, costUsd, contextTokens, contextWindow }) => (
            <tr key={name}>
              <td>
                <MemberLink name={name} />
              </td>
              <td>{turns}</td>
              <td>{compact(sumOf(replies, promptOf))}</td>
              <td>{percent(sumOf(replies, cachedOf) / (sumOf(replies, promptOf) || 1))}</td>
              <td>{compact(sumOf(replies, ({ usage }) => usage.outputTokens))}</td>
              <td>{contextWindow && `${compact(contextTokens)} of ${compact(contextWindow)}`}</td>
              <td>
                {dollars(costUsd)} <Meter share={costUsd / (total || 1)} label="Share of the cost" tone="active" />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </Panel>
  );
}

function ByModel(): ReactNode {
  return (
    <Panel title="By model" aside={<small>every call, including those that were no agent's turn</small>}>
      <table>
        <Head titles={['Model', 'Uncached', 'Cache reads', 'Cache writes', 'Cache hits', 'Output tokens', 'Cost']} />
        <tbody>
          {Object.entries(useTeam().team.modelUsage).map(([model, { usage, costUsd }]) => (
            <tr key={model}>
              <td>{model}</td>
              <td>{compact(usage.inputTokens)}</td>
              <td>{compact(usage.cacheReadInputTokens)}</td>
              <td>{compact(usage.cacheCreationInputTokens)}</td>
              <td>{percent(cacheHitRate(usage))}</td>
              <td>{compact(usage.outputTokens)}</td>
              <td>{dollars(costUsd)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Panel>
  );
}
