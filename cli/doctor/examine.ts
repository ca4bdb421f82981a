import type { Config } from '../config/config.ts';
import { checkAcpAgents } from './acp-agents.ts';
import type { Check } from './check.ts';
import { checkForges } from './forges.ts';
import { checkInstallation } from './installation.ts';
import { checkGit, checkSandbox } from './machine.ts';
import { checkModelEndpoint } from './model.ts';

export async function examine(config: Config): Promise<Check[]> {
  const git = await checkGit();
  const { liveWorkers, ...installation } = await checkInstallation(config, git.status === 'ok');
  const agents = await checkAcpAgents(config, liveWorkers);
  const [sandbox, model, forges] = await Promise.all([
    checkSandbox(config, liveWorkers),
    checkModelEndpoint(config, liveWorkers, agents.working),
    checkForges(config, git.status === 'ok'),
  ]);
  const findings = [
    ...Object.entries({ git, sandbox, ...installation, model }),
    ...agents.findings.map((agent) => ['agent', agent] as const),
    ...forges.map((forge) => ['forge', forge] as const),
  ];
  return findings.map(([name, finding]) => ({ name: name as Check['name'], ...finding }));
}
