import { z } from 'zod';
import { McpServers } from '../project/mcp-server.ts';
import { TeamSettings } from './team-settings.ts';

export const SETTINGS_FILE = '.muster.json';

const refused = (why: string): z.ZodOptional<z.ZodNever> => z.never({ error: why }).optional();

/** A repository's own team settings, under their field names. */
export const SettingsFile = TeamSettings.extend({
  mcpServers: McpServers,
  env: refused('holds secrets, so it cannot be in this file. Use --env-file, or vars for what is no secret'),
  setupEnv: refused('holds secrets, so it cannot be in this file. Use --setup-env-file'),
  deadline: z.null({ error: 'is one moment, and this file is for every run. Use --timeout' }),
  trustRepo: refused('a repository cannot trust itself. Use --trust-repo'),
}).partial();
export type SettingsFile = Omit<z.infer<typeof SettingsFile>, 'deadline' | 'env' | 'setupEnv' | 'trustRepo'>;
