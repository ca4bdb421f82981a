// The repositories of a person's token.
import { realpath } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import { MusterError, systemCode } from '../../schema/basics/errors.ts';
import { listSome, withoutCredentials } from '../../schema/basics/text.ts';
import type { Grant } from '../../schema/teams/person.ts';
import { findRepo } from '../../schema/teams/repo-names.ts';
import type { Environment } from '../../workspace/process/program.ts';
import { GIT_URL, inspectSource } from '../../workspace/source/source.ts';
import { forbidden, type Principal } from './principal.ts';

/** As a team's `repo` will spell it. A URL is not asked, so a token can be made while its forge is away. */
export async function repoToGive(repo: string, userEnv: Environment): Promise<string> {
  if (GIT_URL.test(repo)) return repo;
  const { location } = (await inspectSource(repo, undefined, userEnv)).source;
  if (location === (await realpath(repo))) return location;
  throw new MusterError('invalid_repo', `repos: ${repo} is a folder of ${location}, which can only be given whole.`);
}

/** The same words whatever was named, so that they tell nothing about the server's disk. */
export const otherRepo = ({ repos }: Grant): MusterError =>
  forbidden(`repo: this token makes teams only on ${listSome(repos.map(withoutCredentials))}.`);

/** The admin's spelling of the repository that a person has named. Git is run nowhere else to find that out. */
export async function givenRepo(grant: Grant, named: string | undefined, userEnv: Environment): Promise<string> {
  const location = named !== undefined && isAbsolute(named) ? await rootOf(grant, named, userEnv) : named;
  const given = location && findRepo(grant.repos, location);
  if (!given) throw otherRepo(grant);
  return given;
}

/** The body that a schedule or a trigger keeps. A person's tokens are later searched for its `repo`. */
export async function withGivenRepo<Body extends { repo?: string | null }>(
  { principal: { grant }, userEnv }: { principal: Principal; userEnv: Environment },
  body: Body,
): Promise<Body> {
  return grant && body.repo ? { ...body, repo: await givenRepo(grant, body.repo, userEnv) } : body;
}

/** A folder of a given repository may be the root of another. */
async function rootOf({ repos }: Grant, path: string, userEnv: Environment): Promise<string | null> {
  const real = await realpath(path).catch((error: unknown) => {
    if (systemCode(error)) return path;
    throw error;
  });
  if (repos.includes(real)) return real;
  const isInside = !real.split('/').includes('..') && repos.some((repo) => real.startsWith(`${repo}/`));
  return isInside ? (await inspectSource(real, undefined, userEnv)).source.location : null;
}
