import type { Tool as ToolDeclaration } from '@anthropic-ai/sdk/resources/messages';
import type { z } from 'zod';
import { toolManual } from '../../prompts/index.ts';
import type { Values } from '../../prompts/template.ts';
import { invalid, MusterError } from '../../schema/basics/errors.ts';
import { inputReader, type ReadInput, schemaForModel } from '../../schema/basics/tool-input.ts';
import type { Block, ToolCall, ToolResult } from '../../schema/models/transcript.ts';
import type { AgentRow, TeamRow } from '../../schema/tables/index.ts';
import type { TeamTx } from '../../store/transaction/team-tx.ts';
import type { Worktree } from '../../workspace/worktree/worktree.ts';
import type { SlotRequest } from '../commands/command-queue.ts';
import type { ModelProvider, Reply } from '../models/model.ts';
import type { ModelCall } from '../models/small-model.ts';
import type { Access } from '../permissions/action.ts';
import type { PARKED } from '../run/agent-run.ts';

export interface FileContext {
  worktree: Worktree;
  signal: AbortSignal;
}

export interface ReadContext extends FileContext {
  /** Globs of the files that rules keep from this agent, which a search must leave out. */
  hidden: string[];
  loadableTools(): Promise<LoadableTools>;
}

export interface LoadableTools {
  tools: Tool[];
  /** The names of those that every request declares, and that need no loading. */
  declared: string[];
}

export interface OutsideContext extends FileContext {
  env: Record<string, string>;
  hasRoomForImage(base64: string): boolean;
  /** Takes the id of a command's first process, so that what it uses of the cores can be measured. */
  onStart(pid: number): void;
  /** Starts a command that outlives the call, and returns its id. */
  startInBackground(command: string, timeoutMs: number): Promise<string>;
}

export interface TeamContext {
  tx: TeamTx;
  agent: AgentRow;
  call: ToolCall;
  /** What one of the agent's background commands has printed so far. */
  backgroundOutput(name: string): string;
}

export interface VetContext {
  openWorktree(): Promise<Worktree>;
  signal: AbortSignal;
}

export interface ModelContext {
  team: TeamRow;
  provider: Pick<ModelProvider, 'table' | 'hasWebSearch'>;
  /** The reply so far, where the API has paused it. */
  paused: Block[];
  signal: AbortSignal;
}

/** A question for the small model, and how its answer becomes the call's result. */
export interface ModelQuestion {
  call: ModelCall;
  conclude(reply: Pick<Reply, 'content' | 'stopReason'>): ToolResult;
}

/**
 * A tool's kind says what a crash means for it:
 * - `read` runs again;
 * - `model` runs again, and its result commits with the cost of the model call that gave it;
 * - `team` commits its effect and its result together, so it happens exactly once;
 * - `file` runs again, after the worktree has returned to its last checkpoint;
 * - `outside` has its start recorded and never runs again.
 */
type Behaviour<Input> =
  | { kind: 'read'; run(input: Input, context: ReadContext): Promise<ToolResult> }
  | { kind: 'model'; run(input: Input, context: ModelContext): Promise<ToolResult | ModelQuestion> }
  | { kind: 'file'; run(input: Input, context: FileContext): Promise<ToolResult> }
  | {
      kind: 'outside';
      run(input: Input, context: OutsideContext): Promise<ToolResult>;
      /** The command that it runs, which may have to wait for a core before the call starts. */
      slotFor?(input: Input): SlotRequest;
    }
  | {
      kind: 'team';
      run(input: Input, context: TeamContext): Promise<ToolResult | typeof PARKED>;
      /** Does the reading and checking that take too long for a transaction, and gives `run` its input. Changes nothing. */
      vet?(input: Input, context: VetContext): Promise<Input>;
      /** Gets the work going ahead of the call's turn, so that neighbouring calls overlap. Must bear repeating. */
      begin?(input: Input, context: TeamContext): Promise<unknown>;
    };

type Definition<Input> = Behaviour<Input> & {
  name: string;
  input: z.ZodType<Input>;
  /** Too rarely used for a place in every request: ToolSearch loads it. */
  onDemand?: boolean;
  /** Fields that are understood, since models know them from elsewhere, but not worth a place in every request. */
  unlisted?: string[];
  /** The numbers in its manual, taken from the constants that enforce them. */
  limits?: Values;
  access?(input: Input): Access;
};

export type Tool = Behaviour<unknown> & {
  name: string;
  declaration: ToolDeclaration;
  onDemand?: boolean;
  /** Repairs what has only one meaning, and otherwise throws a `MusterError` that names the wrong fields. */
  parse(input: unknown): ReadInput<unknown> & { access: Access };
};

export function defineTool<Input>(definition: Definition<Input>): Tool {
  const { name, kind, input: schema, unlisted = [], limits } = definition;
  const readInput = inputReader(schema);
  function read(raw: unknown): ReadInput<Input> {
    try {
      return readInput(raw);
    } catch (error) {
      throw error instanceof MusterError ? invalid(`Bad arguments for ${name}. ${error.message}`) : error;
    }
  }
  return {
    ...definition,
    declaration: { name, description: toolManual(name, limits), input_schema: compactSchema(schema, unlisted) },
    parse(raw) {
      const { input, repaired } = read(raw);
      return { input, repaired, access: definition.access?.(input) ?? usualAccess(kind, input) };
    },
  };
}

/** A tool that works on files names its target in `file_path` or `path`. */
function usualAccess(kind: Tool['kind'], input: unknown): Access {
  if (kind === 'team') return { kind };
  const { file_path, path } = input as { file_path?: string; path?: string };
  return { kind: kind === 'read' ? 'read' : 'edit', path: file_path ?? path ?? '.' };
}

const VALIDATION_ONLY = new Set([
  '$schema',
  'additionalProperties',
  'propertyNames',
  'maxLength',
  'maxItems',
  'minimum',
  'maximum',
  'pattern',
]);

/** Every request carries this, so it leaves out the bounds, which `parse` enforces and explains anyway. */
function compactSchema(schema: z.ZodType, unlisted: string[]): ToolDeclaration.InputSchema {
  const { properties = {}, required } = schemaForModel(schema, 'output');
  const listed = Object.entries(properties)
    .filter(([field]) => !unlisted.includes(field))
    .map(([field, shape]) => [
      field,
      JSON.parse(JSON.stringify(shape, (key, value) => (VALIDATION_ONLY.has(key) ? undefined : value))),
    ]);
  return { type: 'object', properties: Object.fromEntries(listed), ...(required && { required }) };
}

/** A refusal becomes a result that the model reads. Any other error is Muster's trouble, and ends the run. */
export function refusalAsResult(error: unknown): ToolResult {
  if (error instanceof MusterError) return { text: error.message, isError: true };
  throw error;
}
