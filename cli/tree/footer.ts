import { type FixedFooter, setFooter } from '../terminal/output.ts';

const CSI = '\u001b[';
const [HIDE_CURSOR, SHOW_CURSOR] = [`${CSI}?25l`, `${CSI}?25h`];
const [WRAP_OFF, WRAP_ON] = [`${CSI}?7l`, `${CSI}?7h`];
const [ERASE_RIGHT, ERASE_BELOW] = [`${CSI}K`, `${CSI}J`];

/** What a terminal that does not know its size is taken for. */
const USUAL = { columns: 80, rows: 24 };
/** The rest of the screen is for the lines that scroll by. */
const SHARE_OF_ROWS = 2 / 3;

export type Draw = (columns: number, rows: number) => string[];

/**
 * Lines that stay below everything else on standard error, and are drawn over in place. Between frames the cursor
 * rests on the first of them. A terminal that rewraps its text when it is resized moves the cursor along, so erasing
 * from there is always right, where counting lines up from the last would not be.
 */
export class Footer implements FixedFooter {
  readonly #draw: Draw;
  readonly #frameMs: number;
  #timer: NodeJS.Timeout | undefined;
  #frame = '';

  constructor(draw: Draw, frameMs: number) {
    this.#draw = draw;
    this.#frameMs = frameMs;
  }

  show(): void {
    if (this.#timer) return;
    this.#timer = setInterval(() => this.#write(''), this.#frameMs).unref();
    setFooter(this);
    process.on('exit', this.hide).on('SIGTSTP', this.#suspend);
    process.stderr.on('resize', this.#redraw);
    this.#redraw();
  }

  readonly hide = (): void => {
    if (!this.#timer) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
    setFooter(null);
    process.off('exit', this.hide).off('SIGTSTP', this.#suspend);
    process.stderr.off('resize', this.#redraw);
    process.stderr.write(`\r${ERASE_BELOW}${SHOW_CURSOR}`);
  };

  writeAbove(text: string): void {
    this.#write(`\r${ERASE_BELOW}${text}`);
  }

  readonly #redraw = (): void => this.writeAbove('');

  /** Ctrl-Z. With no listener left, the signal stops the process here, and it goes on from here. */
  readonly #suspend = (): void => {
    this.hide();
    process.kill(process.pid, 'SIGTSTP');
    this.show();
  };

  #write(above: string): void {
    const columns = process.stderr.columns || USUAL.columns;
    const rows = Math.floor((process.stderr.rows || USUAL.rows) * SHARE_OF_ROWS);
    // The last column stays free: with the cursor in it, erasing to the right would take its character.
    const lines = ['', ...this.#draw(columns - 1, Math.max(1, rows - 1))];
    const frame = `${lines.join(`${ERASE_RIGHT}\n`)}${ERASE_BELOW}${CSI}${lines.length - 1}A\r`;
    if (above === '' && frame === this.#frame) return;
    this.#frame = frame;
    process.stderr.write(`${above}${HIDE_CURSOR}${WRAP_OFF}\r${frame}${WRAP_ON}`);
  }
}
