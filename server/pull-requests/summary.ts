// What a pull request's description says of the work on its branch.
import { USER } from '../../schema/agents/agent.ts';
import { withoutControls } from '../../schema/basics/text.ts';
import { branchWorkOf } from '../../schema/tables/index.ts';
import { readFirstAnswer } from '../../store/forges/first-answer.ts';
import { listFollowUps } from '../../store/forges/follow-ups.ts';
import { type Landing, readLandings } from '../../store/merges/branch-work.ts';
import { plain, prose } from '../reports/escape.ts';
import { hubOf } from '../repos/hubs.ts';
import type { Look } from './look.ts';

/** A shorter answer is a word such as "Done", and describes nothing. */
const LEAST_ANSWER_CHARS = 60;
const LISTED_COMMITS = 30;

export interface Work {
  /** Of the agents' commits that have not been reverted, oldest first. */
  subjects: string[];
  summary: string;
}

interface Change extends Pick<Landing, 'commit' | 'subject'> {
  at: Date;
  isReverted: boolean;
}

export async function describeWork(look: Look): Promise<Work> {
  const changes = await readChanges(look);
  const kept = changes.filter(({ isReverted }) => !isReverted);
  const summary =
    changes.length > 0 && kept.length === 0
      ? "All of the team's changes have been reverted."
      : ((await inLeadsWords(look, changes)) ?? (await inCommitsWords(look, kept)));
  return { subjects: kept.map(({ subject }) => subject), summary: summary.trim() };
}

async function readChanges({ services, team }: Look): Promise<Change[]> {
  const landings = await readLandings(services.store.db, team.id);
  const works = landings.map(({ work }) => branchWorkOf(work));
  const reverted = new Set(works.flatMap((work) => (work?.kind === 'revert' ? work.commits : [])));
  return landings
    .filter(({ agent, work }) => agent !== USER && !branchWorkOf(work))
    .map(({ commit, subject, createdAt, finishedAt }) => ({
      commit,
      subject: withoutControls(subject),
      at: finishedAt ?? createdAt,
      isReverted: reverted.has(commit),
    }));
}

/** Only its first answer is about all the work so far, and it holds only until some of that is reverted. */
async function inLeadsWords({ services, team }: Look, changes: Change[]): Promise<string | null> {
  const { db } = services.store;
  const [first] = changes;
  const answer = first && team.structuredOutput === null ? await readFirstAnswer(db, team, first.at) : null;
  if (!answer || answer.text.length < LEAST_ANSWER_CHARS) return null;
  if (changes.some(({ at, isReverted }) => at <= answer.at && isReverted)) return null;
  // After a follow-up, an answer is about that alone.
  if ((await listFollowUps(db, team.id)).some(({ createdAt }) => createdAt <= answer.at)) return null;
  const later = changes.filter(({ at, isReverted }) => at > answer.at && !isReverted);
  const text = prose(withoutControls(answer.text));
  return later.length === 0 ? text : `${text}\n\nAdded since:\n\n${listOf(later)}`;
}

async function inCommitsWords({ services, team }: Look, changes: Change[]): Promise<string> {
  const [only] = changes;
  if (!only || changes.length > 1) return listOf(changes);
  const message = await hubOf(services.layout, team).git.run(['show', '--no-patch', '--format=%b', only.commit]);
  // Its last paragraph is trailers, since Muster adds some.
  return prose(withoutControls(message).split('\n\n').slice(0, -1).join('\n\n')) || plain(only.subject);
}

function listOf(changes: Change[]): string {
  const subjects = changes.slice(0, LISTED_COMMITS).map(({ subject }) => plain(subject));
  const rest = changes.length - subjects.length;
  return [...subjects, ...(rest > 0 ? [`and ${rest} more`] : [])].map((item) => `- ${item}`).join('\n');
}
