import { EventEmitter, once } from 'node:events';
import WebSocket from 'ws';
import { git } from './git.ts';

/** One team, as a client sees it. Paths are relative to the team's own. */
export class TestTeam {
  constructor(deployment, name, repo) {
    Object.assign(this, { deployment, name, repo, path: `/v1/teams/${name}`, branch: `muster/${name}` });
  }

  request = (method, path, body, headers) => this.deployment.request(method, this.path + path, body, headers);
  get = (path = '') => this.deployment.ok('GET', this.path + path);
  post = (path, body = {}) => this.deployment.ok('POST', this.path + path, body);
  patch = (path, body) => this.deployment.ok('PATCH', this.path + path, body);

  async list(path) {
    const items = [];
    for (let cursor = '0'; cursor !== null; ) {
      const page = await this.get(`${path}${path.includes('?') ? '&' : '?'}limit=1000&cursor=${cursor}`);
      items.push(...page.data);
      cursor = page.nextCursor;
    }
    return items;
  }

  /** Waits until the team no longer runs, and checks the status that it rests in. */
  async rests(status = 'completed') {
    const team = await this.get('?wait=100');
    if (team.status === status) return team;
    const agents = (await this.list('/agents')).map(
      ({ name, status, waitingFor, error }) => `${name}: ${status} ${waitingFor ?? error ?? ''}`,
    );
    throw new Error(
      [
        `${this.name} is ${team.status} (${team.reason}), not ${status}`,
        ...agents,
        ...this.deployment.model.faults,
      ].join('\n'),
    );
  }

  /** Gives the reason. */
  async stallsOn(cause) {
    const { stalledOn, reason } = await this.rests('stalled');
    if (stalledOn !== cause) throw new Error(`${this.name} stalled on ${stalledOn} (${reason}), not ${cause}`);
    return reason;
  }

  /** Opens the WebSocket. `frames` grows as they come; `next` gives the first one, past or future, that matches. */
  async watch(after = 0, url = this.deployment.url) {
    const headers = { authorization: `Bearer ${this.deployment.env.MUSTER_TOKEN}` };
    const socket = new WebSocket(`${url.replace('http', 'ws')}${this.path}/stream?after=${after}`, { headers });
    const frames = [];
    const changes = new EventEmitter().setMaxListeners(0);
    socket.on('message', (data) => changes.emit('change', frames.push(JSON.parse(data))));
    socket.on('close', () => changes.emit('change'));
    await once(socket, 'open');
    this.deployment.onClose(() => socket.terminate());
    const next = async (matches) => {
      while (!frames.some(matches)) {
        if (socket.readyState === WebSocket.CLOSED) throw new Error('The stream closed before the frame came');
        await once(changes, 'change');
      }
      return frames.find(matches);
    };
    return { socket, frames, next };
  }

  /** The first event of a type, past or future, that matches. */
  async event(type, matches = () => true) {
    const { socket, next } = await this.watch();
    return next((frame) => frame.type === type && matches(frame)).finally(() => socket.terminate());
  }

  /** The requests that the model has had from an agent of this team. */
  asked(agent) {
    return this.deployment.model.requests.filter((request) => request.team === this.name && request.agent === agent);
  }

  /** The first request of an agent at a step, past or future. */
  reaches(agent, step) {
    return this.deployment.model.request(
      (request) => request.team === this.name && request.agent === agent && request.step === step,
    );
  }

  /** The results of the calls that an agent made at a step. */
  results(agent, step) {
    return this.asked(agent).findLast((request) => request.step === step + 1).results;
  }

  /** All that an agent has been told. */
  heard(agent) {
    return this.asked(agent).at(-1).heard;
  }

  /** The published branch, read from the user's repository. */
  show = (path) => git(this.repo, 'show', `${this.branch}:${path}`);
  files = () => git(this.repo, 'ls-tree', '-r', '-z', '--name-only', this.branch).split('\0').slice(0, -1);
  subjects = () => git(this.repo, 'log', '--reverse', '--format=%s', this.branch).trimEnd().split('\n');
}
