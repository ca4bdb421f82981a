import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../process/program.ts';
import { type Format, lines, mavenXml, pythonIni, tomlTree, yamlTree } from './formats.ts';
import { PASSED } from './names.ts';

/** A tool's settings in the user's home, and which of them commands get. Keys are patterns, as in `PASSED`. */
export interface SettingsFile {
  source: string;
  /** Where the copy goes, under a command's HOME. As a file, it yields to the project's own; a variable would not. */
  target: string;
  format: Format;
  /** Copied, less any user and password in their URLs. */
  kept: string[];
  /** Copied, and the sandbox shows what they name. */
  paths?: string[];
  /** Each becomes this variable, since a command in the sandbox's own network must not have it. */
  proxies?: Record<string, string>;
}

const NPM = {
  format: lines,
  kept: ['registry', '@*:registry', 'strict-ssl', 'ca', 'ca\\[\\]'],
  paths: ['cafile'],
  proxies: { proxy: 'npm_config_proxy', 'https-proxy': 'npm_config_https_proxy', noproxy: 'npm_config_noproxy' },
};

const YARN = {
  format: yamlTree,
  kept: ['npmRegistryServer', 'npmScopes.*.npmRegistryServer', 'enableStrictSsl', 'unsafeHttpWhitelist'],
  paths: ['httpsCaFilePath', 'caFilePath'],
  proxies: { httpProxy: 'YARN_HTTP_PROXY', httpsProxy: 'YARN_HTTPS_PROXY' },
};

const PIP = {
  format: pythonIni,
  kept: ['index[-_]url', 'extra[-_]index[-_]url', 'find[-_]links', 'no[-_]index', 'trusted[-_]host'],
  paths: ['cert'],
  proxies: { proxy: 'PIP_PROXY' },
};

const UV_KEYS = ['index-url', 'extra-index-url', 'find-links', 'native-tls', 'system-certs', 'allow-insecure-host'];
const UV = {
  format: tomlTree,
  kept: [...UV_KEYS, 'pip.index-url', 'pip.extra-index-url', 'index.(name|url|default|explicit|format)'],
};

const CARGO = {
  format: tomlTree,
  kept: ['source.*.(replace-with|registry)', 'registries.*.index', 'registry.default', 'net.git-fetch-with-cli'],
  paths: ['http.cainfo', 'source.*.(directory|local-registry)'],
  proxies: { 'http.proxy': 'CARGO_HTTP_PROXY' },
};

export function settingsFiles(env: Environment, home: string): SettingsFile[] {
  const inHome = (target: string): Pick<SettingsFile, 'source' | 'target'> => ({ source: join(home, target), target });
  const inConfig = (path: string): Pick<SettingsFile, 'source' | 'target'> => ({
    source: join(env.XDG_CONFIG_HOME || join(home, '.config'), path),
    target: `.config/${path}`,
  });
  const onMac = (path: string): Pick<SettingsFile, 'source' | 'target'> =>
    inHome(`Library/Application Support/${path}`);
  const cargoHome = env.CARGO_HOME || join(home, '.cargo');
  const go = { format: lines, kept: [...PASSED.registries, 'GOTOOLCHAIN'] };
  // With PIP_CONFIG_FILE, pip reads no other file of the user's.
  const pip = env.PIP_CONFIG_FILE
    ? [{ source: env.PIP_CONFIG_FILE, target: '.pip/pip.conf' }]
    : [inHome('.pip/pip.conf'), inConfig('pip/pip.conf'), onMac('pip/pip.conf')];
  const npmrc = env.npm_config_userconfig || env.NPM_CONFIG_USERCONFIG || join(home, '.npmrc');
  const files: SettingsFile[] = [
    { ...NPM, source: npmrc, target: '.npmrc' },
    { ...NPM, ...inConfig('pnpm/rc') },
    { ...NPM, ...inHome('Library/Preferences/pnpm/rc') },
    { ...NPM, ...inHome('.yarnrc') },
    { ...YARN, ...inHome('.yarnrc.yml') },
    ...pip.map((place) => ({ ...PIP, ...place })),
    { ...UV, ...inConfig('uv/uv.toml') },
    ...['config', 'config.toml'].map((name) => ({ ...CARGO, source: join(cargoHome, name), target: `.cargo/${name}` })),
    { ...go, ...inConfig('go/env') },
    { ...go, ...onMac('go/env') },
    {
      format: lines,
      kept: [],
      paths: ['sslCAInfo', 'sslCAPath'],
      ...inHome('.gitconfig'),
      target: '.config/git/config',
    },
    { format: mavenXml, kept: ['mirrors'], ...inHome('.m2/settings.xml') },
    { format: lines, kept: ['[\\w-]+'], ...inHome('.tool-versions') },
  ];
  return files.filter(({ source }) => existsSync(source));
}
