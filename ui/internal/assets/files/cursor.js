// One cursor for all the charts over time: their legends show the values under
// it. Dragging it asks for that range.
import { plots } from "./charts.js";
import { say, sayElapsed, sayTime } from "./words.js";

const shortestDrag = 0.008; // of the width; less is a click
const keyStep = 0.01;

// Both are shares of the time axis, so the cursor stays under a resting pointer as time moves on.
let cursor = null;
let dragStart = null;

export function drawCursor() {
  for (const plot of plots.values()) {
    if (!plot.figure.matches(".timed")) continue;
    const { left, width } = frame(plot);
    const from = Math.min(cursor, dragStart ?? cursor);
    const line = plot.figure.querySelector(".cursor");
    line.hidden = cursor === null;
    line.style.left = `${left + from * width}px`;
    line.style.width = `${Math.abs(cursor - (dragStart ?? cursor)) * width}px`;

    const time = cursor === null ? null : timeAt(plot, cursor);
    const sayMoment = plot.figure.matches(".elapsed") ? sayElapsed : sayTime;
    for (const moment of plot.figure.querySelectorAll(".moment")) moment.textContent = time === null ? moment.dataset.rest : sayMoment(time);
    for (const value of plot.figure.querySelectorAll("[data-peak]")) {
      value.textContent = time === null ? value.dataset.peak : valueAt(plot, value.closest(".key").dataset.key, time);
    }
  }
}

function frame({ canvas, option: { grid } }) {
  return { left: grid.left, width: canvas.clientWidth - grid.left - grid.right };
}

function timeAt({ option }, share) {
  const { min, max } = option.xAxis[0];
  return Math.round(min + share * (max - min));
}

function valueAt({ option }, name, time) {
  const series = option.series.find((s) => s.name === name);
  const table = option.dataset[series.datasetIndex ?? 0].source;
  const row = table[0].findIndex((end) => end >= time);
  // Row 0 is where the data starts, and the row after a gap is where it starts again.
  const known = row > 0 && table.slice(1).some((column) => column[row - 1] !== null);
  const value = known ? table[series.encode.y][row] : null;
  return value === null ? "–" : say(option.yAxis[series.yAxisIndex ?? 0].unit, value);
}

function plotOf({ target }) {
  return plots.get(target.closest?.(".timed .plot")?.querySelector(".canvas"));
}

function move(share) {
  cursor = share === null ? null : Math.min(1, Math.max(0, share));
  drawCursor();
}

function follow(event) {
  const plot = plotOf(event);
  if (!plot) {
    dragStart = null;
    if (cursor !== null) move(null);
    return;
  }
  const { left, width } = frame(plot);
  move((event.clientX - plot.canvas.getBoundingClientRect().left - left) / width);
}

document.addEventListener("pointermove", follow);
document.addEventListener("pointerdown", (event) => {
  follow(event);
  if (event.button === 0) dragStart = cursor;
});
document.addEventListener("pointercancel", () => (dragStart = null));
document.addEventListener("pointerup", (event) => {
  const plot = plotOf(event);
  if (plot && dragStart !== null && Math.abs(cursor - dragStart) > shortestDrag) {
    const [from, to] = [dragStart, cursor].sort((a, b) => a - b).map((share) => timeAt(plot, share));
    // History tells whole seconds apart.
    document.dispatchEvent(new CustomEvent("zoom", { detail: { from: 1000 * Math.floor(from / 1000), to: 1000 * Math.ceil(to / 1000) } }));
  }
  dragStart = null;
  drawCursor();
});
document.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -keyStep, ArrowRight: keyStep }[event.key];
  if (step && plotOf(event)) move((cursor ?? 1) + step);
  if (event.key === "Escape") move(null);
});
