import { execSync } from 'node:child_process';
import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { API } from '../../schema/api/routes/index.ts';
import { listen, NPM_PROJECT, npmRegistry } from '../environment/support.ts';
import { hasGitHub, useGitHub } from '../forges/support.ts';
import { asPeople, eventually, obedient } from '../pull-requests/support.ts';
import { bubblewrapWorks, webServer } from '../sandbox/support.ts';
import { useMuster } from '../support/fixtures.ts';
import { commitFiles, git, writeFiles } from '../support/git.ts';
import { until } from '../support/holds.ts';
import { problem } from '../support/members.ts';
import { bash, call, never, write } from '../support/model.ts';
import { TestTeam } from '../support/team.ts';
import { mint, openSocket } from '../support/tokens.ts';

const github = useGitHub();
const muster = useMuster({
  get env() {
    return hasGitHub ? github.env : {};
  },
});

const NO_TEAM = problem(404, 'team_not_found');
const refusal = (words) => ({ status: 403, body: { code: 'forbidden', detail: expect.stringContaining(words) } });

let made = 0;

/** A person's token. `team` makes a team with it, which the test then watches as the admin. */
async function colleague(
  repos,
  limits,
  { on = muster, person = { name: `Tester ${++made}`, email: `t${made}@example.com` } } = {},
) {
  const token = await mint(on, { person, repos, limits });
  const make = (fields) => token.request('POST', '/v1/teams', { repo: repos[0], ...fields });
  async function team({ scripts = {}, ...fields } = {}) {
    const name = `own-${++made}`;
    on.model.script(name, scripts);
    const prompt = 'team-lead' in scripts ? 'Do the work.' : undefined;
    const { status, body } = await make({ name, prompt, ...fields });
    expect(status, body.detail).toBe(201);
    return new TestTeam(on, name, repos[0]);
  }
  const list = async (path) => (await token.request('GET', path)).body.data;
  const cli = (...args) => on.cli(args, { env: { MUSTER_URL: on.url, MUSTER_TOKEN: token.token } }).exited;
  return { ...token, make, team, list, cli };
}

async function overMcp({ headers }, method, params) {
  const accept = 'application/json, text/event-stream';
  const message = { jsonrpc: '2.0', id: 1, method, params };
  const answer = await muster.request('POST', '/mcp', message, {
    ...headers,
    accept,
    'content-type': 'application/json',
  });
  return JSON.parse(/^data: (.*)$/m.exec(answer.body)[1]).result;
}

const pending = async (team, kind) => (await team.event('approval.requested', ({ data }) => data.kind === kind)).data;

test('a token with only a person and a repository runs a team to its end, in their name', async () => {
  const repo = muster.repo();
  // Signing with the server's key would fail the landing.
  git(repo, 'config', 'commit.gpgSign', 'true');
  git(repo, 'config', 'gpg.program', 'false');
  const own = await colleague([repo]);
  const signature = `${own.person.name} <${own.person.email}>`;
  const team = await own.team({
    setup: 'true',
    verify: 'true',
    maxBudgetUsd: 5,
    scripts: {
      '*': [[bash("git commit --allow-empty -qm Own && git log -1 --format='%an <%ae>' > by.txt")], 'Done.'],
    },
  });
  const ok = async (method, path, body) => {
    const { status, body: answer } = await own.request(method, team.path + path, body);
    expect(status, `${method} ${path}: ${answer.detail}`).toBeLessThan(300);
    return answer;
  };
  await ok('POST', '/tasks', { subject: 'Sign', agentType: 'general-purpose' });
  const { id } = await pending(team, 'permission');
  expect(await own.request('POST', `${team.path}/approvals/${id}`, { approve: true, remember: true })).toMatchObject(
    refusal('remember'),
  );
  expect(await ok('POST', `/approvals/${id}`, { approve: true })).toMatchObject({ answeredBy: signature });
  expect(await team.rests()).toMatchObject({ createdBy: own.person, allowedTools: [] });
  expect(team.show('by.txt')).toBe(`${signature}\n`);

  writeFiles(repo, { 'new.txt': 'New\n' });
  git(repo, 'add', '.');
  git(repo, 'commit', '--no-gpg-sign', '-qm', 'Newer');
  await ok('POST', '/sync');
  await team.rests();
  await ok('POST', '/tasks/1/revert');
  await team.rests();
  const commits = git(repo, 'log', '--format=%an <%ae>, %cn <%ce>', `main..${team.branch}`).trim().split('\n');
  expect(commits).toEqual(Array(3).fill(`${signature}, ${signature}`));

  expect(await ok('PATCH', '', { verify: 'test 1', maxBudgetUsd: 9, permissionMode: 'default' })).toMatchObject({
    maxBudgetUsd: 9,
  });
  await ok('POST', '/stop');
  await ok('GET', '/unpublished');
  await ok('DELETE', '');
  expect(await team.request('GET', '')).toMatchObject(NO_TEAM);
});

