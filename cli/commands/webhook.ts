import { CreateWebhook, type Webhook } from '../../schema/api/webhook.ts';
import { counted } from '../../schema/basics/text.ts';
import type { Command } from '../command.ts';
import { withDaemon } from '../connection/daemon-client.ts';
import { entry, type Json, note, printList, printRemoved, printResult } from '../terminal/output.ts';
import { UsageError } from '../usage-error.ts';

interface Scope extends Json {
  team?: string;
}

export function addWebhookCommands(program: Command): void {
  const webhook = program
    .command('webhook')
    .description("send teams' events to a URL")
    .examples('muster webhook add https://example.com/hook --event approval.requested', 'muster webhook list');
  webhook
    .command('add <url>')
    .description('add a webhook, and print the secret that signs its requests, this once')
    .option(
      '--event <type>',
      'only this type, or a family such as "task.*"; repeat it, or use commas',
      (types: string, earlier: string[] = []) => [...earlier, ...types.split(',').map((type) => type.trim())],
    )
    .option('--team <team>', "only this team's events")
    .jsonOption('print the webhook as JSON, with its secret')
    .examples('muster webhook add https://example.com/hook --event team.status,approval.requested')
    .action(add);
  webhook
    .command('list')
    .description('list the webhooks for all teams, with their failures')
    .option('--team <team>', "that team's own instead")
    .jsonOption()
    .examples('muster webhook list')
    .action(list);
  webhook
    .command('remove <id>')
    .description('delete a webhook')
    .option('--team <team>', 'the team, if the webhook is its own')
    .jsonOption()
    .examples('muster webhook remove 1')
    .action(remove);
}

async function add(url: string, { team, event, json }: Scope & { event?: string[] }): Promise<void> {
  const { data: body, error } = CreateWebhook.safeParse({ url, events: event });
  if (error)
    throw new UsageError(
      error.issues.map(({ path, message }) => `${path[0] === 'url' ? 'The URL' : '--event:'} ${message}`).join('\n'),
    );
  const made = await withDaemon((daemon) =>
    team === undefined ? daemon.call('createWebhook', { body }) : daemon.call('createTeamWebhook', { team, body }),
  );
  if (!json) note(`${describe(made)}\nIts requests are signed with this secret, which cannot be read again:`);
  printResult(json, made, made.secret);
}

async function list({ team, json }: Scope): Promise<void> {
  const webhooks = await withDaemon((daemon) =>
    team === undefined ? daemon.list('listWebhooks', {}) : daemon.list('listTeamWebhooks', { team }),
  );
  printList(json, webhooks, describe, 'There are no webhooks.');
}

async function remove(webhookId: string, { team, json }: Scope): Promise<void> {
  await withDaemon((daemon) =>
    team === undefined
      ? daemon.call('deleteWebhook', { webhookId })
      : daemon.call('deleteTeamWebhook', { team, webhookId }),
  );
  printRemoved(json, 'Webhook', webhookId);
}

function describe({ id, url, events, failures, lastError }: Webhook): string {
  return entry(`Webhook ${id}: ${events?.join(', ') ?? 'every event'} to ${url}`, [
    failures > 0 && `It has failed ${counted(failures, 'time')} in a row: ${lastError}`,
  ]);
}
