// A pull request's title and body. The report in it is Muster's. The rest is too, until a person edits it.
import { USER } from '../../schema/agents/agent.ts';
import { withoutControls } from '../../schema/basics/text.ts';
import type { Merge } from '../../schema/teams/merge.ts';
import { listFollowUps } from '../../store/forges/follow-ups.ts';
import type { Git } from '../../workspace/git/git.ts';
import { changedFiles } from '../../workspace/git/patch.ts';
import type { PullRequestText } from '../forges/forge.ts';
import { shortHash } from '../issues/status-comment.ts';
import { mark } from '../issues/writers.ts';
import { code, plain, prose } from '../reports/escape.ts';
import { reportBody } from '../reports/markdown.ts';
import { hubOf } from '../repos/hubs.ts';
import { baseRefOf } from '../repos/remote-base.ts';
import type { Look } from './look.ts';
import type { Standing } from './standing.ts';
import { fillTemplate, readTemplate } from './template.ts';
import { titleOf } from './title.ts';

/** With a description, it stays under GitHub's limit of 65,536 characters. */
const REPORT_CHARS = 30_000;
/** A shorter answer is a word such as "Done", and describes nothing. */
const LEAST_SUMMARY_CHARS = 60;
const HISTORY = 30;

/** Its mark has hashes of the title, the description and the facts as Muster last wrote them. */
const REPORT = /^<!-- muster:report \S+ (\S+) (\S+) (\S+) -->$[\s\S]*?(?:^<!-- muster:end -->$|(?![\s\S]))/m;

export const isTeamsOwn = ({ team }: Look, { body }: PullRequestText): boolean =>
  body.includes(`<!-- muster:report ${team.id} `);

/** What the pull request should say, given what it says now. Null when that will do. */
export async function textFor(
  look: Look,
  standing: Standing,
  present?: PullRequestText,
): Promise<PullRequestText | null> {
  const body = present?.body.replace(/\r\n/g, '\n') ?? '';
  const found = REPORT.exec(body);
  const [report = '', titleHash, descriptionHash, factsHash] = found ?? [];
  const facts = shortHash(standing.facts);
  if (facts === factsHash) return null;

  const before = body.slice(0, found?.index).trim();
  const after = found ? body.slice(found.index + report.length).trim() : '';
  const own = look.link.isPresented ? null : await compose(look, standing);
  const title = own && (!present || shortHash(present.title) === titleHash) ? own.title : null;
  const description = own && (!present || shortHash(before) === descriptionHash) ? own.body : null;
  const hashes = [
    title === null ? titleHash : shortHash(title),
    description === null ? descriptionHash : shortHash(description),
  ];
  const parts = [
    description ?? before,
    mark(`report ${look.team.id} ${hashes.map((hash) => hash ?? '-').join(' ')} ${facts}`),
    '---',
    standing.text,
    await reportOf(look, standing),
    mark('end'),
    after,
  ];
  return { title: title ?? present?.title ?? '', body: parts.filter(Boolean).join('\n\n') };
}

async function compose({ services, team, link }: Look, { records }: Standing): Promise<PullRequestText> {
  const { git } = hubOf(services.layout, team);
  const issue = team.forge?.issue ?? null;
  const commits = records.landed.filter(({ agent, commit }) => agent !== USER && commit !== null);
  const title = titleOf({
    subjects: commits.length > 0 ? commits.map(({ subject }) => subject) : [team.name],
    history: await git.lines(['log', '--no-merges', `--max-count=${HISTORY}`, '--format=%s', team.base]),
    goal: link.ticket?.title ?? null,
    labels: link.ticket?.labels ?? [],
    issue,
  });
  // After a follow-up, the lead's last answer is about that alone.
  const isAboutAll =
    records.team.status === 'completed' && (await listFollowUps(services.store.db, team.id)).length === 0;
  const answer = isAboutAll && team.structuredOutput === null ? (records.team.result ?? '') : '';
  const { verification } = records;
  const body = fillTemplate(await readTemplate(git, team.base), {
    summary: answer.length >= LEAST_SUMMARY_CHARS ? prose(answer) : await summarize(git, commits),
    verification: verification
      ? `Muster runs ${code(verification.command)} on this branch. The report below has the result.`
      : 'Muster has tested nothing.',
    closing: issue === null ? '' : `Closes #${issue}`,
  });
  return { title, body };
}

async function summarize(git: Git, commits: Merge[]): Promise<string> {
  const [only, ...others] = commits;
  if (!only?.commit || others.length > 0)
    return commits
      .slice(0, 30)
      .map(({ subject }) => `- ${plain(subject)}`)
      .join('\n');
  const message = await git.run(['show', '--no-patch', '--format=%b', only.commit]);
  // Its last paragraph is trailers, since Muster adds some.
  return prose(withoutControls(message).split('\n\n').slice(0, -1).join('\n\n')) || plain(only.subject);
}

async function reportOf(look: Look, { records }: Standing): Promise<string> {
  const { services, team } = look;
  const { git } = hubOf(services.layout, team);
  // What the branch has taken in from its base is no change of its own.
  const fork = (await git.ask(['merge-base', baseRefOf(team), team.head.commit])) ?? team.base;
  const files = await changedFiles(git, fork, team.head.commit);
  const report = reportBody({ ...records, files, team: { ...records.team, result: null, published: true } });
  if (report.length <= REPORT_CHARS) return report.trim();
  const cut = report.slice(0, Math.max(0, report.lastIndexOf('\n- ', REPORT_CHARS)));
  return `${cut}\n\nThe rest is in ${code(`muster report ${team.name}`)}.`;
}
