// Figures and times, written as the server writes them.

const below10 = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact" });

function number(n) {
  return (n < 10 ? below10 : whole).format(n);
}

function seconds(s) {
  if (s === 0) return "0 ms";
  if (s < 0.0001) return "<0.1 ms";
  if (s < 1) return `${number(s * 1000)} ms`;
  return s <= 120 ? `${number(s)} s` : `${number(s / 60)} min`;
}

// Closes hang below the axis, so the sign says nothing.
export function say(unit, value, write = number) {
  value = Math.abs(value);
  if (unit === "seconds") return seconds(value);
  return unit === "rate" ? `${write(value)}/s` : write(value);
}

export function sayBriefly(unit, value) {
  return say(unit, value, compact.format);
}

// A length of time, as minutes and seconds.
export function sayElapsed(ms) {
  const s = Math.round(ms / 1000);
  return `${Math.floor(s / 60)}:${String(s % 60).padStart(2, "0")}`;
}

const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23", timeZoneName: "short" };
const today = new Intl.DateTimeFormat("en", clock);
const otherDay = new Intl.DateTimeFormat("en", { ...clock, month: "short", day: "numeric" });

export function sayTime(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? today : otherDay).format(date);
}