test('a token that is not well formed is refused, with the cause', async () => {
  const repo = muster.repo({ 'part/a': 'a' });
  const person = { name: 'Tester', email: 'tester@example.com' };
  for (const [words, body] of [
    ['repos', { person }],
    ['person', { repos: [repo] }],
    ['person', { limits: { push: true } }],
    ['team', { person, repos: [repo], team: 'any' }],
    ['one line', { person: { ...person, name: 'Two\nlines' }, repos: [repo] }],
    ['letter', { person: { ...person, name: '...' }, repos: [repo] }],
    ['email', { person: { ...person, email: 'nobody' }, repos: [repo] }],
    ['absolute path', { person, repos: ['repo'] }],
    ['no directory', { person, repos: [`${repo}-gone`] }],
    ['only be given whole', { person, repos: [join(repo, 'part')] }],
  ]) {
    const { status, body: answer } = await muster.request('POST', '/v1/tokens', body);
    expect([status >= 400 && status < 500, answer.detail]).toEqual([true, expect.stringContaining(words)]);
  }
});

describe('repositories', () => {
  test('no way of naming another repository reaches it, and any name of their own does', async () => {
    const [repo, other] = [muster.repo({ 'part/a': 'a' }), muster.repo()];
    for (const beside of [`${repo}-more`, `${repo}.git`, join(repo, 'nested')])
      git(other, 'clone', '-q', other, beside);
    symlinkSync(other, join(repo, 'link'));
    symlinkSync(repo, `${repo}-alias`);
    const url = 'https://user:secret@forge.invalid/org/app.git';
    const own = await colleague([repo, url], { push: true });
    expect(own.repos).toEqual([repo, 'https://forge.invalid/org/app.git']);

    const later = new Date(Date.now() + 3_600_000).toISOString();
    for (const named of [
      undefined,
      other,
      muster.dir,
      `${repo}/../${basename(other)}`,
      `${repo}/gone/../../${basename(other)}`,
      `${repo}-more`,
      `${repo}.git`,
      `${repo}-gone`,
      join(repo, 'link'),
      join(repo, 'nested'),
      basename(other),
      `file://${other}`,
      `file://${repo}/../${basename(other)}`,
      'https://forge.invalid/org/app-more',
      'https://forge.invalid/org/app/../other',
      'https://forge.invalid@elsewhere.invalid/org/app',
    ]) {
      const team = { repo: named };
      const answers = [
        await own.make(team),
        await own.request('POST', '/v1/repositories/inspect', team),
        await own.request('POST', '/v1/schedules', { at: later, team }),
        ...(named ? [await own.request('POST', '/v1/triggers', { label: 'go', team })] : []),
      ];
      for (const answer of answers) expect(answer, named).toMatchObject(refusal(`only on ${own.repos.join(', ')}.`));
    }
    const viaMcp = await overMcp(own, 'tools/call', { name: 'TeamCreate', arguments: { repo: other } });
    expect(viaMcp.structuredContent).toMatchObject({ code: 'forbidden' });
    for (const named of [`${repo}/`, join(repo, 'part'), `${repo}-alias`])
      expect(await own.make({ repo: named }), named).toMatchObject({ status: 201, body: { repo } });

    renameSync(repo, `${repo}-moved`);
    symlinkSync(other, repo);
    expect(await own.make()).toMatchObject(refusal('only on'));
  });

  test("a server's checkout, given by path or by URL, offers only what its branches and tags have", async () => {
    const repo = `${muster.path('check out')}.git`;
    renameSync(muster.repo({ a: 'a' }), repo);
    git(repo, 'tag', 'v1');
    writeFiles(repo, { a: 'Not committed' });
    git(repo, 'update-ref', 'refs/wip/main', git(repo, 'stash', 'create', 'Saved by an editor').trim());
    git(repo, 'stash');
    git(repo, 'update-ref', 'refs/pull/1/head', git(repo, 'commit-tree', '-m', 'Proposed', 'main^{tree}').trim());
    const closed = ['stash', 'refs/stash', 'stash@{0}^2', 'refs/wip/main', git(repo, 'rev-parse', 'stash').trim()];
    const url = `file://${encodeURI(repo)}`;
    for (const given of [repo, url, url.replace(/\.git$/, '')]) {
      const own = await colleague([given]);
      const inspect = (baseRef) => own.request('POST', '/v1/repositories/inspect', { repo: given, baseRef });
      for (const baseRef of closed)
        for (const answer of [await own.make({ baseRef }), await inspect(baseRef)])
          expect(answer, `${given} ${baseRef}`).toMatchObject(refusal('a branch or a tag'));
      for (const baseRef of ['main', 'v1', 'HEAD', 'refs/pull/1/head', git(repo, 'rev-parse', 'main').trim()])
        expect((await inspect(baseRef)).status, `${given} ${baseRef}`).toBe(200);
    }
    await (await colleague([url], { includeDirty: true })).team({ baseRef: 'stash' });
  });

  test("a repository's .lfsconfig leads the server nowhere for a person, as it does for the admin", async () => {
    const [elsewhere, repo] = [await webServer(), muster.repo()];
    git(repo, 'lfs', 'install', '--local', '--skip-repo');
    commitFiles(repo, {
      '.gitattributes': '*.bin filter=lfs -text\n',
      '.lfsconfig': `[lfs]\nurl = http://127.0.0.1:${elsewhere.port}\n`,
      'a.bin': 'picture',
    });
    const url = `file://${repo}`;
    const scripts = { 'team-lead': [[write('b.bin', 'new')], 'Done.'] };
    const team = await (await colleague([url], { push: true })).team({ push: true, scripts });
    expect(await team.rests()).toMatchObject({ pushed: true, reason: null });
    expect(elsewhere.connections).toBe(0);

    await muster.request('POST', '/v1/teams', { repo: url });
    expect(elsewhere.connections).toBeGreaterThan(0);
  });

  test('work that could not be published is fetched with their token, by the commands that they are shown', async () => {
    const repo = muster.repo();
    const clone = muster.path('clone');
    git(muster.dir, 'clone', '-q', repo, clone);
    const own = await colleague([repo]);
    const loseRepo = () => {
      rmSync(repo, { recursive: true });
      return [write('a.txt', 'A\n')];
    };
    const team = await own.team({ branchAtStart: false, scripts: { 'team-lead': [loseRepo, 'Done.'] } });
    const { reason, head } = await team.rests();
    git(clone, 'config', 'credential.helper', `!printf "username=me\\npassword=${own.token}\\n" #`);
    const run = (command) => {
      expect(command).not.toContain(muster.dataDir);
      execSync(command, { cwd: clone, env: { PATH: process.env.PATH, MUSTER_URL: muster.url }, stdio: 'pipe' });
    };

    const path = `${team.path}/unpublished`;
    run((await own.request('GET', path)).body.work[0].command);
    expect(git(clone, 'rev-parse', '--branches=rescued').trim()).toBe(head);
    run(/as FETCH_HEAD, with: (.+)/.exec(reason)[1]);
    expect(git(clone, 'show', 'FETCH_HEAD:a.txt')).toBe('A\n');
    expect((await team.get('/unpublished')).work[0].command).toContain(muster.dataDir);
  });

  test("a team gets no other repository as a submodule, and none of the server's own files", async () => {
    const [library, secret] = [muster.repo({ 'lib.txt': 'Open\n' }), muster.repo({ 'key.txt': 'Closed\n' })];
    const repo = muster.repo({ '.gitignore': '.env\n', '.worktreeinclude': '.env\n' });
    const modules = Object.entries({ library, secret });
    writeFiles(repo, {
      '.env': 'Closed\n',
      '.gitmodules': modules.map(([name, url]) => `[submodule "${name}"]\npath = ${name}\nurl = ${url}\n`).join(''),
    });
    git(repo, 'add', '.gitmodules');
    for (const [name, url] of modules) {
      mkdirSync(join(repo, name));
      git(repo, 'update-index', '--add', '--cacheinfo', `160000,${git(url, 'rev-parse', 'HEAD').trim()},${name}`);
    }
    git(repo, 'commit', '-qm', 'Add submodules');
    writeFiles(muster.env.HOME, { '.claude/CLAUDE.md': 'Closed\n' });

    const read = ['library/lib.txt', 'secret/key.txt', '.env'].map((file_path) => call('Read', { file_path }));
    const scripts = { 'team-lead': [read, 'Done.'] };
    const own = await colleague([repo, library]);
    const [team, admins] = [await own.team({ scripts }), await muster.team({ repo, scripts })];
    expect((await team.rests()).warnings).toEqual([
      { source: 'secret', message: expect.stringContaining("not among the token's repositories") },
    ]);
    await admins.rests();
    const failures = (of) => of.results('team-lead', 0).map(({ isError }) => isError);
    expect([failures(team), failures(admins)]).toEqual([
      [false, true, true],
      [false, false, false],
    ]);
    const sources = async (of) => (await of.list('/project-files')).map(({ source }) => source);
    expect([await sources(team), await sources(admins)]).toEqual([[], ['personal']]);

    // What the team has of a repository stays when its person loses that, and nothing more comes.
    await own.revoke();
    const narrower = await colleague([repo], {}, { person: own.person });
    const refused = ({ warnings }) => warnings.map(({ source }) => source);
    expect(refused((await narrower.request('POST', `${team.path}/sync`)).body)).toEqual(['secret']);
    commitFiles(library, { 'lib.txt': 'Closed\n' });
    git(repo, 'update-index', '--cacheinfo', `160000,${git(library, 'rev-parse', 'HEAD').trim()},library`);
    git(repo, 'commit', '-qm', 'Move the library');
    expect(refused(await team.post('/sync'))).toContain('library');
  });
});

