import type { Command } from 'commander';
import type { Page } from '../../schema/fields.ts';
import type { CreateToken, Token } from '../../schema/token.ts';
import { readConfig } from '../config.ts';
import { findToken } from '../data-files.ts';
import { Link } from '../link.ts';
import { note } from '../terminal.ts';
import { UsageError } from '../usage-error.ts';

type Json = { json?: boolean };

export function addTokenCommand(program: Command): void {
  const token = program
    .command('token')
    .description('print the admin token, or make, list and revoke scoped ones')
    .action(async () => console.log(await adminToken()));
  token
    .command('create')
    .description('make a token, and print its secret this once')
    .option('--team <team>', 'it reaches only this team (default: every team)')
    .option('--member <name>', 'it acts only as this member of the team')
    .option('--read-only', 'it changes nothing')
    .option('--json', 'print JSON')
    .action(async ({ json, ...body }: CreateToken & Json) => {
      const made = await withLink((link) => link.call('createToken', { body }));
      if (!json) note(`Token ${made.id} is for ${scopeOf(made)}. Its secret is not shown again.`);
      console.log(json ? JSON.stringify(made, null, 2) : made.token);
    });
  token
    .command('list')
    .description('list the scoped tokens')
    .option('--json', 'print JSON')
    .action(async ({ json }: Json) => {
      const tokens = await withLink(listAll);
      if (json) console.log(JSON.stringify(tokens, null, 2));
      else if (tokens.length === 0) note('There are no scoped tokens.');
      else for (const each of tokens) console.log(`${each.id}\t${each.createdAt}\t${scopeOf(each)}`);
    });
  token
    .command('revoke')
    .description('revoke a token, and end its streams')
    .argument('<id>')
    .action(async (tokenId: string) => {
      await withLink((link) => link.call('revokeToken', { tokenId }));
      note(`Token ${tokenId} is revoked.`);
    });
}

async function adminToken(): Promise<string> {
  const config = readConfig(process.env);
  // Only the daemon that holds the data directory makes the token, so two commands cannot make two.
  const token = (await findToken(config)) ?? (await withLink(() => findToken(config)));
  if (!token) throw new UsageError('There is no token here. Set MUSTER_TOKEN.');
  return token;
}

async function withLink<T>(work: (link: Link) => Promise<T>): Promise<T> {
  const link = await Link.open(readConfig(process.env), 'records');
  return work(link).finally(() => link.close());
}

async function listAll(link: Link): Promise<Token[]> {
  const tokens: Token[] = [];
  for (let cursor: string | null = '0'; cursor !== null; ) {
    const page: Page<Token> = await link.call('listTokens', { query: { cursor } });
    tokens.push(...page.data);
    cursor = page.nextCursor;
  }
  return tokens;
}

function scopeOf({ team, member, readOnly }: Token): string {
  const reach = team === null ? 'every team' : `${member === null ? '' : `member ${member} of `}team ${team}`;
  return readOnly ? `${reach}, read-only` : reach;
}
