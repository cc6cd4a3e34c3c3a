// What the page uses of Chart.js.

declare class Chart {
  static instances: Record<string, Chart>;
  static defaults: { color: string; font: { family: string } };
  constructor(canvas: HTMLCanvasElement, configuration: object);
  data: { labels: string[]; datasets: object[] };
  update(): void;
  destroy(): void;
}