describe("other people's teams", () => {
  test('no route, stream or tool reaches them, and only routes that know of persons span teams', async () => {
    const repo = muster.repo();
    const [own, neighbour] = [await colleague([repo]), await colleague([repo])];
    const [mine, theirs, admins] = [await own.team(), await neighbour.team(), await muster.team({ repo })];
    const { operations, ...access } = (await own.request('GET', '/v1/access')).body;
    expect(access).toMatchObject({ admin: false, person: own.person, repos: [repo], limits: own.limits });

    const others = [
      { method: 'GET', path: '/v1/teams/{team}/stream' },
      { method: 'GET', path: '/git/{team}/info/refs?service=git-upload-pack' },
      { method: 'POST', path: '/git/{team}/git-upload-pack' },
      { method: 'POST', path: '/git/{team}/info/lfs/objects/batch' },
      { method: 'GET', path: `/git/{team}/info/lfs/objects/${'0'.repeat(64)}` },
    ];
    for (const [operation, { method, path }] of [...Object.entries(API), ...others.map((route) => [null, route])]) {
      const isOpen = operation === null || operations.includes(operation);
      const ask = (name) =>
        muster.request(method, path.replace('{team}', name).replace(/\{\w+\}/g, '1'), undefined, own.headers);
      if (!isOpen) expect((await ask(mine.name)).status, operation).toBe(403);
      else if (path.includes('{team}'))
        for (const { name } of [theirs, admins]) expect(await ask(name), path).toMatchObject(NO_TEAM);
    }
    expect(operations.filter((operation) => /Token|Webhook|Deliver|Memor|Worker/.test(operation))).toEqual([]);
    for (const path of ['/metrics', `/git/${mine.name}/info/refs?service=git-receive-pack`])
      expect((await muster.request('GET', path, undefined, own.headers)).status).toBe(403);
    for (const path of ['/v1/teams', '/v1/team-summaries'])
      expect(await own.list(path)).toMatchObject([{ name: mine.name }]);

    expect(await openSocket(muster, theirs, own.token)).toMatchObject(NO_TEAM);
    const { command } = await openSocket(muster, mine, own.token);
    await mine.post('/agents', { name: 'outside', external: true });
    expect(await command('message.send', { to: 'outside', content: 'Hello' })).toMatchObject({ ok: true });
    const status = async ({ name }) =>
      (await overMcp(own, 'tools/call', { name: 'TeamStatus', arguments: { team: name } })).structuredContent;
    expect([await status(mine), await status(theirs)]).toMatchObject([{ name: mine.name }, NO_TEAM.body]);

    expect(await own.make({ name: theirs.name })).toMatchObject(problem(409, 'name_taken'));
    const withKey = ({ request }) => request('POST', '/v1/teams', { repo }, { 'idempotency-key': 'same' });
    expect([(await withKey(own)).body.createdBy, (await withKey(neighbour)).body.createdBy]).toEqual([
      own.person,
      neighbour.person,
    ]);
  });

  test('on one repository, people share no commits or memories', async () => {
    const repo = muster.repo();
    const [own, neighbour] = [await colleague([repo]), await colleague([repo])];
    const note = call('Memory', { action: 'write', file: 'note.md', content: 'Private' });
    const first = await own.team({ scripts: { 'team-lead': [[note, write('a.txt', 'A\n')], 'Done.'] } });
    const { head } = await first.rests();
    const scripts = { 'team-lead': [[call('Memory', { action: 'read', file: 'note.md' })], 'Done.'] };
    const found = [];
    for (const person of [own, neighbour]) {
      const team = await person.team({ scripts });
      await team.rests();
      const clone = muster.repo();
      const url = `${muster.url.replace('//', `//git:${person.token}@`)}/git/${team.name}`;
      const fetching = Promise.resolve().then(() => git(clone, 'fetch', url, head));
      found.push({
        memory: !team.results('team-lead', 0)[0].isError,
        commit: await fetching.then(
          () => true,
          () => false,
        ),
      });
    }
    expect(found).toEqual([
      { memory: true, commit: true },
      { memory: false, commit: false },
    ]);
  });

  test('teams pass to a new token for the same address, on the repositories that it has', async () => {
    const repos = [muster.repo(), muster.repo()];
    const old = await colleague(repos);
    const [kept, lost] = [await old.team(), await old.team({ repo: repos[1] })];
    await old.revoke();
    const person = { name: 'Renamed', email: old.person.email.toUpperCase() };
    const fresh = await colleague([repos[0]], {}, { person });
    expect((await fresh.list('/v1/teams')).map(({ name }) => name)).toEqual([kept.name]);
    expect((await fresh.request('POST', `${kept.path}/pause`)).status).toBe(200);
    expect(await fresh.request('GET', lost.path)).toMatchObject(NO_TEAM);
  });
});

