import type { CreateToken, Token } from '../../schema/api/token.ts';
import type { Command } from '../command.ts';
import { readConfig } from '../config/config.ts';
import { callDaemon, withDaemon } from '../connection/daemon-client.ts';
import { findToken } from '../daemon/data-files.ts';
import { type Json, note, printJson, printResult } from '../terminal/output.ts';
import { UsageError } from '../usage-error.ts';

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
  token
    .command('create')
    .description('make a token, and print its secret this once')
    .option('--team <team>', 'it reaches only this team (default: every team)')
    .option('--member <name>', 'it acts only as this member of the team')
    .option('--read-only', 'it changes nothing')
    .jsonOption()
    .examples('muster token create --team nightly --member reviewer')
    .action(async (_, command: Command) => {
      // Wherever --json stands, `token` itself is the command that gets it.
      const { json, ...body } = command.optsWithGlobals<CreateToken & Json>();
      const made = await callDaemon('createToken', { body });
      if (json) return printJson(made);
      note(`Token ${made.id} is for ${scopeOf(made)}. Its secret is not shown again.`);
      console.log(made.token);
    });
  token
    .command('list')
    .description('list the scoped tokens')
    .jsonOption()
    .examples('muster token list')
    .action(async (_, command: Command) => {
      const { json } = command.optsWithGlobals<Json>();
      const tokens = await withDaemon((daemon) => daemon.list('listTokens', {}));
      if (json) printJson(tokens);
      else if (tokens.length === 0) note('There are no scoped tokens.');
      else for (const each of tokens) console.log(`${each.id}\t${each.createdAt}\t${scopeOf(each)}`);
    });
  token
    .command('revoke <id>')
    .description('revoke a token, and end its streams')
    .examples('muster token revoke 3')
    .action(async (tokenId: string) => {
      await callDaemon('revokeToken', { tokenId });
      note(`Token ${tokenId} is revoked.`);
    });
}

async function adminToken(): Promise<string> {
  const config = readConfig(process.env);
  // Only the daemon that holds the data directory makes the token, so two commands cannot make two.
  const token = (await findToken(config)) ?? (await withDaemon(() => findToken(config)));
  if (!token) throw new UsageError('There is no token here. Set MUSTER_TOKEN.');
  return token;
}

function scopeOf({ team, member, readOnly }: Token): string {
  const reach = team === null ? 'every team' : `${member === null ? '' : `member ${member} of `}team ${team}`;
  return readOnly ? `${reach}, read-only` : reach;
}
