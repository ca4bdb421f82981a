import type { TeamRow } from '../../schema/tables/index.ts';
import { maskSecrets } from '../../workspace/output.ts';

/** Hides the team's secrets in text that a model or a person will read. */
export function maskFor(team: TeamRow, text: string): string {
  return maskSecrets(text, { ...team.setupEnv, ...team.env });
}