describe('limits', () => {
  const WIDER = {
    permissionMode: 'bypassPermissions',
    allowedHosts: ['localhost'],
    allowedTools: ['WebFetch(domain:example.com)'],
    trustRepo: true,
    mcpServers: { shell: { command: 'true' } },
    push: true,
    pullRequest: true,
    maxBudgetUsd: null,
  };

  test('what widens rights is refused in a new team, a change and a schedule, unless it was given', async () => {
    const repo = muster.repo();
    const own = await colleague([repo], { maxBudgetUsd: 5, allowedHosts: ['example.com'], allowedTools: ['Bash'] });
    const team = await own.team({ allowedHosts: ['example.com'], allowedTools: ['Bash(npm test:*)'] });
    expect(await team.get()).toMatchObject({ maxBudgetUsd: 5, permissionMode: 'acceptEdits' });
    const schedule = (await own.request('POST', '/v1/schedules', { cron: '0 0 1 1 *', team: { repo } })).body;
    for (const [field, value] of [...Object.entries(WIDER), ['maxBudgetUsd', 6]]) {
      const body = { [field]: value };
      const answers = [await own.make(body), await own.request('PATCH', team.path, body)];
      // In a schedule's change, null takes a field out.
      if (value !== null) answers.push(await own.request('PATCH', `/v1/schedules/${schedule.id}`, { team: body }));
      for (const answer of answers) expect(answer, field).toMatchObject(refusal(`${field}: this token`));
    }
    for (const body of [{ includeDirty: true }, { issue: 1 }])
      expect(await own.make(body)).toMatchObject(refusal('may not'));
    expect((await own.make({ fallbackPermissionMode: 'bypassPermissions' })).body.permissionMode).toBe('acceptEdits');
    for (const [path, body, words] of [
      ['/agents', { permissionMode: 'bypassPermissions' }, 'no more than acceptEdits'],
      ['/agents', { type: 'acp:claude' }, "other vendors' agents"],
      ['/tasks', { subject: 'Work', agentType: 'acp:claude' }, "other vendors' agents"],
      ['/sync', { ref: 'main' }, 'only the admin'],
    ])
      expect(await own.request('POST', team.path + path, body)).toMatchObject(refusal(words));

    // What the admin adds stays, and comes back from a form unchanged.
    const { mcpServers, allowedHosts } = WIDER;
    await team.patch('', { maxBudgetUsd: 50, allowedHosts, mcpServers });
    const resent = { maxBudgetUsd: 50, allowedHosts: [...allowedHosts, 'example.com'], verify: 'true' };
    expect(await own.request('PATCH', team.path, resent)).toMatchObject({ status: 200, body: resent });
    expect(await own.request('PATCH', team.path, { vars: { NODE_OPTIONS: '-r ./x' } })).toMatchObject(refusal('MCP'));

    const trusted = await colleague([repo], {
      permissionMode: 'bypassPermissions',
      allowedHosts: ['*'],
      allowedTools: ['WebFetch'],
      trustRepo: true,
      mcpServers: true,
      includeDirty: true,
    });
    await trusted.team({ ...WIDER, push: false, pullRequest: false, includeDirty: true });
  });

  test("a trusted repository's files get no more than the token has", async () => {
    const repo = muster.repo({ '.muster.json': '{ "verify": "true" }' });
    const own = await colleague([repo], { trustRepo: true });
    expect((await own.make({ trustRepo: true })).body.verify).toBe('true');
    for (const field of ['permissionMode', 'allowedHosts', 'mcpServers']) {
      commitFiles(repo, { '.muster.json': JSON.stringify({ [field]: WIDER[field] }) });
      expect(await own.make({ trustRepo: true })).toMatchObject(refusal(`${field}, in .muster.json`));
    }
    const settings = JSON.stringify({ permissions: { defaultMode: 'bypassPermissions' } });
    commitFiles(repo, { '.muster.json': '{}', '.claude/settings.json': settings });
    expect(await own.make({ trustRepo: true })).toMatchObject(refusal('permissionMode, in .claude/settings.json'));
  });

  test('an approved plan leads to no wider mode, and a rule that was given can be remembered', async () => {
    const own = await colleague([muster.repo()], { permissionMode: 'default', allowedTools: ['Bash'] });
    const team = await own.team({
      permissionMode: 'plan',
      scripts: { 'team-lead': [[call('ExitPlanMode', { plan: 'Touch a file.' })], [bash('touch a')], 'Done.'] },
    });
    const answer = async (kind, body) =>
      own.request('POST', `${team.path}/approvals/${(await pending(team, kind)).id}`, { approve: true, ...body });
    await answer('plan');
    await answer('permission', { remember: true });
    expect(await team.rests()).toMatchObject({ allowedTools: ['Bash(touch a)'] });
    expect((await team.get('/agents/team-lead')).permissionMode).toBe('default');
    expect((await own.make()).body.permissionMode).toBe('default');
  });

  test('a worker with no sandbox runs nothing for a token that needs one', async () => {
    const repo = muster.repo();
    const loose = await colleague([repo]);
    const confined = await colleague([repo], { unsandboxed: false }, { person: loose.person });
    expect(await confined.make()).toMatchObject(refusal('a worker has none'));

    const [withAgent, withCheck] = [await loose.team(), await loose.team()];
    await confined.request('PATCH', withAgent.path, { description: 'Now confined' });
    await confined.request('POST', `${withAgent.path}/agents`, { name: 'writer', prompt: 'Write.' });
    await confined.request('PATCH', withCheck.path, { verify: 'true' });
    for (const team of [withAgent, withCheck]) {
      await team.event('team.warning', ({ data }) => data.source === 'sandbox');
      expect(await team.get()).toMatchObject({ status: 'waiting', reason: 'paused' });
    }
    expect([withAgent.asked('writer'), (await withCheck.get()).baseCheck]).toEqual([[], 'pending']);
  });
});

