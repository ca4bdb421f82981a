// How commands find the daemon that holds a data directory: its token and its address, each in a file there.

import { randomBytes, randomUUID } from 'node:crypto';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fetch } from 'undici';
import { z } from 'zod';
import { systemCode } from '../../schema/basics/errors.ts';
import { INSTANCE } from '../../server/http/instance.ts';
import type { Config } from '../config/config.ts';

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

const Address = z.object({ url: z.string(), instance: z.string(), isTransient: z.boolean() });
type Address = z.infer<typeof Address>;

/** A power loss can leave the file damaged, and then its daemon is gone too. */
async function readAddress(config: Config): Promise<Address | undefined> {
  const text = (await readIfPresent(addressPath(config))) ?? '';
  try {
    return Address.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** The recorded address, if the daemon that recorded it still answers there. */
export async function findLiveAddress(config: Config): Promise<Address | undefined> {
  const address = await readAddress(config);
  if (!address) return undefined;
  return fetch(`${address.url}/healthz`, { signal: AbortSignal.timeout(5_000) }).then(
    ({ headers }) => (headers.get(INSTANCE.header) === address.instance ? address : undefined),
    () => undefined,
  );
}

export function recordAddress(config: Config, url: string): Promise<void> {
  const address: Address = { url, instance: INSTANCE.id, isTransient: config.isTransient ?? false };
  return writeWhole(addressPath(config), JSON.stringify(address));
}

export async function forgetAddress(config: Config, url: string): Promise<void> {
  if ((await readAddress(config))?.url === url) await rm(addressPath(config), { force: true });
}

async function writeWhole(path: string, line: string): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  await writeFile(draft, `${line}\n`, { mode: 0o600 });
  await rename(draft, path);
}
