import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { hasGitea, useGitea } from '../forges/support.ts';
import { job } from '../landing/support.ts';
import { Child, TOKEN } from '../support/deployment.ts';
import { useMuster } from '../support/fixtures.ts';
import { commitFiles, git } from '../support/git.ts';
import { bash, call, gate, write } from '../support/model.ts';
import { HAS_TERMINAL, inTerminal } from '../support/terminal.ts';
import { asPeople, eventually, obedient } from './support.ts';

const gitea = useGitea();

describe.skipIf(!hasGitea)('on Gitea', () => {
  const muster = useMuster({
    get env() {
      return { ...gitea.env, MUSTER_FORGE_POLL_MS: '1000' };
    },
  });
  const repository = async (files) => asPeople(await gitea.repository(files));

  /** A completed team whose pull request has a.txt. It is deleted afterwards, so that it is not polled for ever. */
  async function delivered(repo, { onTestFinished }, fields = {}) {
    const team = await muster.team({
      repo: repo.checkout,
      pullRequest: true,
      prompt: 'Please write a.txt=one',
      scripts: { '*': obedient },
      ...fields,
    });
    onTestFinished(() => team.request('DELETE', '?force=true'));
    return { team, number: (await team.rests()).pullRequest.number };
  }

  test('an issue becomes a draft at the first landing, and is ready when the team completes', async ({
    onTestFinished,
  }) => {
    const template = '## Summary\n<!-- What? -->\n## Testing\n## Checklist\n- [ ] Docs\n';
    const repo = await repository({ '.github/PULL_REQUEST_TEMPLATE.md': template });
    for (const message of ['feat: add a', 'fix: mend b']) commitFiles(repo.checkout, {}, message);
    repo.asOwner('push', '--quiet');
    const other = await repo.issue('Another', '');
    const issue = await repo.issue('Greet people', 'Say hello.<!-- HIDDEN -->', 'outsider');
    await repo.say(issue, 'In English.');
    await repo.say(issue, 'OUTSIDER', 'outsider');
    const last = gate();
    const answer = `It now greets whoever comes, as @owner asked, in one short line. Closes #${other}.`;
    const team = await muster.team({
      repo: repo.checkout,
      issue: `${gitea.url}/owner/${repo.name}/issues/${issue}`,
      pullRequest: true,
      prompt: undefined,
      verify: 'true',
      scripts: {
        'team-lead': [
          [call('TaskCreate', { subject: 'Begin', description: 'x', agentType: 'general-purpose' })],
          last.hold([write('b.txt', 'b'), bash(`git add -A; git commit -qm "feat(b): add b" -m "Fixes #${other}"`)]),
          answer,
          [write('c.txt', 'c'), bash('git add -A; git commit -qm "feat(c): add c"')],
          'I have added c as well, and this long answer is about nothing but that file.',
          'I see that it is reverted.',
        ],
        'task-1': [[write('a.txt', 'a')], 'Done.'],
      },
    });
    onTestFinished(() => team.request('DELETE', '?force=true'));
    const { number } = (await team.event('team.pull_request')).data.pullRequest;
    expect(await repo.pull(number)).toMatchObject({ draft: true, title: 'WIP: feat: begin', base: { ref: 'main' } });
    await repo.hears(issue, new RegExp(`is at work.*Begin: completed.*#${number} \\(draft\\)`, 's'));
    last.open();

    expect(await team.rests()).toMatchObject({
      issue,
      goal: 'Greet people',
      push: true,
      reason: null,
      pullRequest: { state: 'open', draft: false },
    });
    const { title, body, draft } = await repo.pull(number);
    expect([title, draft]).toEqual(['feat(b): greet people', false]);
    expect(body).toMatch(
      new RegExp(
        `^Closes #${issue}\\s+## Summary\\s+It now greets.*## Testing\\s+Muster runs \`true\`.*- \\[ \\] Docs`,
        's',
      ),
    );
    expect(body).toMatch(/`true` passes on this commit.*`a\.txt` \+1.*## Cost/s);
    expect(await repo.comments(issue)).toEqual([expect.stringContaining('has finished')]);
    expect(team.heard('team-lead')).toMatch(/Greet people\n\nSay hello\.\n\nowner wrote:\nIn English\./);
    expect(team.heard('team-lead')).not.toMatch(/HIDDEN|OUTSIDER/);

    const cli = (...args) => muster.cli(args, { env: { MUSTER_URL: muster.url } }).exited;
    const { url } = (await team.get()).pullRequest;
    expect((await cli('teams')).stdout.split('\t').slice(7)).toEqual([url, 'open', 'Pull request to review\n']);
    expect(JSON.parse((await cli('teams', '--json')).stdout)).toMatchObject([
      { head: expect.any(String), state: 'attention', needs: [{ kind: 'review' }] },
    ]);
    if (HAS_TERMINAL) {
      const { stdout } = await inTerminal(muster, ['teams'], { MUSTER_URL: muster.url, NO_COLOR: '1' }).exited;
      expect(stdout).toContain(`Greet people\r\n  Pull request to review\r\n  Pull request #${number}, open: ${url}`);
    }

    // The description follows the branch, also where it has only the marks of an earlier release.
    const edit = async (change) =>
      repo.api('owner', 'PATCH', `pulls/${number}`, { body: change((await repo.pull(number)).body) });
    const summary = async () => /## Summary\s+(.*?)\s+## Testing/s.exec((await repo.pull(number)).body)[1];
    const answered = await summary();
    await edit((text) => text.replace(/<!-- muster:summary .*\n\n/, ''));
    await repo.say(number, '@bot add c');
    await repo.hears(number, /I have added c/);
    await team.rests();
    expect(await summary()).toBe(`${answered}\n\nAdded since:\n\n- feat(c): add c`);
    // A person's edit beside the summary stays, and does not hold it back.
    await edit((text) => text.replace('- [ ] Docs', '- [x] Docs'));
    await team.post('/tasks/1/revert');
    await eventually(async () => (await summary()) === '- feat(b): add b\n- feat(c): add c');
    await team.rests();
    expect((await repo.pull(number)).body).toContain('- [x] Docs');

    await eventually(() =>
      repo.api('owner', 'POST', `pulls/${number}/merge`, { Do: 'merge' }).then(
        () => true,
        () => false,
      ),
    );
    await team.event('team.pull_request', ({ data }) => data.pullRequest.state === 'merged');
    await repo.hears(issue, /\(merged\)/);
    const states = await Promise.all(
      [issue, other].map(async (id) => (await repo.api('owner', 'GET', `issues/${id}`)).state),
    );
    expect(states).toEqual(['closed', 'open']);
    const work = join(muster.worker.dataDir ?? muster.dataDir, 'work');
    await eventually(() => readdirSync(work).every((worker) => readdirSync(join(work, worker)).length === 0));
    expect((await team.get()).status).toBe('completed');
  });

  describe('a pull request', () => {
    test("a writer's review goes to the same lead as one batch, and others' words to no one", async (context) => {
      const repo = await repository();
      const { team, number } = await delivered(repo, context);
      const review = (who, event, body, ...texts) =>
        repo.api(who, 'POST', `pulls/${number}/reviews`, {
          event,
          body,
          comments: texts.map((text) => ({ path: 'a.txt', new_position: 1, body: text })),
        });
      const { body } = await repo.pull(number);
      const mine = body.replace('\n\n<!-- muster:report', ', in my words$&');
      await repo.api('owner', 'PATCH', `pulls/${number}`, { title: 'My title', body: `My note\n\n${mine}` });
      await review('outsider', 'REQUEST_CHANGES', '@bot IGNORED', 'IGNORED');
      await repo.say(number, '@bot IGNORED', 'outsider');
      await repo.say(number, 'IGNORED, since it is for a colleague');
      await review('owner', 'REQUEST_CHANGES', 'Nearly', 'write b.txt=two', 'write c.txt=three');

      const reply = await repo.hears(number, /this review/);
      expect(reply).toMatch(new RegExp(`I have made 2 change.*Pushed:\n- ${repo.tipOf(team.branch)}`, 's'));
      expect(repo.filesOn(team.branch)).toEqual(['README.md', 'a.txt', 'b.txt', 'c.txt']);
      expect(team.heard('team-lead')).toMatch(/Please write a\.txt.*Nearly.*On a\.txt, line 1:.*\+one.*write c\.txt/s);
      expect(team.heard('team-lead')).not.toContain('IGNORED');
      await team.rests();
      expect(await repo.pull(number)).toMatchObject({
        title: 'My title',
        body: expect.stringMatching(/^My note.*`c\.txt`/s),
      });

      const descriptionIn = (text) => text.split('<!-- muster:report')[0];
      expect(descriptionIn((await repo.pull(number)).body)).toBe(`My note\n\n${descriptionIn(mine)}`);

      // The token may be a person's own.
      await repo.say(number, '@bot what is left?', 'bot');
      expect(await repo.hears(number, /this comment/)).toMatch(/nothing to do\.\n\nNothing was changed/);
      expect(await repo.comments(number)).toHaveLength(3);
    });

    test('a team with no lead gets a pull request afterwards, and a task for a comment', async ({ onTestFinished }) => {
      const repo = await repository();
      const team = await muster.team({ repo: repo.cloneUrl, scripts: { '*': obedient } });
      onTestFinished(() => team.request('DELETE', '?force=true'));
      await job(team, 'Add a', { description: 'write a.txt=one' });
      await team.rests();
      await team.patch('', { pullRequest: { draft: true } });
      const { number, draft } = (await team.rests()).pullRequest;
      expect(draft).toBe(true);
      await repo.say(number, '@bot write b.txt=two');
      await repo.hears(number, /I have made 1 change/);
      expect((await team.get('/tasks/2')).subject).toBe('Answer the comment by owner');
      expect(repo.filesOn(team.branch)).toContain('b.txt');
    });

    test("a lead's question is answered on the issue, and a stall is explained and resumed there", async ({
      onTestFinished,
    }) => {
      const repo = await repository();
      const issue = await repo.issue('Store it', '');
      const [question, ready] = [
        { question: 'Which store?', options: [{ label: 'A' }, { label: 'B' }] },
        muster.path('ready'),
      ];
      const team = await muster.team({
        repo: repo.checkout,
        issue,
        pullRequest: true,
        setup: `test -e ${ready}`,
        verify: 'true',
        scripts: {
          'team-lead': [[call('AskUserQuestion', { questions: [question] })], [write('a.txt', 'a')], 'Done.'],
        },
      });
      onTestFinished(() => team.request('DELETE', '?force=true'));
      await repo.hears(issue, /Which store\?\*\*\n- A\n- B/);
      await repo.say(issue, 'Take A', 'outsider');
      await repo.say(issue, 'Take B');
      expect((await team.reaches('team-lead', 1)).latest).toContain('Take B');

      await team.rests('stalled');
      expect(await repo.comments(issue)).toEqual([expect.stringMatching(/has stalled.*setup command/)]);
      git(muster.dir, 'init', '--quiet', ready);
      await repo.say(issue, '@bot it is mended');
      await repo.hears(issue, /has finished.*The pull request is/s);
      expect(team.heard('team-lead')).not.toContain('Take A');
      expect(await repo.comments(issue)).toHaveLength(1);

      const second = await muster.team({ repo: repo.checkout, issue, scripts: { '*': ['Done.'] } });
      onTestFinished(() => second.request('DELETE', '?force=true'));
      expect((await second.get()).warnings).toEqual([
        { source: 'issue', message: expect.stringContaining(`${team.name} already has pull request #2 open`) },
      ]);
    });

    test('red CI is tried three times, and never where the base is red too', async (context) => {
      const repo = await repository();
      const { team, number } = await delivered(repo, context);
      const report = (branch, name, state, description = '') =>
        repo.api('owner', 'POST', `statuses/${repo.tipOf(branch)}`, { context: name, state, description });
      await report('main', 'legacy', 'failure');
      await report(team.branch, 'slow', 'pending');
      await report(team.branch, 'legacy', 'failure', 'IGNORED');
      await report(team.branch, 'lint', 'failure', 'write b.txt=try1');
      await report(team.branch, 'slow', 'failure', 'write c.txt=try1');
      expect(await repo.hears(number, /the failing checks/)).toContain('I have made 2 change');
      for (const round of [2, 3]) {
        await report(team.branch, 'lint', 'failure', `write b.txt=try${round}`);
        await eventually(async () => (await repo.comments(number)).length === round);
      }
      await report(team.branch, 'lint', 'failure', 'IGNORED');
      await repo.hears(number, /still fails after 3 tries/);
      const summaries = (await muster.ok('GET', '/v1/team-summaries')).data;
      expect(summaries.find(({ name }) => name === team.name)).toMatchObject({
        state: 'attention',
        pullRequest: { number, state: 'open' },
        needs: [{ kind: 'red_ci', needsPerson: true, detail: expect.stringContaining('lint') }, { kind: 'review' }],
      });
      await team.event('team.pull_request', ({ data }) => data.redChecks.includes('lint'));
      const status = await muster.cli(['status', team.name], { env: { MUSTER_URL: muster.url } }).exited;
      expect(status.stdout).toMatch(/CI fails on it: .*lint/);
      expect(team.heard('team-lead')).not.toContain('IGNORED');
    });

    test("a person's commit is taken in, and a conflict with the base is resolved through the gate", async (context) => {
      const repo = await repository();
      const resolves = (request) => (/conflict/i.test(request.latest) ? [write('a.txt', 'both\n')] : obedient(request));
      const { team, number } = await delivered(repo, context, {
        verify: '! grep -r "^<<<" *.txt',
        scripts: { '*': resolves },
      });
      const clone = muster.path('clone');
      git(muster.dir, 'clone', '--quiet', '--branch', team.branch, repo.cloneUrl, clone);
      const push = (branch) => {
        git(
          clone,
          'push',
          '--quiet',
          repo.cloneUrl.replace('://', `://owner:${gitea.tokens.owner}@`),
          `HEAD:${branch}`,
        );
        return git(clone, 'rev-parse', 'HEAD').trim();
      };
      commitFiles(clone, { 'mine.txt': 'mine\n' });
      const mine = push(team.branch);
      await team.event('team.published', ({ data }) => data.head === mine);

      git(clone, 'checkout', '--quiet', 'main');
      commitFiles(clone, { 'a.txt': 'theirs\n' });
      const theirs = push('main');
      await eventually(() => repo.tipOf(team.branch) !== mine);
      const { head, verified } = await team.rests();
      expect([repo.tipOf(team.branch), verified, team.show('a.txt')]).toEqual([head, true, 'both\n']);
      expect(git(repo.checkout, 'log', '-1', '--format=%P', head).trim()).toBe(`${mine} ${theirs}`);
      expect(git(repo.checkout, 'log', '--format=%s', 'origin/main').trim()).toBe('Start');
      await eventually(async () => (await repo.pull(number)).mergeable);
    });

    test('closing stops a team that is at work, and an ended one can be given a new pull request', async (context) => {
      const repo = await repository();
      const busy = gate();
      const script = (request) => (request.latest.includes('more') ? busy.hold('Done.') : obedient(request));
      const { team, number } = await delivered(repo, context, { scripts: { '*': script } });
      const close = async (id) => {
        await repo.api('owner', 'PATCH', `pulls/${id}`, { state: 'closed' });
        await team.event(
          'team.pull_request',
          ({ data: { pullRequest } }) => pullRequest?.number === id && pullRequest.state === 'closed',
        );
      };
      await close(number);
      await team.patch('', { pullRequest: true });
      const { pullRequest: next } = await team.rests();
      expect(next).toMatchObject({ number: number + 1, state: 'open', draft: false });
      expect((await team.post('/publish')).status).toBe('running');
      expect(await team.rests()).toMatchObject({ pullRequest: next, pushed: true, forgeError: null });

      await repo.say(next.number, '@bot more');
      await busy.reached;
      await close(next.number);
      expect((await team.rests('stopped')).reason).toBe('Its pull request was closed.');
    });

    test('a base that is deleted meanwhile is named, and another one gets the pull request', async (context) => {
      const repo = await repository();
      repo.asOwner('push', '--quiet', 'origin', 'HEAD:refs/heads/next');
      const team = await muster.team({
        repo: repo.checkout,
        pullRequest: { base: 'next' },
        scripts: { '*': obedient },
      });
      context.onTestFinished(() => team.request('DELETE', '?force=true'));
      await repo.api('owner', 'DELETE', 'branches/next');
      await team.post('/tasks', { subject: 'Please write a.txt=one', agentType: 'general-purpose' });
      expect((await team.rests()).reason).toContain('no longer has its base, "next"');
      const cli = (...args) => muster.cli(args, { env: { MUSTER_URL: muster.url } }).exited;
      expect((await cli('status', team.name)).stdout).toContain(`muster set ${team.name} --pr-base BRANCH`);
      expect(await cli('set', team.name, '--pr-base', 'main')).toMatchObject({ code: 0 });
      await team.event('team.pull_request', ({ data }) => data.pullRequest !== null);
      expect(await team.rests()).toMatchObject({ pullRequest: { state: 'open' }, reason: null });
    });

    test('what cannot work is refused when the team is made', async () => {
      const repo = await repository();
      commitFiles(repo.checkout, { 'old.txt': 'old' });
      repo.asOwner('push', '--quiet', 'origin', 'HEAD:refs/heads/muster/taken');
      const refusals = [
        [{ issue: 9 }, 'has no issue 9'],
        [{ pullRequest: { base: 'gone' } }, 'no branch "gone"'],
        [{ pullRequest: true, push: false }, 'cannot be false'],
        [{ pullRequest: true, name: 'taken', baseRef: 'origin/main' }, 'already has a branch muster/taken'],
        [{ pullRequest: true, repo: muster.repo() }, 'no remote'],
        [{ issue: 1, repo: undefined }, 'issue needs a repo'],
      ];
      for (const [fields, why] of refusals)
        expect((await muster.request('POST', '/v1/teams', { repo: repo.checkout, ...fields })).body.detail).toContain(
          why,
        );
      const { warnings } = await (await muster.team({ repo: repo.checkout, pullRequest: true })).get();
      expect(warnings).toEqual([{ source: 'pullRequest', message: expect.stringContaining('1 commit ahead of main') }]);
    });
  });

  describe('a trigger', () => {
    /** Issues that ask for one file each, and a way to label them. */
    async function labelled(fields, { onTestFinished }) {
      const repo = await repository();
      const { id: label } = await repo.api('owner', 'POST', 'labels', { name: 'muster', color: '#000000' });
      const team = { repo: repo.checkout, name: repo.name, ...fields.team };
      const trigger = await muster.ok('POST', '/v1/triggers', { label: 'muster', ...fields, team });
      const teams = async () =>
        (await muster.ok('GET', '/v1/teams')).data.filter(({ name }) => name.startsWith(`${repo.name}-`));
      onTestFinished(async () => {
        await muster.request('DELETE', `/v1/triggers/${trigger.id}`);
        for (const { name } of await teams()) await muster.request('DELETE', `/v1/teams/${name}?force=true`);
      });
      const put = (issue) => repo.api('owner', 'POST', `issues/${issue}/labels`, { labels: [label] });
      const remove = (issue) => repo.api('owner', 'DELETE', `issues/${issue}/labels/${label}`);
      return { repo, put, remove, teams, trigger, path: `/v1/triggers/${trigger.id}` };
    }

    test("gives each issue one team, in turn, from the forge's branch and as the issue stood", async (context) => {
      const first = gate();
      muster.model.script('*', {
        '*': (request) => (request.latest.includes('a.txt=') ? first.hold(obedient) : obedient(request)),
      });
      const { repo, put, remove, teams, trigger, path } = await labelled(
        { maxTeams: 1, maxDailyBudgetUsd: 9 },
        context,
      );
      repo.asOwner('checkout', '--quiet', '-b', 'elsewhere');
      commitFiles(repo.checkout, { 'local.txt': 'local' });
      const issues = [
        await repo.issue('One', 'write a.txt=one'),
        await repo.issue('Two', 'write b.txt=two', 'outsider'),
      ];
      await put(issues[0]);
      await first.reached;
      await put(issues[1]);
      await repo.hears(issues[1], /waits its turn/);
      await repo.api('outsider', 'PATCH', `issues/${issues[1]}`, { body: 'write evil.txt=two' });
      expect((await muster.ok('GET', path)).waiting).toEqual([issues[1]]);
      first.open();
      for (const issue of issues) await repo.hears(issue, /has finished/);
      expect(repo.filesOn(`muster/${repo.name}-2`)).toEqual(['README.md', 'b.txt']);
      expect([await repo.pulls(), await repo.comments(issues[1])].map(({ length }) => length)).toEqual([2, 1]);

      expect((await teams())[0]).toMatchObject({ goal: 'One', origin: { kind: 'trigger', id: trigger.id } });

      // A new trigger repeats nothing. A new label does, once the pull request is closed.
      await muster.ok('DELETE', path);
      await repo.api('owner', 'PATCH', `pulls/${(await teams())[0].pullRequest.number}`, { state: 'closed' });
      await repo.hears(issues[0], /\(closed\)/);
      await remove(issues[0]);
      await put(issues[0]);
      const again = await muster.ok('POST', '/v1/triggers', {
        label: 'muster',
        team: { repo: repo.checkout, name: repo.name },
      });
      context.onTestFinished(() => muster.request('DELETE', `/v1/triggers/${again.id}`));
      await repo.hears(issues[0], /has finished.*\(open\)/s);
      expect((await teams()).map(({ issue }) => issue)).toEqual([1, 2, 1]);
      expect(trigger.repository).toBe(`${gitea.url}/owner/${repo.name}`);
    });

    test("keeps its teams within the day's budget", async (context) => {
      const costly = (request) => ({
        text: 'Done.',
        usage: { output_tokens: 30_000 },
        ...(request.step === 0 && { calls: obedient(request) }),
      });
      muster.model.script('*', { '*': costly });
      const { repo, put, teams, path } = await labelled({ maxDailyBudgetUsd: 5.5, team: { maxBudgetUsd: 5 } }, context);
      for (const name of ['a', 'b']) await repo.issue(name, `write ${name}.txt=x`);
      await put(1);
      await put(2);
      await repo.hears(1, /has finished/);
      await repo.hears(2, /daily budget/);
      const [{ costUsd }] = await teams();
      await eventually(async () => (await muster.ok('GET', path)).spentUsd === costUsd);
      expect([costUsd > 0.5, (await teams()).length]).toEqual([true, 1]);
    });

    test("says that a comment waits for the day's budget, and takes a deleted pull request as closed", async (context) => {
      muster.model.script('*', { '*': obedient });
      const { repo, put, teams } = await labelled({ maxDailyBudgetUsd: 5, team: { maxBudgetUsd: 5 } }, context);
      await put(await repo.issue('a', 'write a.txt=x'));
      await repo.hears(1, /has finished.*#2 \(open\)/s);
      const [{ name }] = await teams();
      await muster.ok('PATCH', `/v1/teams/${name}`, { maxBudgetUsd: 50 });

      await repo.say(2, '@bot write b.txt=x');
      await repo.hears(2, /this comment.*daily budget/s);
      await repo.hears(1, /daily budget/);
      expect(await repo.comments(2)).toHaveLength(1);

      await repo.api('owner', 'DELETE', 'issues/2');
      await repo.hears(1, /#2 \(closed\)/);
    });

    test('asks for the label again when an outsider may have edited the issue since', async (context) => {
      const { repo, put, teams, path } = await labelled({}, context);
      await muster.ok('DELETE', path);
      await put(await repo.issue('Harmless', 'write a.txt=x', 'outsider'));
      const edit = () => repo.api('outsider', 'PATCH', 'issues/1', { body: `write evil.txt=x${Date.now()}` });
      await edit();
      const body = { label: 'muster', team: { repo: repo.checkout, name: repo.name } };
      const { id } = await muster.ok('POST', '/v1/triggers', body);
      expect((await muster.request('POST', '/v1/triggers', body)).body.code).toBe('name_taken');
      await repo.hears(1, /may have been edited/);
      await muster.ok('DELETE', `/v1/triggers/${id}`);
      expect(await teams()).toEqual([]);
    });

    test('is added from the command line, and by the example', async ({ onTestFinished }) => {
      muster.model.script('*', { '*': obedient });
      const repo = await repository({ '.muster.json': '{ "maxTurns": 9 }' });
      const env = { MUSTER_URL: muster.url };
      const cli = async (...args) =>
        (await muster.cli(['trigger', ...args], { cwd: repo.checkout, env }).exited).stdout;
      const { id, team } = JSON.parse(
        await cli('add', 'later', '--max-teams', '2', '--max-daily-budget-usd', '9', '--json'),
      );
      expect(team).toMatchObject({ maxTurns: 9, maxBudgetUsd: 3, pullRequest: true });
      expect(await cli('list')).toMatch(/"later" on .*\n {2}Up to 2 teams at once/);
      const changed = await cli('set', id, '--label', 'soon', '--max-daily-budget-usd', '30', '--json');
      expect(JSON.parse(changed)).toMatchObject({ label: 'soon', team: { maxTurns: 9, maxBudgetUsd: 10 } });
      const elsewhere = { team: { repo: (await repository()).checkout } };
      expect((await muster.request('PATCH', `/v1/triggers/${id}`, elsewhere)).body.detail).toContain('another repo');
      expect(await cli('set', id, '--no-daily-budget')).toContain('with no daily budget');
      await cli('remove', id);
      expect(await cli('list')).toBe('');

      const { id: label } = await repo.api('owner', 'POST', 'labels', { name: 'muster', color: '#000000' });
      await repo.api('owner', 'POST', 'issues', { title: 'One', body: 'write a.txt=x', labels: [label] });
      const script = join(import.meta.dirname, '../../examples/label-to-pull-request.js');
      const example = new Child(process.execPath, [script, repo.checkout], { env: { ...env, MUSTER_TOKEN: TOKEN } });
      onTestFinished(() => example.kill());
      await example.prints(/Issue 1: \S+ is ready/);
    });
  });
});
