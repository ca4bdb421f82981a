/** The one way out of the sandbox. Nothing but text crosses it. */
export type Send = (kind: 'agent' | 'phase' | 'log' | 'meta' | 'returned' | 'threw', text: string) => void;

export interface Controls {
  start(script: (exported: object) => Promise<unknown>): void;
  answer(position: number, json: string): void;
}

type Stage = (previous: unknown, item: unknown, index: number) => unknown;

/** Gives a script its globals. This function's text is run inside QuickJS, so it can use nothing from outside itself. */
export function prelude(send: Send, argsJson: string): Controls {
  const { parse, stringify: toJson } = JSON;
  // Whatever a script does to its values, the host gets JSON.
  const stringify = (value: unknown): string => toJson(value) ?? 'null';
  const waiting: ((answer: unknown) => void)[] = [];
  let currentPhase: string | undefined;

  function describe(error: unknown): string {
    if (!(error instanceof Error)) return `It threw ${stringify(error)}`;
    const line = /script:(\d+)/.exec(error.stack ?? '')?.[1];
    return `${error}${line ? ` (line ${line})` : ''}`;
  }

  function log(...parts: unknown[]): void {
    const textOf = (part: unknown): string =>
      typeof part === 'object' && !(part instanceof Error) ? stringify(part) : String(part);
    send('log', parts.map(textOf).join(' '));
  }

  function phase(title: unknown): void {
    currentPhase = String(title);
    send('phase', currentPhase);
  }

  function agent(prompt: unknown, options: object = {}): Promise<unknown> {
    if (typeof options !== 'object') throw new TypeError('agent() takes a prompt, then an object of options');
    send('agent', stringify({ phase: currentPhase, ...options, prompt }));
    return new Promise((resolve) => waiting.push(resolve));
  }

  async function orNull(work: () => unknown): Promise<unknown> {
    try {
      return await work();
    } catch (error) {
      log(`A step failed, and gave null: ${describe(error)}`);
      return null;
    }
  }

  function parallel(jobs: unknown[]): Promise<unknown[]> {
    if (!Array.isArray(jobs)) throw new TypeError('parallel() takes an array of functions');
    return Promise.all(jobs.map((job) => orNull(() => (typeof job === 'function' ? job() : job))));
  }

  function pipeline(items: unknown[], ...stages: Stage[]): Promise<unknown[]> {
    if (!Array.isArray(items) || stages.some((stage) => typeof stage !== 'function'))
      throw new TypeError('pipeline() takes an array of items, then a function for each stage');
    const pass = async (item: unknown, index: number): Promise<unknown> => {
      let value = item;
      for (const stage of stages) {
        value = await stage(value, item, index);
        if (value === null) break;
      }
      return value;
    };
    return parallel(items.map((item, index) => () => pass(item, index)));
  }

  function forbid(owner: object, name: string): void {
    Object.defineProperty(owner, name, {
      get() {
        throw new Error(`A workflow has no ${name}, since it must run the same way each time. Pass a value in args`);
      },
    });
  }

  forbid(globalThis, 'Date');
  forbid(Math, 'random');
  const console = { log, info: log, warn: log, error: log };
  Object.assign(globalThis, { agent, parallel, pipeline, phase, log, console, args: parse(argsJson).args });

  return {
    start(script) {
      const exported = {
        set meta(meta: unknown) {
          send('meta', stringify(meta));
        },
      };
      script(exported)
        .then((value) => send('returned', stringify(value)))
        .catch((error: unknown) => send('threw', describe(error)));
    },
    answer: (position, json) => waiting[position]?.(parse(json)),
  };
}
