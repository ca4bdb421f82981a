import { noticeText } from '../../prompts/index.ts';
import { USER } from '../../schema/agents/agent.ts';
import { mapStrings } from '../../schema/basics/text.ts';
import type { ToolCall, ToolResult } from '../../schema/models/transcript.ts';
import type { CallVerdict } from '../../schema/project/hook.ts';
import type { ParsedRule } from '../../schema/project/tool-rule.ts';
import type { ApprovalRow } from '../../schema/tables/index.ts';
import { awaitApproval, findRefusal } from '../../store/approvals/request.ts';
import { namesOf } from '../../workspace/paths/path-names.ts';
import type { AgentRun } from '../run/agent-run.ts';
import { maskFor } from '../secrets/secrets.ts';
import { PARKED, type Tool } from '../tools/tool.ts';
import { openForReading } from '../worktrees/agent-worktree.ts';
import { type Access, examine } from './action.ts';
import { type Decision, decide } from './decide.ts';
import { catches } from './matching.ts';
import { type Policy, policyOf, withHookVerdict } from './policy.ts';

export const policyOfRun = ({ agent, team, life }: AgentRun): Policy => policyOf(agent, team, life.sandbox !== null);

export async function judgeCall(
  run: AgentRun,
  tool: string,
  input: unknown,
  access: Access,
  verdict?: CallVerdict,
): Promise<Decision> {
  const policy = withHookVerdict(policyOfRun(run), verdict);
  // With nothing that could stand in its way, a call need not be parsed or have its paths resolved.
  const isUnrestricted = policy.deny.length + policy.ask.length + policy.only.length === 0;
  if (isUnrestricted && (access.kind === 'read' || (policy.mode === 'bypassPermissions' && !policy.isReadOnly)))
    return { verdict: 'allow' };
  return decide(await examine(tool, input, access, (path) => locate(run, path)), policy);
}

/** Whether a rule would catch a call, were it a deny rule. */
export async function matchesRule(run: AgentRun, rule: ParsedRule, tool: Tool, raw: unknown): Promise<boolean> {
  const { input, access } = tool.parse(raw);
  const action = await examine(tool.name, input, access, (path) => locate(run, path));
  return catches({ ...rule, label: '' }, action, policyOfRun(run).repo);
}

async function locate(run: AgentRun, path: string): Promise<string[]> {
  const { root, outputDir } = await openForReading(run);
  return namesOf(root, path, [outputDir]);
}

/** Null when the call may run. Otherwise the agent has parked until a person answers, or this is the call's result. */
export async function authorize(
  run: AgentRun,
  call: ToolCall,
  tool: string,
  decision: Decision,
): Promise<ToolResult | typeof PARKED | null> {
  const refusal =
    call.key === run.resumedCall && (await findRefusal(run.life.store.db, run.agent, call.key, 'permission'));
  if (refusal) return refusedBy(refusal);
  if (decision.verdict === 'allow') return null;
  if (decision.verdict === 'deny') return denied(noticeText({ kind: 'call-denied', tool, reason: decision.reason }));

  const mask = (text: string): string => maskFor(run.team, text);
  const request = mapStrings({ tool, input: call.input, ...withoutSecretRules(decision, mask) }, mask);
  const { settings } = run.team;
  const answer = await run.commit(({ tx, agent }) =>
    // The rules may have changed since the decision, and then it is made again.
    JSON.stringify(tx.team.settings) === JSON.stringify(settings)
      ? awaitApproval(tx, agent, call.key, { kind: 'permission', request }, USER)
      : null,
  );
  if (answer === null) return PARKED;
  return answer.status === 'approved' ? null : refusedBy(answer);
}

/** Every token can read a team's rules, so none may hold a secret. Masked, it would stand for another call. */
function withoutSecretRules(
  { reason, rules }: Decision & { verdict: 'ask' },
  mask: (text: string) => string,
): { reason: string; rules: string[] } {
  // A pattern escapes some characters, and masking would not know a secret in that spelling.
  const spellings = rules.flatMap((rule) => [rule, rule.replace(/\\(.)/gs, '$1')]);
  if (spellings.every((text) => mask(text) === text)) return { reason, rules };
  return { reason: `${reason}; a rule for it would show a value of the team's env`, rules: [] };
}

export function refusedBy({ answeredBy, feedback }: ApprovalRow): ToolResult {
  const by = answeredBy ?? USER;
  return denied(
    noticeText(feedback ? { kind: 'call-refused-with-advice', by, feedback } : { kind: 'call-refused', by }),
  );
}

export const denied = (text: string): ToolResult => ({ text, isError: true, denied: true });
