// All that Muster knows of particular agents. The rest of this folder speaks only the protocol.

import type { SessionUpdate } from '@agentclientprotocol/sdk/unstable';
import type { JsonObject } from '../../schema/basics/fields.ts';
import type { AcpEntry } from '../../schema/project/acp-entry.ts';
import type { Environment } from '../../workspace/process/spawn.ts';

/** What an entry of the user's cannot say. */
export interface Quirks {
  /** Goes with each request that opens a session. */
  sessionMeta?: JsonObject;
  /** How to write the path of its working folder in those requests. */
  spellFolder?(path: string): string;
  /** A prompt under `prompts/acp/` that the agent gets with its duty. */
  note?: string;
  /** Settings to write before it starts, by their path under its home folder. `env` is its own. */
  homeFiles?(env: Environment): Record<string, string>;
  /** It reports no dollars. */
  cost?: 'none';
  /** Where its running total of dollars starts when it resumes from these files, if not at the last that it reported. */
  usdIn?(sessionFiles: string): number;
  /** Whether this update says that the turn has failed, although it will end like any other. */
  signalsFailure?(update: SessionUpdate): boolean;
  /** The package of its adapter, at the version that Muster is tested with. */
  package?: string;
  /** It needs one of these. */
  keyVariables?: string[];
}

export interface Preset extends Quirks {
  name: string;
  command: string;
  /** `env` is the daemon's, with the entry's own on top. */
  entry(env: Environment): AcpEntry;
}

const pick = (env: Environment, names: string[]): Record<string, string> =>
  Object.fromEntries(names.flatMap((name) => (env[name] ? [[name, env[name]]] : [])));

function hostOf(url: string): string[] {
  if (!URL.canParse(url)) return [];
  const { hostname, port, protocol } = new URL(url);
  return [`${hostname}:${port || (protocol === 'http:' ? 80 : 443)}`];
}

const CLAUDE_KEYS = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'];

const claude: Preset = {
  name: 'claude',
  command: 'claude-agent-acp',
  package: '@agentclientprotocol/claude-agent-acp@0.101.0',
  keyVariables: CLAUDE_KEYS,
  // It writes its total down only if it has the time, as it exits.
  usdIn: (files) =>
    Number([...files.matchAll(/^\{"type":"cost-state",.*?"totalCostUSD":([\d.e-]+)/gm)].at(-1)?.[1] ?? 0),
  sessionMeta: {
    claudeCode: {
      options: {
        // A repository's settings could allow calls unasked, and run hooks. Muster applies them itself, if it trusts them.
        settingSources: [],
        strictMcpConfig: true,
        // Even in its asking mode, it would read files and run harmless-looking commands on its own say.
        settings: {
          permissions: {
            ask: ['Bash', 'Read', 'Glob', 'Grep', 'Edit', 'Write', 'NotebookEdit', 'WebFetch', 'WebSearch', 'Agent'],
          },
        },
        // These need a process that lives on between turns, or would be mistaken for the team's own tools.
        disallowedTools: [
          ...['CronCreate', 'CronDelete', 'CronList', 'ScheduleWakeup', 'Monitor', 'Workflow'],
          ...['SendMessage', 'ListAgents', 'TaskStop', 'ReportFindings', 'Skill'],
          ...['EnterPlanMode', 'ExitPlanMode', 'EnterWorktree', 'ExitWorktree'],
        ],
      },
    },
  },
  entry: (env) => ({
    description: 'Claude Code.',
    mode: 'default',
    sessionFiles: ['.claude/projects/**'],
    allowedHosts: hostOf(env.ANTHROPIC_BASE_URL ?? 'https://api.anthropic.com'),
    env: {
      ...pick(env, [...CLAUDE_KEYS, 'ANTHROPIC_BASE_URL']),
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
      // It would send the whole conversation again after each turn, to guess the next prompt.
      CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: 'false',
      // Muster waits out an outage with no process, and says so.
      CLAUDE_CODE_MAX_RETRIES: '2',
    },
  }),
};

const CODEX_KEYS = ['CODEX_API_KEY', 'OPENAI_API_KEY'];
const OPENAI_URL = 'https://api.openai.com/v1';

const codex: Preset = {
  name: 'codex',
  command: 'codex-acp',
  package: '@agentclientprotocol/codex-acp@2.13.0',
  keyVariables: CODEX_KEYS,
  cost: 'none',
  note: 'codex',
  // The adapter marks the folder as trusted, so that a repository's .codex could allow commands unasked and start
  // programs. It does so under the path as given, and Codex looks for the mark under the plain one.
  spellFolder: (path) => `${path}/.`,
  signalsFailure(update) {
    const meta = update._meta?.codex as { threadStatus?: { type?: string } } | undefined;
    return meta?.threadStatus?.type === 'systemError';
  },
  // CODEX_CONFIG would come too late for some of this, and so stays the user's, to put on top.
  homeFiles: (env) => ({ '.codex/config.toml': codexConfig(env) }),
  entry: (env) => ({
    description: 'Codex.',
    // The only mode in which it asks before every change. Its own sandbox cannot start inside Muster's.
    mode: 'read-only',
    // Its other files name this one by its whole path, and so would go on using it in a former worktree.
    sessionFiles: ['.codex/sessions/**'],
    allowedHosts: hostOf(env.OPENAI_BASE_URL ?? OPENAI_URL),
    env: pick(env, [...CODEX_KEYS, 'OPENAI_BASE_URL']),
  }),
};

function codexConfig(env: Environment): string {
  const key = CODEX_KEYS.find((name) => env[name]);
  // With a provider of its own it reads the key from the variable. Signing in would write the key to a file.
  const provider = {
    model_provider: 'muster',
    'model_providers.muster.name': 'OpenAI',
    'model_providers.muster.base_url': env.OPENAI_BASE_URL ?? OPENAI_URL,
    'model_providers.muster.wire_api': 'responses',
    'model_providers.muster.env_key': key,
    // Muster waits out an outage with no process, and says so.
    'model_providers.muster.request_max_retries': 1,
    'model_providers.muster.stream_max_retries': 2,
  };
  const settings = {
    ...(key && provider),
    'features.unbounded_connection_retries': false,
    // Muster tells it of the repository's instructions.
    project_doc_max_bytes: 0,
    // It would not ask before a search.
    web_search: 'disabled',
    // These need a process that lives on between turns, and what its subagents spend goes unreported.
    'features.goals': false,
    'agents.enabled': false,
    // These would call other hosts than its model's.
    'features.apps': false,
    'features.plugins': false,
    'analytics.enabled': false,
  };
  return Object.entries(settings)
    .map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`)
    .join('');
}

export const PRESETS: readonly Preset[] = [claude, codex];
