export interface Place {
  column: number;
  row: number;
}

interface Node {
  id: string;
  blockedBy: string[];
}

/** Lays out a graph without cycles: each node right of all that block it, and as level with them as there is room. */
export function layOut(nodes: readonly Node[]): Map<string, Place> {
  const known = new Set(nodes.map(({ id }) => id));
  const places = new Map<string, Place>();
  const levelOf = ({ blockedBy }: Node): number => {
    const rows = blockedBy.flatMap((id) => places.get(id)?.row ?? []);
    return Math.floor(rows.reduce((sum, row) => sum + row, 0) / (rows.length || 1));
  };
  for (let column = 0; column < nodes.length && places.size < nodes.length; column++) {
    const ready = nodes.filter(
      ({ id, blockedBy }) => !places.has(id) && blockedBy.every((other) => places.has(other) || !known.has(other)),
    );
    let row = -1;
    for (const node of ready.sort((a, b) => levelOf(a) - levelOf(b))) {
      row = Math.max(row + 1, levelOf(node));
      places.set(node.id, { column, row });
    }
  }
  return places;
}
