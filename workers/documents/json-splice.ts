import { findNodeAtLocation, type JSONPath, type Node, parseTree } from 'jsonc-parser';

/** Changes valid JSON in place. Parsing it and writing it out again would round large numbers and respell the rest. */
export class JsonText {
  text: string;
  readonly #newline: string;
  /** Empty where the document is all on one line. */
  readonly #indent: string;

  constructor(text: string) {
    this.text = text;
    const [, newline = '', indent = ''] = /^\s*\{[ \t]*(\r?\n)([ \t]*)/.exec(text) ?? [];
    this.#newline = newline;
    this.#indent = indent;
  }

  /** A new field goes where Jupyter's alphabetical order has it. */
  set(path: JSONPath, key: string, value: unknown): void {
    const object = this.#find(path);
    const old = findNodeAtLocation(object, [key]);
    if (old) {
      this.#splice(old.offset, endOf(old), this.#spell(value, path.length + 1));
      return;
    }
    const place = (object.children ?? []).filter((field) => keyOf(field) < key).length;
    const colon = this.#newline ? ': ' : ':';
    this.#add(object, place, path.length, JSON.stringify(key) + colon + this.#spell(value, path.length + 1));
  }

  insert(path: JSONPath, index: number, value: unknown): void {
    this.#add(this.#find(path), index, path.length, this.#spell(value, path.length + 1));
  }

  /** Removes a field or an item, if it is there. */
  remove(path: JSONPath, member: string | number): void {
    const parent = this.#find(path);
    const members = parent.children ?? [];
    const index = typeof member === 'number' ? member : members.findIndex((field) => keyOf(field) === member);
    const [before, node, after] = [members[index - 1], members[index], members[index + 1]];
    if (!node) return;
    if (after) this.#splice(node.offset, after.offset, '');
    else if (before) this.#splice(endOf(before), endOf(node), '');
    else this.#splice(parent.offset + 1, endOf(parent) - 1, '');
  }

  #add(parent: Node, index: number, depth: number, member: string): void {
    const [before, after] = [parent.children?.[index - 1], parent.children?.[index]];
    const lineStart = this.#lineStart(depth + 1);
    if (before) this.#splice(endOf(before), endOf(before), `,${lineStart}${member}`);
    else if (after) this.#splice(after.offset, after.offset, `${member},${lineStart}`);
    else this.#splice(parent.offset + 1, endOf(parent) - 1, lineStart + member + this.#lineStart(depth));
  }

  #find(path: JSONPath): Node {
    // A space in place of the byte-order mark keeps every offset.
    const root = parseTree(this.text.replace(/^\uFEFF/, ' '));
    const node = root && findNodeAtLocation(root, path);
    if (!node) throw new Error(`it has nothing at ${path.join('.')}.`);
    return node;
  }

  #lineStart(depth: number): string {
    return this.#newline + this.#indent.repeat(depth);
  }

  #spell(value: unknown, depth: number): string {
    return JSON.stringify(value, null, this.#indent).replaceAll('\n', this.#lineStart(depth));
  }

  #splice(start: number, end: number, replacement: string): void {
    this.text = this.text.slice(0, start) + replacement + this.text.slice(end);
  }
}

const endOf = ({ offset, length }: Node): number => offset + length;
const keyOf = (field: Node): string => field.children?.[0]?.value;
