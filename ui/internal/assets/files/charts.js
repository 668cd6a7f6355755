// Keeps an ECharts instance for each figure on the page, and the series that the reader hid.
import { themed } from "./theme.js";

export const plots = new Map(); // by canvas element
const hidden = new Set();
const shortestSegment = 0.1; // in pixels; ECharts takes 0 for no change

// Chromium remembers each text measured on a canvas that is never shown, and the
// time axis has a new label every few seconds. So all digits measure as 0.
const ruler = document.createElement("canvas").getContext("2d");
echarts.setPlatformAPI({
  measureText: (text, font) => Object.assign(ruler, { font }).measureText(String(text).replace(/\d/g, "0")),
});

const resizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const plot = plots.get(target);
    plot?.chart.resize();
    if (plot) paint(plot);
  }
});

export function drawCharts() {
  for (const [canvas, plot] of plots) {
    if (canvas.isConnected) continue;
    resizes.unobserve(canvas);
    plot.chart.dispose();
    plots.delete(canvas);
  }
  for (const canvas of document.querySelectorAll(".chart .canvas")) {
    if (!plots.has(canvas)) {
      plots.set(canvas, { canvas, figure: canvas.closest(".chart"), chart: echarts.init(canvas) });
      resizes.observe(canvas);
    }
    const plot = plots.get(canvas);
    const json = plot.figure.querySelector("script").textContent;
    if (json !== plot.json) paint(Object.assign(plot, { json }));
    markHidden(plot);
  }
}

function paint(plot) {
  plot.option = themed(plot.json, plot.figure);
  plot.option.legend.selected = Object.fromEntries(plot.option.series.map(({ name }) => [name, !isHidden(plot, name)]));
  plot.chart.setOption(plot.option, { replaceMerge: ["series", "dataset", "yAxis"] });
  // ECharts skips segments under two pixels, which turns narrow steps into wedges of the wrong colour.
  for (const shape of plot.chart.getZr().storage.getDisplayList(true)) {
    if (shape.segmentIgnoreThreshold > shortestSegment) Object.assign(shape, { segmentIgnoreThreshold: shortestSegment }).dirtyShape();
  }
}

function isHidden(plot, name) {
  return hidden.has(`${plot.figure.id} ${name}`);
}

function markHidden(plot) {
  for (const key of plot.figure.querySelectorAll(".key")) key.ariaPressed = !isHidden(plot, key.dataset.key);
}

document.addEventListener("click", ({ target }) => {
  const key = target.closest(".key");
  const plot = key && plots.get(key.closest(".chart").querySelector(".canvas"));
  if (!plot) return;
  const id = `${plot.figure.id} ${key.dataset.key}`;
  if (!hidden.delete(id)) hidden.add(id);
  paint(plot);
  markHidden(plot);
});

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plots.forEach(paint));
