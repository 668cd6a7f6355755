// Adds to the server's chart options what JSON cannot carry: the theme's
// colours, and functions.
import { say, sayBriefly, sayElapsed } from "./words.js";

export function themed(json, figure) {
  const css = getComputedStyle(figure);
  const color = (name) => css.getPropertyValue(name).trim();
  const option = JSON.parse(json, (key, value) => (key === "color" && value.startsWith?.("--") ? color(value) : value));
  const label = { color: color("--muted"), fontSize: 11 };
  const margin = figure.clientWidth < 500 ? 52 : 56;
  const timed = option.xAxis[0].type === "time";
  const pixelsPerMs = (figure.clientWidth - 2 * margin) / (option.xAxis[0].max - option.xAxis[0].min);
  const customValues = timed ? evenSeconds(option.xAxis[0], pixelsPerMs) : null;

  delete option.title;
  delete option.toolbox;
  Object.assign(option, {
    animation: false,
    textStyle: { fontFamily: css.fontFamily },
    legend: { show: false },
    grid: { left: margin, right: margin, top: 10, bottom: timed ? 22 : 42 },
    tooltip: tooltip(option, timed, color),
  });
  Object.assign(option.xAxis[0], {
    splitNumber: Math.max(2, Math.floor(figure.clientWidth / 150)),
    logBase: 2,
    minInterval: timed ? 1000 : 0,
    nameTextStyle: label,
    axisLabel: { ...label, customValues, hideOverlap: true, formatter: figure.matches(".elapsed") ? sayElapsed : timed ? timeLabels : undefined },
    axisLine: { onZero: false, lineStyle: { color: color("--line") } },
    axisTick: { customValues, lineStyle: { color: color("--line") } },
    splitLine: { show: false },
  });
  option.yAxis.forEach((axis, i) => {
    const unit = axis.axisLabel?.formatter;
    axis.axisLabel = { ...label, formatter: (value) => sayBriefly(unit, value) };
    axis.axisLine = axis.axisTick = { show: false };
    axis.splitLine = { show: i === 0, lineStyle: { color: color("--line") } };
    axis.alignTicks = i > 0;
    axis.unit = unit;
  });
  option.dataset = [option.dataset ?? []].flat().map(({ source }) => ({ source: timed ? stepped(source) : source, sourceHeader: false }));
  if (option.series.some(({ stack }) => stack === "held")) option.yAxis[0].max = ceiling(option);
  for (const series of option.series) {
    if (series.renderItem === "lifeline") Object.assign(series, { renderItem: lifeline, clip: true, progressive: 0 });
    else if (series.id === "backdrop") styleBackdrop(series, color, option.xAxis[0], pixelsPerMs);
    else Object.assign(series, { seriesLayoutBy: "row", showSymbol: !timed, silent: true, emphasis: { disabled: true } });
  }
  return option;
}

// The rounded layers of a full pool may add up to a little over its maximum, which is no reason for a taller axis.
function ceiling({ series, dataset }) {
  const lines = series.filter(({ stack, encode }) => encode && !stack);
  const bound = Math.max(...lines.flatMap(({ datasetIndex, encode }) => dataset[datasetIndex ?? 0].source[encode.y]));
  return ({ max }) => (max > bound && max < 1.05 * bound ? bound : null);
}

// A row's values hold from the row before, unless that is a gap. ECharts' own
// steps leave wedges between stacked areas.
function stepped([times, ...columns]) {
  const rows = times.flatMap((time, row) => {
    const continues = row > 0 && columns.some((column) => column[row - 1] !== null);
    return continues ? [[times[row - 1], row], [time, row]] : [[time, row]];
  });
  return [rows.map(([time]) => time), ...columns.map((column) => rows.map(([, row]) => column[row]))];
}

// Over a short range ECharts spaces its labels unevenly, and on a phone may leave only one. Null leaves a longer range to it.
function evenSeconds({ min, max }, pixelsPerMs) {
  const pitch = 56;
  const roomy = Math.max(pitch, ((max - min) * pixelsPerMs) / 10);
  const step = 1000 * [1, 2, 5, 10, 15, 20, 30].find((seconds) => 1000 * seconds * pixelsPerMs >= roomy);
  if (!step) return null;
  const first = Math.ceil(min / step) * step;
  return Array.from({ length: Math.floor((max - first) / step) + 1 }, (_, i) => first + i * step);
}

// The spaces keep the longest labels apart: ECharts hides only those that overlap.
const timeLabels = { month: "{MMM} {d}", day: "{MMM} {d}", hour: "{HH}:{mm}", minute: "{HH}:{mm}", second: " {HH}:{mm}:{ss} " };

// Charts over time show their values in the legend. Tooltips are drawn as plain
// text on the canvas, never as HTML.
function tooltip(option, timed, color) {
  const value = (p) => `${p.seriesName} ${say(option.yAxis[p.seriesIndex].unit, p.value[p.seriesIndex + 1])}`;
  return {
    show: !timed || option.series[0]?.type === "custom",
    trigger: timed ? "item" : "axis",
    formatter: timed ? (bar) => bar.name : (points) => [`${points[0].value[0]} at work`, ...points.map(value)].join("\n"),
    renderMode: "richText",
    confine: true,
    backgroundColor: color("--card"),
    borderColor: color("--line"),
    textStyle: { color: color("--text"), fontSize: 12 },
  };
}

// Labels stay clear of the axes' own. Where they would overlap, the newer one is shown.
function thinned(marks, { min, max }, pixelsPerMs) {
  const halfLetter = 3;
  let taken = Infinity;
  return marks.toSorted((a, b) => b.xAxis - a.xAxis).map((mark) => {
    const at = (mark.xAxis - min) * pixelsPerMs;
    const half = halfLetter * (mark.name?.length ?? 0);
    const middle = Math.max(half, Math.min(at, (max - min) * pixelsPerMs - half));
    if (middle + half > taken) return { ...mark, label: { show: false } };
    taken = middle - half;
    return { ...mark, label: { offset: [middle - at, 0] } };
  });
}

function styleBackdrop(series, color, axis, pixelsPerMs) {
  series.data = [];
  series.markArea = { ...series.markArea, silent: true, itemStyle: { color: color("--exhausted"), opacity: 0.08 } };
  series.markLine = {
    data: thinned(series.markLine?.data ?? [], axis, pixelsPerMs).map((mark) => ({
      ...mark,
      ...(mark.deploy && { lineStyle: { color: color("--text"), type: "dashed" } }),
      ...(!mark.name && { label: { show: false } }),
    })),
    silent: true,
    symbol: "none",
    lineStyle: { color: color("--muted"), type: "dotted" },
    label: {
      position: "end",
      distance: -2,
      formatter: (mark) => mark.name,
      color: color("--text"),
      backgroundColor: color("--card"),
      padding: [0, 3],
      fontSize: 10,
    },
  };
}

function lifeline(params, api) {
  const [left, bottom] = api.coord([api.value(1), api.value(0)]);
  const [right, top] = api.coord([api.value(2), api.value(0) + 1]);
  const pitch = bottom - top;
  const height = Math.min(14, pitch > 3 ? pitch * 0.75 : pitch);
  const shape = { x: left, y: top + (pitch - height) / 2, width: Math.max(2, right - left - 1), height };
  return {
    type: "rect",
    shape: echarts.graphic.clipRectByRect(shape, params.coordSys) ?? { width: 0, height: 0 },
    style: { fill: api.visual("color"), opacity: params.seriesName === "open" ? 0.35 : 1 },
  };
}
