import { describe, expect, test } from 'vitest';
import { hasGitHub, useGitHub } from '../forges/support.ts';
import { useMuster } from '../support/fixtures.ts';
import { asPeople, obedient } from './support.ts';

const github = useGitHub();

describe.skipIf(!hasGitHub)('on the fake GitHub', () => {
  const muster = useMuster({
    get env() {
      return github.env;
    },
  });

  test("a labelled issue becomes a ready pull request, and a review and a job's log become commits", async () => {
    const repo = asPeople(await github.repository());
    muster.model.script('*', { '*': obedient });
    await muster.ok('POST', '/v1/triggers', { label: 'muster', team: { repo: repo.cloneUrl } });
    const issue = await repo.issue('One', 'write a.txt=one');
    await repo.api('owner', 'POST', `issues/${issue}/labels`, { labels: ['muster'] });
    await repo.hears(issue, /has finished/);
    const { pullRequest, head } = await muster.ok('GET', '/v1/teams/issue-1?wait=100');
    const { number } = pullRequest;
    expect((await muster.ok('GET', '/v1/triggers/1')).teams).toMatchObject([{ name: 'issue-1', issue }]);
    expect(await repo.pull(number)).toMatchObject({ draft: false, body: expect.stringContaining(`Closes #${issue}`) });

    const log = '2030-01-01T00:00:00.0000000Z FAIL write b.txt=two\n';
    await repo.state.runWorkflow(head, [{ name: 'test', conclusion: 'failure', log }]);
    await repo.hears(number, /the failing checks.*I have made 1 change/s);
    const comments = [{ path: 'a.txt', line: 1, body: 'write c.txt=three' }];
    await repo.api('owner', 'POST', `pulls/${number}/reviews`, { event: 'REQUEST_CHANGES', body: 'Nearly', comments });
    await repo.hears(number, /this review.*I have made 1 change/s);
    expect((await muster.ok('GET', '/v1/teams/issue-1/diff')).files.map(({ path }) => path)).toEqual([
      'a.txt',
      'b.txt',
      'c.txt',
    ]);
    expect(await repo.comments(issue)).toHaveLength(1);
  });
});
