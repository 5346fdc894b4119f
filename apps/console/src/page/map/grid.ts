/** Cell sizes in CSS pixels, each with its gap. The largest that keeps the map low enough is taken. */
const CELLS = [
  { width: 160, height: 56, gap: 8 },
  { width: 40, height: 40, gap: 4 },
  { width: 26, height: 26, gap: 3 },
  { width: 17, height: 17, gap: 2 },
  { width: 12, height: 12, gap: 2 },
  { width: 9, height: 9, gap: 1 },
];
const SMALLEST = { width: 6, height: 6, gap: 1 };
const MAX_HEIGHT = 400;

/** The position of each node in a map. */
export class Grid {
  readonly cell: { readonly width: number; readonly height: number; readonly gap: number };
  readonly columns: number;
  readonly height: number;

  constructor(
    private readonly count: number,
    readonly width: number,
  ) {
    const columnsOf = (cell: typeof SMALLEST) => Math.max(Math.floor((width + cell.gap) / cell.width), 1);
    const heightOf = (cell: typeof SMALLEST) => Math.ceil(count / columnsOf(cell)) * cell.height - cell.gap;
    const cell = CELLS.find((one) => heightOf(one) <= MAX_HEIGHT) ?? SMALLEST;
    this.columns = columnsOf(cell);
    this.height = heightOf(cell);
    this.cell = cell === CELLS[0] ? { ...cell, width: Math.floor((width + cell.gap) / this.columns) } : cell;
  }

  get hasLabels(): boolean {
    return this.cell.width > this.cell.height;
  }

  boxOf(index: number) {
    const { width, height, gap } = this.cell;
    const [row, column] = [Math.floor(index / this.columns), index % this.columns];
    return { x: column * width, y: row * height, width: width - gap, height: height - gap };
  }

  indexAt(x: number, y: number): number | undefined {
    const column = Math.floor(x / this.cell.width);
    const index = Math.floor(y / this.cell.height) * this.columns + column;
    return column < this.columns && index >= 0 && index < this.count ? index : undefined;
  }

  /** The cell that a navigation key moves to, or undefined for any other key. */
  after(key: string, index: number): number | undefined {
    const { columns, count } = this;
    const steps: Record<string, number> = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: index < columns ? 0 : -columns,
      ArrowDown: index + columns < Math.ceil(count / columns) * columns ? columns : 0,
      Home: -count,
      End: count,
    };
    const step = steps[key];
    return step === undefined ? undefined : Math.min(Math.max(index + step, 0), count - 1);
  }
}
