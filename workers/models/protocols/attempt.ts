import { isShallow } from '../../../schema/basics/fields.ts';
import type { Usage } from '../../../schema/basics/usage.ts';
import type { ModelRequest, Reply } from '../model.ts';
import type { Failure } from './failure.ts';

/** What came of one request, whole or not, in whichever protocol. */
export interface Attempt extends Pick<Reply, 'content' | 'hasBrokenCall' | 'stopDetail'> {
  /** Null unless the reply is whole. */
  stopReason: string | null;
  failure?: Failure;
  /** Null if the response never began. */
  usage: Usage | null;
  hourTokens?: number;
  webSearches?: number;
}

export interface Address {
  url: string;
  key?: string;
  /** For the `anthropic-version` header. */
  version?: string;
}

/** Posts the bytes of a JSON body. It reports failure as a value. */
export type Send = (body: Buffer, listener: Pick<ModelRequest, 'signal' | 'onBegin' | 'onText'>) => Promise<Attempt>;

/** A call's input, or null unless it is a whole JSON object. */
export function parseInput(json: string): object | null {
  try {
    const value: unknown = JSON.parse(json);
    return typeof value === 'object' && !Array.isArray(value) && isShallow(value) ? value : null;
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    throw error;
  }
}
