// How commands find the daemon that holds a data directory: its token and its address, each in a file there.
import { randomBytes, randomUUID } from 'node:crypto';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { systemCode } from '../schema/errors.ts';
import type { Config } from './config.ts';

export const tokenPath = ({ dataDir }: Config): string => join(dataDir, 'token');
const addressPath = ({ dataDir }: Config): string => join(dataDir, 'address');

async function readIfPresent(path: string): Promise<string | undefined> {
  try {
    return (await readFile(path, 'utf8')).trim() || undefined;
  } catch (error) {
    if (systemCode(error) === 'ENOENT') return undefined;
    throw error;
  }
}

export const findToken = async (config: Config): Promise<string | undefined> =>
  config.token ?? readIfPresent(tokenPath(config));

export async function ensureToken(config: Config): Promise<string> {
  const existing = await findToken(config);
  if (existing) return existing;
  const token = randomBytes(32).toString('base64url');
  await writeWhole(tokenPath(config), token);
  return token;
}

export const findAddress = (config: Config): Promise<string | undefined> => readIfPresent(addressPath(config));

export const recordAddress = (config: Config, url: string): Promise<void> => writeWhole(addressPath(config), url);

export async function forgetAddress(config: Config, url: string): Promise<void> {
  if ((await findAddress(config)) === url) await rm(addressPath(config), { force: true });
}

async function writeWhole(path: string, line: string): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  await writeFile(draft, `${line}\n`, { mode: 0o600 });
  await rename(draft, path);
}
