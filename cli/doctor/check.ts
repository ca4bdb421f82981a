export interface Finding {
  /** Only a `problem` keeps teams from running. */
  status: 'ok' | 'warning' | 'problem' | 'skipped';
  detail: string;
  remedy: string | null;
}

export interface Check extends Finding {
  name: 'git' | 'sandbox' | 'daemon' | 'database' | 'queue' | 'workers' | 'model' | 'agent' | 'forge';
}

export const ok = (detail: string): Finding => ({ status: 'ok', detail, remedy: null });
export const skipped = (detail: string): Finding => ({ status: 'skipped', detail, remedy: null });
export const warning = (detail: string, remedy: string): Finding => ({ status: 'warning', detail, remedy });
export const problem = (detail: string, remedy: string): Finding => ({ status: 'problem', detail, remedy });
