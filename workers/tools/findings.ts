import { FINDING_LIMITS, ReportedFindings } from '../../schema/teams/finding.ts';
import { reportFindings } from '../../store/teams/findings.ts';
import { defineTool } from './tool.ts';

export const ReportFindings = defineTool({
  name: 'ReportFindings',
  kind: 'team',
  onDemand: true,
  limits: FINDING_LIMITS,
  input: ReportedFindings,
  async run(report, { tx, agent }) {
    const replaced = await reportFindings(tx, agent, report);
    const instead = replaced > 0 ? `, in place of your earlier ${replaced}` : '';
    return { text: `Findings recorded: ${report.findings.length}${instead}.` };
  },
});
