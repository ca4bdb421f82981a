// Receives a team's requests for permission as a webhook, and answers those that a policy can. The rest are left
// for a person. It registers itself, and removes the webhook on Ctrl-C.
//
//   npm install standardwebhooks
//   export MUSTER_TOKEN=$(muster token)
//   node approval-webhook.js TEAM
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { Webhook, WebhookVerificationError } from 'standardwebhooks';

const { MUSTER_URL = 'http://127.0.0.1:7420', MUSTER_TOKEN, PORT = '0' } = process.env;
const [team] = process.argv.slice(2);

// Whole commands, since a prefix would let "npm test; anything" through.
const SAFE_COMMANDS = ['npm test', 'npm run lint', 'node --version'];

/** The answer to a request, or null to leave it to a person. */
function decide({ tool, input }) {
  if (tool !== 'Bash') return null;
  if (SAFE_COMMANDS.includes(input.command)) return { approve: true };
  if (/\bpublish\b/.test(input.command)) return { approve: false, feedback: 'Only people publish releases.' };
  return null;
}

async function api(method, path, body) {
  const headers = { authorization: `Bearer ${MUSTER_TOKEN}` };
  const response = await fetch(`${MUSTER_URL}/v1/teams/${team}${path}`, {
    method,
    headers,
    body: JSON.stringify(body),
  });
  const answer = response.status === 204 ? null : await response.json();
  // An event can come twice, and a person can be quicker.
  if (!response.ok && answer.code !== 'already_answered') throw new Error(answer.detail);
  return answer;
}

const server = createServer().listen(Number(PORT), '127.0.0.1');
await once(server, 'listening');
const url = `http://127.0.0.1:${server.address().port}/`;
const { id, secret } = await api('POST', '/webhooks', { url, events: ['approval.requested'] });

server.on('request', async (request, response) => {
  try {
    // The signature covers the exact bytes, so they are checked before they are parsed.
    const { data: approval } = new Webhook(secret).verify(await buffer(request), request.headers);
    const answer = approval.kind === 'permission' ? decide(approval.request) : null;
    if (answer) await api('POST', `/approvals/${approval.id}`, answer);
    console.log(`Request ${approval.id}: ${answer ? (answer.approve ? 'approved' : 'refused') : 'left for a person'}`);
    response.writeHead(204).end();
  } catch (error) {
    // After any answer but 2xx, Muster sends the event again.
    console.error(error.message);
    response.writeHead(error instanceof WebhookVerificationError ? 401 : 500).end();
  }
});

for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, async () => {
    await api('DELETE', `/webhooks/${id}`);
    process.exit();
  });
}
console.log(`Answering for ${team} at ${url}`);
