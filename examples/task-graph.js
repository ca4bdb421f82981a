// Posts a graph of tasks to a team with no lead, and follows its WebSocket until the team rests.
//
//   npm install ws
//   export MUSTER_TOKEN=$(muster token)
//   node task-graph.js /path/to/project "npm test" [TEAM]
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import WebSocket from 'ws';

const { MUSTER_URL = 'http://127.0.0.1:7420', MUSTER_TOKEN } = process.env;
const [repo = '.', verify, name] = process.argv.slice(2);
const headers = { authorization: `Bearer ${MUSTER_TOKEN}` };

// Two tasks run side by side. The third starts from their landed changes, and is given their results.
const GRAPH = [
  { key: 'tests', subject: 'Add tests for the least tested module' },
  { key: 'docs', subject: 'Correct whatever the README says that is no longer true' },
  { key: 'notes', subject: 'Describe both changes in CHANGELOG.md', after: ['tests', 'docs'] },
];

async function post(path, body = {}) {
  const response = await fetch(`${MUSTER_URL}/v1${path}`, { method: 'POST', headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response.json();
}

/** Calls `onEvent` with each event after `seq`, once and in order, until it returns true. */
async function follow(path, seq, onEvent) {
  let isDone = false;
  while (!isDone) {
    const socket = new WebSocket(`${MUSTER_URL.replace(/^http/, 'ws')}/v1${path}/stream?after=${seq}`, { headers });
    await new Promise((closed, refused) => {
      socket.on('message', (text) => {
        const event = JSON.parse(text);
        // Live text has no seq.
        if (isDone || event.seq === undefined) return;
        seq = event.seq;
        isDone = onEvent(event);
        if (isDone) socket.close();
      });
      socket.on('unexpected-response', (_, { statusCode }) =>
        statusCode < 500 ? refused(new Error(`The stream was refused with ${statusCode}.`)) : socket.terminate(),
      );
      socket.on('error', (error) => console.error(`Will connect again: ${error.message}`));
      socket.on('close', closed);
    });
    if (!isDone) await sleep(1000);
  }
}

const team = await post('/teams', { name, repo: resolve(repo), verify });
const path = `/teams/${team.name}`;

// While the team is paused, it cannot finish the first task and rest before the last one is posted.
await post(`${path}/pause`);
const ids = {};
for (const { key, subject, after = [] } of GRAPH) {
  const blockedBy = after.map((blocker) => ids[blocker]);
  ids[key] = (await post(`${path}/tasks`, { subject, blockedBy, agentType: 'general-purpose' })).id;
}
await post(`${path}/resume`);

await follow(path, 0, ({ type, data }) => {
  if (type === 'merge.updated' && data.status === 'landed') console.log(`Landed: ${data.subject}`);
  if (type !== 'team.status') return false;
  console.log(`The team is ${data.status}${data.reason ? ` (${data.reason})` : ''}.`);
  if (['idle', 'running', 'waiting'].includes(data.status)) return false;
  if (data.status === 'completed') console.log(`The work is on ${team.branch}.`);
  else process.exitCode = 1;
  return true;
});
