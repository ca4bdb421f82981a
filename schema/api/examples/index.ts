import type { Page } from '../../basics/fields.ts';
import type { BodyOf, Operation, ResponseOf } from '../routes/index.ts';
import { agent, approval, EARLIER, LATER, merge, message, REPO, schedule, task, team } from './things.ts';

const page = <Item>(...data: Item[]): Page<Item> => ({ data, nextCursor: null });

const newTeam = { name: 'docs', repo: REPO, prompt: 'Fix the broken links', verify: 'npm test', maxBudgetUsd: 20 };
const nightly = { cron: '0 22 * * 1-5', timezone: 'Europe/Berlin' };
const reminder = { to: 'ann', prompt: 'Try the links again.' };
const webhook = { url: 'http://127.0.0.1:8080/muster', events: ['team.status', 'approval.*'] };
const newWebhook = {
  body: webhook,
  answer: { id: '1', ...webhook, failures: 0, lastError: null, retryAt: null, createdAt: EARLIER, secret: 'whsec_…' },
};

/** For the OpenAPI document. Every route with a body has one here, and the main ones have an answer. */
export const EXAMPLES: { [Op in Operation]?: { body?: BodyOf<Op>; answer?: ResponseOf<Op> } } = {
  createTeam: { body: newTeam, answer: team },
  inspectRepository: { body: { repo: REPO } },
  getTeam: { answer: team },
  updateTeam: { body: { maxBudgetUsd: 50, setup: 'npm ci' } },
  syncTeam: { body: { ref: 'main' } },
  listMerges: { answer: page(merge) },
  listEvents: {
    answer: page({ seq: 2, type: 'team.status', at: EARLIER, team: 'docs', data: { status: 'running', reason: null } }),
  },

  createAgent: { body: { name: 'ann', prompt: 'Fix the links in the README.' } },
  getAgent: { answer: agent },
  listAgents: { answer: page(agent) },
  listCommands: { answer: page({ agent: 'ann', name: 'command-1', command: 'npm run dev', running: true }) },
  getTranscript: {
    answer: page(
      { index: 1, steps: [], role: 'user', content: [{ type: 'text', text: 'Fix the links in the README.' }] },
      {
        index: 2,
        steps: [1],
        role: 'assistant',
        content: [{ type: 'tool_use', id: 'toolu_1', name: 'Read', input: { file_path: 'README.md' } }],
      },
    ),
  },

  createTask: { body: { subject: task.subject }, answer: task },
  listTasks: { answer: page(task) },
  getTask: { answer: task },
  claimTask: {
    body: { owner: 'user' },
    answer: { ...task, status: 'in_progress', owner: 'user', ready: false, version: 2 },
  },
  updateTask: { body: { description: 'Leave the changelog as it is.' } },

  sendMessage: { body: { to: 'ann', content: message.content }, answer: { ...message, recipients: ['ann'] } },
  getInbox: { answer: page(message) },
  acknowledgeMail: { body: { ids: ['1'] }, answer: { acknowledged: 1 } },

  listApprovals: { answer: page(approval) },
  answerApproval: {
    body: { approve: true },
    answer: { ...approval, status: 'approved', answeredBy: 'user', answeredAt: LATER },
  },

  createMailSchedule: {
    body: { ...nightly, ...reminder },
    answer: { ...schedule, ...reminder, description: null, agent: null, endsAt: null },
  },
  updateMailSchedule: { body: { cron: '0 7 * * *' } },
  createTeamSchedule: {
    body: { ...nightly, team: newTeam },
    answer: { ...schedule, team: newTeam, lastTeam: null, lastError: null, createdBy: null },
  },
  updateTeamSchedule: { body: { team: { maxBudgetUsd: 50 } } },

  createTrigger: { body: { label: 'muster', team: { repo: REPO, verify: 'npm test' }, maxDailyBudgetUsd: 100 } },
  updateTrigger: { body: { maxTeams: 2 } },

  createTeamWebhook: newWebhook,
  createWebhook: newWebhook,
  createToken: { body: { team: 'docs', readOnly: true } },
};