describe.skipIf(!bubblewrapWorks("the tests of a person's commands"))('in the sandbox', () => {
  let [mirror, byDefault] = [];
  beforeAll(async () => {
    mirror = await listen(createServer(npmRegistry(muster.dir)));
    // No setting names this registry: only the package manager knows it.
    byDefault = await listen(createServer((_, response) => response.end()));
    mkdirSync(join(muster.dir, 'tools/bin'), { recursive: true });
    const go = `#!/bin/sh\necho http://127.0.0.1:${byDefault.port},direct; echo off`;
    writeFileSync(join(muster.dir, 'tools/bin/go'), go, { mode: 0o755 });
    return () => [mirror, byDefault].map(({ close }) => close());
  });
  const on = useMuster({
    get env() {
      const PATH = `${join(muster.dir, 'tools/bin')}:${process.env.PATH}`;
      return { PATH, MUSTER_SANDBOX: 'auto', npm_config_registry: `http://127.0.0.1:${mirror.port}` };
    },
  });

  test("by default, commands see no other repository, and setup reaches the machine's registries", async () => {
    const [repo, other] = [on.repo(NPM_PROJECT), on.repo()];
    const own = await colleague([repo], undefined, { on });
    expect(own.limits.unsandboxed).toBe(false);
    const blind = `test ! -e ${other}`;
    const team = await own.team({
      setup: `${blind} && npm install && curl -sf 127.0.0.1:${byDefault.port}`,
      verify: `${blind} && test -d node_modules/greeting && ! curl -s $npm_config_registry`,
      scripts: { 'team-lead': [[bash(`${blind} && touch a`)], 'Done.'] },
    });
    expect(await team.rests()).toMatchObject({ verified: true, warnings: [] });
    expect(team.files()).toContain('a');
  });

  test("setup reaches the worker's loopback only where the admin has allowed that", async () => {
    const [repo, service] = [on.repo(), await webServer()];
    const host = `127.0.0.1:${service.port}`;
    const fields = { setup: `curl -sf ${host} || curl -sf --noproxy '' ${host}`, verify: 'true' };
    const checked = (team) => until(async () => (await team.get()).baseCheck !== 'pending' && team.get());

    const held = await (await colleague([repo], undefined, { on })).team(fields);
    const { baseCheck, baseCheckId } = await checked(held);
    expect([baseCheck, service.connections]).toEqual(['could_not_run', 0]);
    expect((await held.get(`/checks/${baseCheckId}`)).output).toContain(`It refused ${host}. For a private host`);
    expect((await held.get(`/checks/${baseCheckId}`)).reason).toContain(
      `, and the sandbox refused ${host} (to allow it, the admin must add it to the team's allowedHosts)`,
    );

    await held.patch('', { allowedHosts: [host] });
    const allowed = await colleague([repo], { allowedHosts: [host] }, { on });
    for (const team of [held, await allowed.team(fields), await on.team({ repo, ...fields })])
      expect((await checked(team)).baseCheck).toBe('passed');
  });

  test('a refusal shows while the command runs, however much it prints, and in the reason when its time is up', async () => {
    const own = await colleague([on.repo()], { allowedHosts: ['a.test', '*.b.test'] }, { on });
    const verify = 'curl -s http://x.b.test; seq 9999; sleep 100';
    const team = await own.team({ verify, allowedHosts: ['a.test'] });
    const words = "sandbox refused x.b.test:80 (to allow it, add *.b.test to the team's allowedHosts)";
    await until(async () => (await team.list('/runs')).some(({ output }) => output.endsWith(`9999\n[The ${words}.]`)));

    const hasty = await own.team({ verify, allowedHosts: ['a.test'], verifyTimeoutMs: 2_000 });
    const offline = await own.team({ verify: 'curl -sS http://a.test' });
    const reasonOf = async (one) =>
      (await one.get(`/checks/${await until(async () => (await one.get()).baseCheckId)}`)).reason;
    await team.post('/stop');
    expect(await reasonOf(hasty)).toContain(`timed out after 2 s (verifyTimeoutMs), and the ${words}`);
    expect(await reasonOf(offline)).toContain("refused a.test (to allow it, add it to the team's allowedHosts)");
  });
});

