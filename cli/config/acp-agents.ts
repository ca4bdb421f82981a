import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { describeInputError } from '../../schema/basics/errors.ts';
import { parseSettingsText } from '../../schema/basics/text-file.ts';
import { AcpEntries } from '../../schema/project/acp-entry.ts';
import { type AcpProgram, programsOf } from '../../workers/acp/program.ts';
import type { Environment } from '../../workspace/process/spawn.ts';
import { parseLooseJson } from '../../workspace/project/formats/loose-json.ts';
import { UsageError } from '../usage-error.ts';

/** The agents in the file, if there is one, and the presets whose adapters are on the PATH. */
export function readAcpPrograms(file: string | undefined, env: Environment): AcpProgram[] {
  if (!file) return programsOf({}, env, process.cwd());
  try {
    const entries = AcpEntries.parse(parseSettingsText(readFileSync(file), parseLooseJson));
    return programsOf(entries, env, dirname(resolve(file)));
  } catch (error) {
    throw new UsageError(
      `MUSTER_ACP_AGENTS names ${file}, which is no usable JSON table of agents: ${describeInputError(error)}`,
    );
  }
}
