import { InvalidArgumentError, Option } from 'commander';
import type { CreateToken, Token } from '../../schema/api/token.ts';
import { unattendedTeams } from '../../schema/api/unattended-teams.ts';
import { nameOfPerson, type Person, PersonLimits } from '../../schema/teams/person.ts';
import { limitsInWords, reachInWords, SWITCH_NAMES, SWITCHES } from '../../schema/teams/person-text.ts';
import type { Command } from '../command.ts';
import { readConfig } from '../config/config.ts';
import { callDaemon, type DaemonClient, withDaemon } from '../connection/daemon-client.ts';
import { findToken } from '../daemon/data-files.ts';
import { parseAmount } from '../run/flag-values.ts';
import { repoOf } from '../run/settings.ts';
import { type Json, note, oneLine, printJson, printResult, warn } from '../terminal/output.ts';
import { UsageError } from '../usage-error.ts';

interface CreateOptions
  extends Pick<CreateToken, 'team' | 'member' | 'readOnly' | 'person'>,
    Partial<Omit<PersonLimits, 'allowedHosts'>>,
    Json {
  repo?: string[];
  allowHost?: string[];
}

const add = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function addTokenCommand(program: Command): void {
  const token = program
    .command('token')
    .description('print the admin token, or make, list and revoke scoped ones')
    .jsonOption()
    .examples('muster token', 'muster token create --team nightly --read-only')
    .action(async ({ json }: Json) => {
      const secret = await adminToken();
      printResult(json, { token: secret }, secret);
    });
  const create = token
    .command('create')
    .description('make a token, and print its secret this once')
    .option('--team <team>', 'it reaches only this team (default: every team)')
    .option('--member <name>', 'it acts only as this member of the team')
    .option('--read-only', 'it changes nothing')
    .option('--person <name and email>', 'it is for this colleague, who makes teams and reaches their own', parsePerson)
    .option('--repo <path or URL>', 'a repository on which they make teams; repeatable', add)
    .option('--max-budget-usd <amount>', 'the largest budget of one of their teams (default: any)', parseAmount)
    .addOption(
      new Option('--permission-mode <mode>', 'the widest mode of their teams (default: acceptEdits)').choices(
        PersonLimits.shape.permissionMode.options,
      ),
    )
    .option('--allow-host <host>', 'a host that they may allow their teams; repeatable', add)
    .option('--allowed-tools <rule>', 'a rule that they may allow their teams, such as Bash; repeatable', add);
  for (const name of SWITCH_NAMES)
    create.option(`--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`, `their teams may ${SWITCHES[name]}`);
  create
    .jsonOption()
    .examples(
      'muster token create --team nightly --member reviewer',
      'muster token create --person "NAME <EMAIL>" --repo git@github.com:OWNER/REPO --push --max-budget-usd 20',
    )
    .action(async (_, command: Command) => {
      // Wherever --json stands, `token` itself is the command that gets it.
      const options = command.optsWithGlobals<CreateOptions>();
      const made = await callDaemon('createToken', { body: bodyOf(options) });
      if (options.json) return printJson(made);
      note(`Token ${made.id} is for ${scopeOf(made)}. Its secret is not shown again.`);
      if (made.limits)
        note(
          `Their teams may:\n${limitsInWords(made.limits)
            .map((words) => `  ${words}`)
            .join('\n')}`,
        );
      if (made.limits?.unsandboxed && !options.unsandboxed)
        warn('The server has MUSTER_SANDBOX=off, so nothing keeps their commands to these repositories.');
      console.log(made.token);
    });
  token
    .command('list')
    .description('list the scoped tokens')
    .jsonOption()
    .examples('muster token list')
    .action(async (_, command: Command) => {
      const { json } = command.optsWithGlobals<Json>();
      await withDaemon(async (daemon) => {
        const tokens = await daemon.list('listTokens', {});
        if (json) return printJson(tokens);
        if (tokens.length === 0) note('There are no scoped tokens.');
        for (const each of tokens) console.log(`${each.id}\t${each.createdAt}\t${scopeOf(each)}`);
        await warnOfUnattended(daemon, tokens);
      });
    });
  token
    .command('revoke <id>')
    .description('revoke a token, and end its streams')
    .examples('muster token revoke 3')
    .action((tokenId: string) =>
      withDaemon(async (daemon) => {
        await daemon.call('revokeToken', { tokenId });
        note(`Token ${tokenId} is revoked.`);
        await warnOfUnattended(daemon, await daemon.list('listTokens', {}));
      }),
    );
}

/** They are not paused unasked, since a token that has leaked is revoked before its successor is made. */
async function warnOfUnattended(daemon: DaemonClient, tokens: Token[]): Promise<void> {
  const teams = unattendedTeams(await daemon.list('listTeamSummaries', {}), tokens);
  if (teams.length === 0) return;
  const lines = teams.map(({ name, createdBy }) => `  ${name}, of ${oneLine(nameOfPerson(createdBy))}`);
  warn(
    [
      'These teams can go on spending, and their person has no token for them:',
      ...lines,
      'Use "muster pause TEAM" or "muster stop TEAM", or make the person a new token.',
    ].join('\n'),
  );
}

async function adminToken(): Promise<string> {
  const config = readConfig(process.env);
  // Only the daemon that holds the data directory makes the token, so two commands cannot make two.
  const token = (await findToken(config)) ?? (await withDaemon(() => findToken(config)));
  if (!token) throw new UsageError('There is no token here. Set MUSTER_TOKEN.');
  return token;
}

function scopeOf(token: Token): string {
  return oneLine(`${token.person ? `${nameOfPerson(token.person)}: ` : ''}${reachInWords(token)}`);
}

function parsePerson(text: string): Person {
  const [, name, email] = /^(.+?)\s*<(.+)>$/.exec(text.trim()) ?? [];
  if (!name || !email) throw new InvalidArgumentError('It must be a name and an address, as in "NAME <EMAIL>".');
  return { name, email };
}

function bodyOf({ team, member, readOnly, person, repo, allowHost, json: _, ...given }: CreateOptions): CreateToken {
  const limits = { ...given, ...(allowHost && { allowedHosts: allowHost }) };
  const hasLimits = Object.keys(limits).length > 0;
  if (person && !repo) throw new UsageError('--person needs at least one --repo.');
  if (!person && (repo || hasLimits)) throw new UsageError('--repo and the limits need a --person.');
  return { team, member, readOnly, person, repos: repo?.map(repoOf), ...(hasLimits && { limits }) };
}
