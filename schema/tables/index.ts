export * from './agent-files.ts';
export * from './agents.ts';
export * from './approvals.ts';
export { muster } from './columns.ts';
export * from './processes.ts';
export * from './teams.ts';
export * from './tokens.ts';
export * from './work.ts';
