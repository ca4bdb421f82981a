// A pull request's title and body. The report in it is Muster's. The rest is too, until a person edits it.
import { changedFiles } from '../../workspace/git/patch.ts';
import type { PullRequestText } from '../forges/forge.ts';
import { shortHash } from '../issues/status-comment.ts';
import { mark } from '../issues/writers.ts';
import { code } from '../reports/escape.ts';
import { reportBody } from '../reports/markdown.ts';
import { hubOf } from '../repos/hubs.ts';
import { baseRefOf } from '../repos/remote-base.ts';
import type { Look } from './look.ts';
import type { Standing } from './standing.ts';
import { describeWork } from './summary.ts';
import { fillTemplate, readTemplate } from './template.ts';
import { titleOf } from './title.ts';

/** With a description, it stays under GitHub's limit of 65,536 characters. */
const REPORT_CHARS = 30_000;
const HISTORY = 30;

/** Its mark has hashes of the title, the description and the facts as Muster last wrote them. */
const REPORT = /^<!-- muster:report \S+ (\S+) (\S+) (\S+) -->$[\s\S]*?(?:^<!-- muster:end -->$|(?![\s\S]))/m;

/** The length and the hash of the summary as Muster last wrote it, by which it is found among a person's words. */
const SUMMARY = /^<!-- muster:summary (\d+) (\S+) -->$/m;

interface Composed extends PullRequestText {
  /** The part of the body that says what is on the branch. */
  summary: string;
}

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
  const [summaryMark, summaryLength = '0', summaryHash = ''] = SUMMARY.exec(report) ?? [];
  // Earlier releases left no such mark, and a description that may be out of date.
  if (facts === factsHash && summaryMark) return null;

  const before = body.slice(0, found?.index).trim();
  const after = found ? body.slice(found.index + report.length).trim() : '';
  const own = await compose(look, standing);
  const ownsTitle = !present || shortHash(present.title) === titleHash;
  const ownsDescription = !present || shortHash(before) === descriptionHash;
  const description = ownsDescription
    ? own.body
    : replaceLines(before, { length: Number(summaryLength), hash: summaryHash }, own.summary);
  const hashes = [
    ownsTitle ? shortHash(own.title) : titleHash,
    ownsDescription ? shortHash(own.body) : descriptionHash,
  ];
  const parts = [
    description ?? before,
    mark(`report ${look.team.id} ${hashes.map((hash) => hash ?? '-').join(' ')} ${facts}`),
    description === null
      ? (summaryMark ?? mark('summary 0 -'))
      : mark(`summary ${own.summary.length} ${shortHash(own.summary)}`),
    '---',
    standing.text,
    await reportOf(look, standing),
    mark('end'),
    after,
  ];
  return { title: ownsTitle ? own.title : present.title, body: parts.filter(Boolean).join('\n\n') };
}

/** Null when no run of whole lines in the text is the old one. */
function replaceLines(text: string, old: { length: number; hash: string }, lines: string): string | null {
  if (old.length === 0) return null;
  for (const { index: start } of text.matchAll(/^/gm)) {
    const end = start + old.length;
    if ((end === text.length || text[end] === '\n') && shortHash(text.slice(start, end)) === old.hash)
      return text.slice(0, start) + lines + text.slice(end);
  }
  return null;
}

async function compose(look: Look, { records }: Standing): Promise<Composed> {
  const { services, team, link } = look;
  const { git } = hubOf(services.layout, team);
  const issue = team.forge?.issue ?? null;
  const { subjects, summary } = await describeWork(look);
  const title = titleOf({
    subjects: subjects.length > 0 ? subjects : [team.name],
    history: await git.lines(['log', '--no-merges', `--max-count=${HISTORY}`, '--format=%s', team.base]),
    goal: link.ticket?.title ?? null,
    labels: link.ticket?.labels ?? [],
    issue,
  });
  const { verification } = records;
  const body = fillTemplate(await readTemplate(git, team.base), {
    summary,
    verification: verification
      ? `Muster runs ${code(verification.command)} on this branch. The report below has the result.`
      : 'Muster has tested nothing.',
    closing: issue === null ? '' : `Closes #${issue}`,
  });
  return { title, body, summary };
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
