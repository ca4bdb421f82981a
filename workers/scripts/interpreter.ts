import variant from '@jitl/quickjs-wasmfile-release-sync';
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSSyncVariant,
} from 'quickjs-emscripten-core';
import type { Note, WORKFLOW_LIMITS } from '../../schema/agents/workflow.ts';
import { clip } from '../../schema/basics/text.ts';
import { prelude } from './prelude.ts';

export interface Run {
  script: string;
  args?: unknown;
  /** What the script's calls have come to so far, as JSON, in the order in which it gets them. */
  answers: { position: number; json: string }[];
  limits: typeof WORKFLOW_LIMITS;
}

/** All that a script did, up to where it needs another answer. `meta`, `calls` and `returned` are unchecked JSON. */
export interface Trace {
  meta?: string;
  calls: string[];
  notes: Note[];
  returned?: string;
  error?: string;
}

// Node's types leave this global out.
declare const WebAssembly: { Memory: new (pages: { initial: number; maximum: number }) => object };

const PAGES_PER_MIB = 16;
const INITIAL_MIB = 16;
/** QuickJS asks whether to go on once in this many steps. */
const STEPS_PER_CHECK = 10_000;

/** Runs a script in an engine of its own. It blocks, and frees nothing: both are left to a thread that ends with it. */
export async function interpret(run: Run): Promise<Trace> {
  const trace: Trace = { calls: [], notes: [] };
  const context = await newEngine(run, trace);
  try {
    play(context, run, trace);
  } catch (error) {
    trace.error ??= describe(error);
  }
  // With no memory left, QuickJS cannot even make the error that says so, and throws null.
  if (/^InternalError: out of memory|^It threw null$/.test(trace.error ?? ''))
    trace.error = `It ran out of its ${run.limits.memoryMiB} MiB of memory.`;
  return trace;
}

async function newEngine({ limits }: Run, trace: Trace): Promise<QuickJSContext> {
  // QuickJS's own limit does not see every allocation in this build. The size of its memory cannot be got around.
  const wasmMemory = new WebAssembly.Memory({
    initial: INITIAL_MIB * PAGES_PER_MIB,
    maximum: limits.memoryMiB * PAGES_PER_MIB,
  });
  // The package's types describe its CommonJS build.
  const build = newVariant(variant as unknown as QuickJSSyncVariant, { wasmMemory });
  const runtime = (await newQuickJSWASMModuleFromVariant(build)).newRuntime();
  runtime.setMaxStackSize(limits.stackKiB * 1024);
  let steps = 0;
  runtime.setInterruptHandler(() => {
    steps += STEPS_PER_CHECK;
    if (steps > limits.steps) trace.error ??= `It computed for more than its limit of ${limits.steps} steps.`;
    return trace.error !== undefined;
  });
  return runtime.newContext();
}

function play(context: QuickJSContext, { script, args, answers, limits }: Run, trace: Trace): void {
  const record = recorder(trace, limits);
  const send = context.newFunction('send', (kind, text) => record(context.getString(kind), context.getString(text)));
  const install = context.evalCode(`(${prelude})`, 'prelude').unwrap();
  const controls = context
    .callFunction(install, context.undefined, send, context.newString(JSON.stringify({ args })))
    .unwrap();
  const runUntilStuck = (): void => {
    while (trace.error === undefined && context.runtime.hasPendingJob()) context.runtime.executePendingJobs(1).unwrap();
  };

  context.callMethod(controls, 'start', [context.evalCode(asFunction(script), 'script').unwrap()]).unwrap();
  runUntilStuck();
  // One answer at a time, so that what the script does next never depends on how many had come in when it ran.
  for (const { position, json } of answers) {
    if (trace.error !== undefined) return;
    const text = context.newString(json);
    context.callMethod(controls, 'answer', [context.newNumber(position), text]).unwrap();
    text.dispose();
    runUntilStuck();
  }
}

/** No module may `return` and no function may `export`, so the one export is rewritten. Lines keep their numbers. */
function asFunction(script: string): string {
  const body = script.replace(/^[ \t\uFEFF]*export[ \t]+const[ \t]+meta(?=\s*=)/m, 'const meta = $exported.meta');
  return `(async function ($exported) { 'use strict'; ${body}\n})`;
}

function recorder(trace: Trace, limits: Run['limits']): (kind: string, text: string) => void {
  let chars = 0;
  return (kind, text) => {
    if (trace.error !== undefined) return;
    if (kind === 'log' || kind === 'phase') {
      if (trace.notes.length < limits.notes) trace.notes.push({ kind, text: clip(text, limits.noteChars) });
      else trace.notes[limits.notes] ??= { kind: 'log', text: 'Later log lines and phases are left out.' };
      return;
    }
    chars += text.length;
    if (kind === 'threw') trace.error = clip(text, limits.noteChars);
    else if (chars > limits.outputChars)
      trace.error = `Its prompts and return value are over the limit of ${limits.outputChars} characters.`;
    else if (kind === 'meta') trace.meta ??= text;
    else if (kind === 'returned') trace.returned = text;
    else if (trace.calls.length < limits.agents) trace.calls.push(text);
    else trace.error = `It called agent() more than its limit of ${limits.agents} times.`;
  };
}

/** An error that the script could not catch: one of syntax, or the engine's own stack running out. */
function describe(error: unknown): string {
  if (!(error instanceof Error)) throw error;
  const { stack = '' } = (error.cause ?? {}) as { stack?: string };
  const line = /script:(\d+)/.exec(stack)?.[1];
  return `${error.name}: ${error.message}${line ? ` (line ${line})` : ''}`;
}