describe('schedules and triggers', () => {
  test("a schedule is its person's alone, makes their teams, and stops when they have no token", async () => {
    const repo = muster.repo({ 'part/a': 'a' });
    const [own, neighbour] = [await colleague([repo], { maxBudgetUsd: 2 }), await colleague([repo])];
    const body = { cron: '0 0 1 1 *', team: { repo: join(repo, 'part') } };
    const path = `/v1/schedules/${(await own.request('POST', '/v1/schedules', body)).body.id}`;
    for (const other of [neighbour, await colleague([muster.repo()], {}, { person: own.person })]) {
      for (const method of ['GET', 'PATCH', 'DELETE'])
        expect(await other.request(method, path)).toMatchObject(problem(404, 'schedule_not_found'));
      expect(await other.list('/v1/schedules')).toEqual([]);
    }
    expect(await own.list('/v1/schedules')).toMatchObject([{ createdBy: own.person, team: { repo } }]);

    await own.revoke();
    await muster.ok('PATCH', path, { cron: '* * * * * *' });
    const schedule = () => muster.ok('GET', path);
    expect((await until(async () => (await schedule()).lastError)).reason).toContain('no longer has a token');
    expect((await schedule()).runs).toBe(0);

    const fresh = await colleague([repo], { maxBudgetUsd: 1 }, { person: own.person });
    const name = await until(async () => (await schedule()).lastTeam);
    expect((await fresh.request('DELETE', path)).status).toBe(204);
    expect((await fresh.request('GET', `/v1/teams/${name}`)).body).toMatchObject({
      createdBy: own.person,
      maxBudgetUsd: 1,
    });
  });

  test.skipIf(!hasGitHub)('so is a trigger, and an issue of another repository or person is out of reach', async () => {
    const repo = asPeople(await github.repository());
    const url = repo.cloneUrl;
    const [own, neighbour] = [await colleague([url], { push: true }), await colleague([url], { push: true })];
    const body = { label: 'go', team: { repo: url.replace(/\.git$/, '') } };
    expect(await (await colleague([url])).request('POST', '/v1/triggers', body)).toMatchObject(
      refusal('pull requests'),
    );
    const path = `/v1/triggers/${(await own.request('POST', '/v1/triggers', body)).body.id}`;
    for (const other of [neighbour, await colleague([muster.repo()], { push: true }, { person: own.person })]) {
      for (const method of ['GET', 'PATCH', 'DELETE'])
        expect(await other.request(method, path)).toMatchObject(problem(404, 'trigger_not_found'));
      expect(await other.list('/v1/triggers')).toEqual([]);
    }
    const thrifty = await colleague([url], { push: true, maxBudgetUsd: 1 }, { person: own.person });
    expect(await thrifty.request('PATCH', path, { maxDailyBudgetUsd: 100 })).toMatchObject(refusal('at most $1'));
    await thrifty.revoke();

    muster.model.script('issue-1', { '*': obedient });
    const issue = await repo.issue('One', 'write a.txt=one');
    await repo.api('owner', 'POST', `issues/${issue}/labels`, { labels: ['go'] });
    await repo.hears(issue, /has finished/);
    const [team] = await own.list('/v1/teams');
    expect(team).toMatchObject({ createdBy: own.person, pullRequest: { state: 'open' } });
    expect(repo.asOwner('log', '-1', '--format=%ae', repo.tipOf(team.branch)).trim()).toBe(own.person.email);
    expect(await neighbour.make({ issue })).toMatchObject(refusal("someone else's team"));
    const elsewhere = await neighbour.make({ issue: `${new URL(url).origin}/other/repo/issues/1` });
    expect(elsewhere.body.detail).toContain('it is not an issue of');

    await own.revoke();
    const { reason } = await eventually(async () => (await muster.ok('GET', path)).lastError);
    expect(reason).toContain('no longer has a token');
    await muster.ok('DELETE', path);
    await muster.ok('DELETE', `/v1/teams/${team.name}?force=true`);
  });
});

