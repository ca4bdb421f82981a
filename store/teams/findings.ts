import { and, eq, isNull } from 'drizzle-orm';
import type { Page, PageQuery } from '../../schema/basics/fields.ts';
import { type AgentRow, type FindingRow, findings } from '../../schema/tables/index.ts';
import type { Finding, ReportedFindings } from '../../schema/teams/finding.ts';
import { readPageById } from '../database/paging.ts';
import type { Reader } from '../store.ts';
import type { TeamTx } from '../transaction/team-tx.ts';

function findingView({ id, agent, taskId, content, createdAt }: FindingRow): Finding {
  return { id: String(id), agent, taskId: taskId?.toString() ?? null, ...content, createdAt: createdAt.toISOString() };
}

/** Takes the place of what the agent has reported for the same task, or with none. Returns how many that was. */
export async function reportFindings(
  tx: TeamTx,
  { name, taskId }: AgentRow,
  report: ReportedFindings,
): Promise<number> {
  const forSameTask = taskId === null ? isNull(findings.taskId) : eq(findings.taskId, taskId);
  const replaced = await tx
    .delete(findings)
    .where(and(eq(findings.teamId, tx.team.id), eq(findings.agent, name), forSameTask))
    .returning({ id: findings.id });
  const values = report.findings.map((finding) => ({
    teamId: tx.team.id,
    agent: name,
    taskId,
    createdAt: tx.now,
    content: {
      file: finding.file,
      line: finding.line ?? null,
      summary: finding.summary,
      failureScenario: finding.failure_scenario,
      shortSummary: finding.short_summary ?? null,
      category: finding.category ?? null,
      severity: finding.severity ?? null,
      verdict: finding.verdict ?? null,
      outcome: finding.outcome ?? null,
      branch: finding.branch ?? null,
      level: report.level ?? null,
    },
  }));
  const rows = values.length === 0 ? [] : await tx.insert(findings).values(values).returning();
  tx.emit('findings.reported', { taskId: taskId?.toString() ?? null, findings: rows.map(findingView) }, name);
  return replaced.length;
}

export function listFindings(db: Reader, teamId: string, page: PageQuery): Promise<Page<Finding>> {
  return readPageById(db, findings, eq(findings.teamId, teamId), page, findingView);
}
