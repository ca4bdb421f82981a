import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { describeInputError } from '../../schema/basics/errors.ts';
import { parseSettingsText } from '../../schema/basics/text-file.ts';
import { AcpEntries, type AcpEntry } from '../../schema/project/acp-entry.ts';
import { ACP_PREFIX } from '../../schema/project/agent-types.ts';
import { type AcpProgram, keysOf, programsOf } from '../../workers/acp/program.ts';
import { SHORTEST_MASKED } from '../../workspace/process/output.ts';
import type { Environment } from '../../workspace/process/spawn.ts';
import { parseLooseJson } from '../../workspace/project/formats/loose-json.ts';
import { UsageError } from '../usage-error.ts';

export interface InstalledAgent extends AcpProgram {
  /** Otherwise it is a preset that was found on the PATH. */
  hasEntry: boolean;
}

/** The agents in the file, if there is one, and the presets whose adapters are on the PATH. */
export function readAcpPrograms(file: string | undefined, env: Environment): InstalledAgent[] {
  if (!file) return agentsOf({}, env, process.cwd());
  try {
    const entries = AcpEntries.parse(parseSettingsText(readFileSync(file), parseLooseJson));
    return agentsOf(entries, env, dirname(resolve(file)));
  } catch (error) {
    throw new UsageError(
      `MUSTER_ACP_AGENTS names ${file}, which is no usable JSON table of agents: ${describeInputError(error)}`,
    );
  }
}

function agentsOf(entries: Record<string, AcpEntry>, env: Environment, folder: string): InstalledAgent[] {
  return programsOf(entries, env, folder).map((program) => ({
    ...program,
    hasEntry: Object.hasOwn(entries, program.type.slice(ACP_PREFIX.length)),
  }));
}

/** For git, whose hooks and helpers have no use for them. `kept` names variables that it needs all the same. */
export function withoutAgentKeys(env: Environment, programs: AcpProgram[], kept: string[]): Environment {
  const keys = programs.flatMap((program) => Object.values(keysOf(program)));
  const isKey = (value = ''): boolean => value.length >= SHORTEST_MASKED && keys.includes(value.trim());
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => kept.includes(name) || !isKey(value)));
}