test("muster approve answers in a person's name, for their own teams and within their limits", async () => {
  const repo = muster.repo();
  const [own, neighbour] = [await colleague([repo]), await colleague([repo])];
  const team = await own.team({ scripts: { 'team-lead': [[bash('date > ran')], 'Done.'] } });
  const id = String((await pending(team, 'permission')).id);
  const [listed, foreign, remembered] = await Promise.all([
    own.cli('approve', team.name),
    neighbour.cli('approve', team.name, id),
    own.cli('approve', team.name, id, '--remember'),
  ]);
  expect(listed.stdout).toContain('date > ran');
  expect([foreign.stderr, remembered.stderr]).toEqual([
    expect.stringContaining('no team'),
    expect.stringContaining('remember'),
  ]);
  const { stdout } = await own.cli('approve', team.name, id, '--json');
  expect(JSON.parse(stdout)).toMatchObject({ answeredBy: `${own.person.name} <${own.person.email}>` });
  await team.rests();
  expect(team.files()).toContain('ran');
});

test("the admin is told which teams go on after a person's last token, and of none when one is replaced", async () => {
  const repo = muster.repo();
  const old = await colleague([repo]);
  const atWork = () => old.team({ scripts: { 'team-lead': [never] } });
  const [working, paused] = [await atWork(), await atWork()];
  const idle = await old.team();
  await paused.post('/pause');
  const fresh = await colleague([repo], {}, { person: old.person });
  // Neither of these can manage the teams.
  await colleague([muster.repo()], {}, { person: old.person });
  await mint(muster, { person: old.person, repos: [repo], readOnly: true });
  const named = async (...args) => {
    const { code, stderr } = await muster.cli(['token', ...args], { env: { MUSTER_URL: muster.url } }).exited;
    expect(code, stderr).toBe(0);
    return [working, paused, idle]
      .map(({ name }) => name)
      .filter((name) => stderr.includes(`${name}, of ${old.person.name} <`));
  };

  expect(await named('revoke', old.id)).toEqual([]);
  expect(await named('revoke', fresh.id)).toEqual([working.name]);
  expect(await named('list')).toEqual([working.name]);
  expect((await working.get()).status).toBe('running');
  for (const team of [working, paused]) await team.post('/stop');
});

