import { anthropic } from './anthropic.ts';
import { anthropicCompatible } from './anthropic-compatible.ts';
import { openai } from './openai.ts';

export const PROVIDERS = [anthropic, anthropicCompatible, openai];
