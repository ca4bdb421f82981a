import type { ReactNode } from 'react';
import type { Team } from '../../client/index.ts';
import { LineChart, type Point } from '../charts/line-chart.tsx';
import { Meter } from '../charts/meter.tsx';
import type { Member, TeamLog } from '../data/team-log.ts';
import { cacheHitRate, compact, dollars, percent, promptTokens } from '../format.ts';
import { useSome } from '../ui/limits.tsx';
import { Panel } from '../ui/panel.tsx';
import { EmptyPanel } from '../ui/states.tsx';
import { MemberLink, useTeam } from './scope.tsx';

/** As many as there are colours that tell them apart. */
const CONTEXT_LINES = 6;

const hasUsed = ({ costUsd, usage, turns }: Pick<Member, 'costUsd' | 'usage' | 'turns'>): boolean =>
  turns + costUsd + promptTokens(usage) + usage.outputTokens > 0;

/** The team's totals after each call. The last point is the API's, which the header shows too. */
function totalsOverTime(team: Team, { charges, clock, lastAt }: TeamLog): { cost: Point[]; hitRate: Point[] } {
  const [cost, hitRate]: [Point[], Point[]] = [[[0, 0]], []];
  let [spent, cached, prompted] = [0, 0, 0];
  for (const { at, usage, costUsd } of charges.filter(({ seq }) => seq <= team.lastSeq)) {
    spent += costUsd;
    cached += usage.cacheReadInputTokens;
    prompted += promptTokens(usage);
    cost.push([at, spent]);
    hitRate.push([at, cached / (prompted || 1)]);
  }
  const end = clock.elapsed(lastAt);
  return { cost: [...cost, [end, team.costUsd]], hitRate: [...hitRate, [end, cacheHitRate(team.usage) ?? 0]] };
}

/** A compaction empties the context with no reply to show for it. */
function contextOverTime({ replies, contextTokens }: Member, { clock, lastAt }: TeamLog): Point[] {
  const points = replies.map((reply): Point => [reply.at, reply.contextTokens]);
  return points.at(-1)?.[1] === contextTokens ? points : [...points, [clock.elapsed(lastAt), contextTokens]];
}

export function UsageView(): ReactNode {
  const { team, log } = useTeam();
  if (!hasUsed(team))
    return (
      <EmptyPanel title="No model has been called">
        Cost, cache hits and context use appear with the first reply.
      </EmptyPanel>
    );
  const { cost, hitRate } = totalsOverTime(team, log);
  const agents = [...log.members.values()].filter(hasUsed).sort((a, b) => b.costUsd - a.costUsd);
  const contexts = agents.slice(0, CONTEXT_LINES).sort((a, b) => a.createdAt.localeCompare(b.createdAt));
  return (
    <>
      <div className="columns even">
        <Panel title="Cost">
          <LineChart
            label="Cost over time"
            series={[{ name: 'So far', points: cost }]}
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
          series={contexts.map((agent) => ({ name: agent.name, points: contextOverTime(agent, log) }))}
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
        <Head titles={['Agent', 'Steps', 'Prompt tokens', 'Cache hits', 'Output tokens', 'Context', 'Cost']} />
        <tbody>
          {shown.map(({ name, turns, usage, costUsd, contextTokens, contextWindow }) => (
            <tr key={name}>
              <td>
                <MemberLink name={name} />
              </td>
              <td>{turns}</td>
              <td>{compact(promptTokens(usage))}</td>
              <td>{percent(cacheHitRate(usage))}</td>
              <td>{compact(usage.outputTokens)}</td>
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
    <Panel title="By model">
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
