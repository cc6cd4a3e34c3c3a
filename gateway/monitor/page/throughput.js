// The chart of records a second.

import { card, count, h } from "./dom.js";

const COLOURS = ["#14a394", "#5b7fdb", "#dd9a2b", "#b569c9", "#d9665b", "#7d8b99"];
const FEWEST_STEPS = 12;

export function throughputChart() {
  const canvas = h("canvas", { role: "img", "aria-label": "Records a second, over time" });
  const node = card("Records a second", h("div", { class: "chart" }, canvas));
  const style = getComputedStyle(document.documentElement);
  Chart.defaults.color = style.getPropertyValue("--quiet");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const grid = { color: style.getPropertyValue("--line"), drawBorder: false };
  const chart = new Chart(canvas, {
    type: "line",
    data: { labels: [], datasets: [] },
    options: {
      animation: false,
      locale: "en",
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      elements: { point: { radius: 0 }, line: { borderWidth: 2, fill: true } },
      plugins: { legend: { align: "end", onClick: null, labels: { boxWidth: 8, boxHeight: 8 } } },
      scales: {
        x: { grid: { display: false }, ticks: { autoSkipPadding: 60, maxRotation: 0 } },
        y: { grid, min: 0, suggestedMax: 1, ticks: { maxTicksLimit: 5 } },
      },
    },
  });

  /**
   * Draws the busiest queues, as many as there are colours.
   * @param {[string, number[]][]} rates
   * @param {number} stepSeconds
   */
  function draw(rates, stepSeconds) {
    const shown = [...rates]
      .sort(([, a], [, b]) => Math.max(0, ...b) - Math.max(0, ...a))
      .slice(0, COLOURS.length)
      .sort(([a], [b]) => a.localeCompare(b));
    const steps = Math.max(FEWEST_STEPS, ...shown.map(([, series]) => series.length));
    const latest = Math.floor(Date.now() / 1000 / stepSeconds);
    chart.data.labels = Array.from({ length: steps }, (_, i) =>
      new Date((latest - steps + 1 + i) * stepSeconds * 1000).toLocaleTimeString("sv"));
    chart.data.datasets = shown.map(([label, series], i) => ({
      label,
      data: [...Array(steps - series.length).fill(null), ...series],
      borderColor: COLOURS[i],
      backgroundColor: `${COLOURS[i]}1a`,
      cubicInterpolationMode: "monotone",
    }));
    chart.update();
    const peak = Math.max(0, ...shown.flatMap(([, series]) => series));
    canvas.ariaLabel = `Records a second, over time. The peak is ${count(peak)}.`;
  }

  return { node, draw };
}
