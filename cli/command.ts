import { Command as Commander } from 'commander';

/** Commander's command, with what nearly all of Muster's have. */
export class Command extends Commander {
  override createCommand(name?: string): Command {
    return new Command(name);
  }

  jsonOption(description = 'print JSON'): this {
    return this.option('--json', description);
  }

  examples(...lines: string[]): this {
    return this.addHelpText('after', `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`);
  }
}