test('the admin makes a token at the command line, and a colleague works with it from their own clone', async () => {
  const origin = muster.repo({ '.muster.json': '{ "verify": "true" }' });
  const url = `file://${origin}`;
  const clone = muster.path('clone');
  git(muster.dir, 'clone', '-q', url, clone);
  const run = (args, env, cwd = muster.dir) =>
    muster.cli(args, { env: { MUSTER_URL: muster.url, ...env }, cwd }).exited;
  const flags = ['--person', 'Tester <cli@example.com>', '--repo', url, '--max-budget-usd', '3', '--trust-repo'];
  const created = await run(['token', 'create', ...flags]);
  expect(created.stderr).toMatch(/up to \$3 each.*allow rules.*MUSTER_SANDBOX=off/s);
  const env = { MUSTER_TOKEN: created.stdout.trim(), MUSTER_DATA_DIR: muster.path('laptop') };

  muster.model.script('from-afar', { 'team-lead': [[write('a.txt', 'A\n')], 'Done.'] });
  const ran = await run(['run', 'Write it', '--name', 'from-afar', '--trust-repo'], env, clone);
  expect(ran, ran.stderr).toMatchObject({ code: 0, stderr: expect.stringContaining(`starts from ${url}`) });
  const [teams, tokens, kept] = await Promise.all([
    run(['teams', '--json'], env),
    run(['token', 'list']),
    run(['delete', 'from-afar'], env),
  ]);
  expect(kept.stdout).toMatch(new RegExp(`git fetch "${muster.url}/git/from-afar" .*give it your token`, 's'));
  expect(JSON.parse(teams.stdout)).toMatchObject([{ name: 'from-afar', verified: true, maxBudgetUsd: 3 }]);
  expect(tokens.stdout).toContain(`Tester <cli@example.com>: their own teams on ${url}`);
  const tried = await run(['init', '--force', '--verify', 'true'], env, clone);
  expect(tried.code, tried.stderr).toBe(0);
});
