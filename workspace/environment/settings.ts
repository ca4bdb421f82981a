import { join } from 'node:path';
import { withFileBeneath } from '../paths/beneath.ts';

/** What commands get of the user's own environment. It holds none of the user's credentials. */
export interface UserSettings {
  /** For every command. */
  variables: Record<string, string>;
  /** For a command that has the machine's network. */
  proxyVariables: Record<string, string>;
  /** For a command that has no sandbox. */
  unconfinedVariables: Record<string, string>;
  /** The text of package managers' settings, by their path under HOME. */
  homeFiles: Record<string, string>;
  /** The certificates, toolchains and local registries that all these name. */
  paths: string[];
  /** The servers that they name as registries or mirrors, each as `host:port`. */
  registryHosts: string[];
  /** Those that the package managers say they use, defaults included. They are asked at the first call, which is slow. */
  registryHostsInUse(): Promise<string[]>;
  close(): void;
}

export const noUserSettings = (): UserSettings => ({
  variables: { PATH: process.env.PATH ?? '' },
  proxyVariables: {},
  unconfinedVariables: {},
  homeFiles: {},
  paths: [],
  registryHosts: [],
  registryHostsInUse: async () => [],
  close: () => undefined,
});

/** Fills a new HOME. */
export async function writeHomeFiles({ homeFiles }: UserSettings, home: string): Promise<void> {
  for (const [path, text] of Object.entries(homeFiles))
    await withFileBeneath(home, join(home, path), { to: 'replace' }, (file) => file.writeFile(text));
}
