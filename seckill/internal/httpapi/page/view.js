// Draws the page. All that the buyer reads is worded here.

export const element = (id) => document.getElementById(id);

// say shows an element with a text, or hides it. It leaves the same text alone, or a screen reader would repeat it.
function say(id, text) {
  element(id).hidden = !text;
  if (element(id).textContent !== (text || "")) element(id).textContent = text || "";
}

const number = (n) => n.toLocaleString("en");
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

function localTime(time) {
  const style = { weekday: "short", day: "numeric", month: "short", hour: "numeric", minute: "2-digit", timeZoneName: "short" };
  return new Date(time).toLocaleString(undefined, style);
}

function wait(seconds) {
  if (!seconds) return "";
  return seconds <= 90 ? ` About ${Math.ceil(seconds)} s to go.` : ` About ${number(Math.round(seconds / 60))} min to go.`;
}

// Each phase's label, and what its button says when there is nothing to buy.
const PHASES = {
  upcoming: { label: "Upcoming", button: "Not on sale yet" },
  on_sale: { label: "On sale" },
  sold_out: { label: "Sold out", button: "Sold out", notice: ["Sold out", "Every unit is taken. If one comes back, it will show here."] },
  ended: { label: "Ended", button: "The sale has ended", notice: ["Too late", "This sale has ended."] },
};

// Each stage's tone, how many of the three steps are done, and its words. again invites another try, if that can work.
const STAGES = {
  checking: () => ["working", 0, "Checking your request", "Asking the shop what became of it."],
  sending: () => ["working", 0, "Sending your request", "This takes a moment."],
  unconfirmed: () => ["working", 0, "Checking your request", "No answer came. This page is finding out whether it arrived."],
  busy: () => ["working", 0, "The shop is very busy", "No unit is held for you yet. This page keeps asking."],
  queued: (reply) => ["working", 2, `Number ${number(reply.position)} in the queue`, `A unit is held for you.${wait(reply.estimatedWait)}`],
  held: () => ["warning", 2, "Your order is delayed", "The shop could not record it yet. Your unit is still held, and this page will show what happens to it."],
  ordered: (reply) => ["good", 3, "It's yours", `Order ${reply.orderId}, for ${reply.productId}.`],
  failed: (_, again) => ["bad", null, "Your order did not go through", `Nothing was ordered, and no unit is held for you.${again}`],
  lost: (_, again) => ["bad", null, "Your place was lost", `The shop has no order for you, and holds no unit.${again}`],
  unsent: (_, again) => ["bad", null, "Your request did not get through", `Nothing was ordered.${again}`],
  refused: (reply) => ["bad", null, reply.status === "NOT_ELIGIBLE" ? "Not eligible" : "That did not work", sentence(reply.message ?? "the shop refused the request")],
};

function drawCountdown(ms) {
  const seconds = Math.max(0, Math.ceil(ms / 1000));
  const parts = { days: seconds / 86400, hours: (seconds / 3600) % 24, minutes: (seconds / 60) % 60, seconds: seconds % 60 };
  for (const [id, value] of Object.entries(parts)) say(id, String(Math.floor(value)).padStart(2, "0"));
  element("days").parentElement.hidden = parts.days < 1;
}

function when({ startsAt, endsAt }, phase) {
  if (phase === "upcoming") return startsAt && `Starts ${localTime(startsAt)}`;
  return endsAt && `${phase === "ended" ? "Ended" : "Ends"} ${localTime(endsAt)}`;
}

function left({ stock, onSale }, phase) {
  if (phase === "upcoming") return `${number(stock)} to be sold`;
  return phase !== "ended" && onSale !== null && `${number(onSale)} of ${number(stock)} left`;
}

function withoutOffer(productId, existed) {
  if (existed) return [productId, "This sale is over."];
  return productId ? ["No such sale", `The shop has no product “${productId}”.`] : ["Nothing is on sale", "The next sale will show here."];
}

function drawOffer({ offer, phase, now, productId, looked, existed }) {
  element("offer").dataset.phase = phase ?? "";
  say("phase", PHASES[phase]?.label);
  element("countdown").hidden = phase !== "upcoming";
  element("stock").hidden = !(phase === "on_sale" || phase === "sold_out") || offer.onSale === null;
  say("left", offer && left(offer, phase));
  if (!looked) return;
  const [title, note] = offer ? [productId, when(offer, phase)] : withoutOffer(productId, existed);
  say("product", title);
  say("when", note);
  if (!offer) return;
  element("stock").value = offer.onSale / offer.stock || 0;
  if (phase === "upcoming") drawCountdown(Date.parse(offer.startsAt) - now || 0);
}

function resultOf({ purchase, phase }) {
  const stage = purchase?.stage ?? "none";
  if (stage === "checking" && !purchase.underWay) return [];
  if (stage !== "none") return STAGES[stage](purchase.reply, phase === "on_sale" ? " You may try again." : "");
  return PHASES[phase]?.notice ? ["quiet", null, ...PHASES[phase].notice] : [];
}

function drawResult(state) {
  const [tone, done, headline, detail] = resultOf(state);
  element("result").hidden = !tone;
  Object.assign(element("result").dataset, { tone, stage: state.purchase?.stage });
  say("headline", headline);
  say("detail", detail);
  element("steps").hidden = done === null;
  [...element("steps").children].forEach((step, i) => (step.className = i < done ? "done" : i === done ? "next" : ""));
  document.title = [headline, state.offer?.productId, "Flash sale"].filter(Boolean).join(" · ");
}

function drawForm({ purchase, phase, knowsBuyer }) {
  element("form").hidden = !phase;
  element("who").hidden = element("user").disabled = knowsBuyer;
  element("user").readOnly = Boolean(purchase?.underWay);
  let obstacle = PHASES[phase]?.button;
  if (purchase?.stage === "ordered") obstacle = "Ordered";
  else if (purchase?.underWay) obstacle = "Please wait…";
  element("buy").disabled = Boolean(obstacle) || !purchase;
  say("buy", obstacle ?? (["failed", "lost", "unsent"].includes(purchase?.stage) ? "Try again" : "Buy one"));
}

export function draw(state) {
  drawOffer(state);
  drawResult(state);
  drawForm(state);
  element("offline").hidden = !(state.silent || state.purchase?.silent);
  const hasOther = state.featured && state.featured !== state.productId && !state.purchase?.underWay;
  say("other", hasOther && `Another sale: ${state.featured}`);
  if (hasOther) element("other").href = `?${new URLSearchParams({ productId: state.featured })}`;
}
