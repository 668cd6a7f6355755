// The buyer's page. It keeps to one product and one buyer, and redraws when either has news.

import * as api from "./api.js";
import { recall, remember, whenAnotherTabRemembers } from "./memory.js";
import { Purchase } from "./purchase.js";
import { draw, element } from "./view.js";

// How often the product is looked at. Only its stock changes quickly.
const LOOK_EVERY_MS = { on_sale: 1000, ended: 10_000 };
const LOOK_OTHERWISE_MS = 2000;
const REDRAW_EVERY_MS = 250;
const TYPING_PAUSE_MS = 300;

const state = {
  productId: new URLSearchParams(location.search).get("productId") ?? "",
  offer: null,
  featured: "",
  knowsBuyer: false,
  looked: false,
  existed: false,
  silent: false,
  purchase: null,
};
// clockOffset turns the buyer's clock, which may be wrong, into the sale's.
let clockOffset = 0;
let userId;

// phaseAt moves on at the very start and end, without waiting for the next look.
function phaseAt(now) {
  const { phase, startsAt, endsAt } = state.offer ?? {};
  if (now >= Date.parse(endsAt)) return "ended";
  return phase === "upcoming" && now >= Date.parse(startsAt) ? "on_sale" : phase;
}

function redraw() {
  const now = Date.now() + clockOffset;
  draw({ ...state, now, phase: phaseAt(now) });
}

function purchaseChanged(phase) {
  if (phase && state.offer) state.offer = { ...state.offer, phase, onSale: phase === "sold_out" ? 0 : state.offer.onSale };
  if (state.purchase.underWay) remember("product", state.productId);
  redraw();
}

const tidy = (name) => name.normalize().trim().replace(/\s+/g, " ");

// followBuyer drops all that was shown of another buyer, and asks after this one.
function followBuyer(delay = 0) {
  const id = state.knowsBuyer ? "" : tidy(element("user").value);
  if (state.purchase && id === userId) return;
  userId = id;
  state.purchase?.stop();
  state.purchase = null;
  if (state.offer && (id || state.knowsBuyer)) {
    const purchase = (state.purchase = new Purchase({ productId: state.productId, userId }, purchaseChanged));
    setTimeout(() => purchase === state.purchase && purchase.refresh(), delay);
  }
  redraw();
}

// choose keeps the page to a product, through reloads too.
function choose(productId) {
  state.productId = productId;
  const url = new URL(location);
  url.searchParams.set("productId", productId);
  history.replaceState(history.state, "", url);
}

async function look() {
  const answer = await api.product(state.productId);
  state.silent = !answer.now && answer.status !== "INVALID";
  if (state.silent) return;
  if (answer.now) clockOffset = Date.parse(answer.now) - Date.now();
  Object.assign(state, { offer: answer.product, featured: answer.featured, knowsBuyer: answer.knowsBuyer, looked: true });
  state.existed ||= Boolean(state.offer);
  if (state.offer && !state.productId) choose(state.offer.productId);
  followBuyer();
}

// resume takes a new tab back to the product that the buyer last asked for: if they are still
// waiting for it, or if nothing else is on offer.
async function resume() {
  const productId = recall("product");
  if (state.productId || !productId) return;
  const { product, featured, knowsBuyer } = await api.product(productId);
  const last = new Purchase({ productId, userId: knowsBuyer ? "" : recall("buyer") });
  if (product && (last.underWay || !featured)) choose(productId);
}

function nameBuyer() {
  if (!recall("buyer")) remember("buyer", `guest-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`);
  if (tidy(element("user").value) !== recall("buyer")) element("user").value = recall("buyer");
}

element("user").addEventListener("input", () => followBuyer(TYPING_PAUSE_MS));
element("user").addEventListener("change", () => userId && remember("buyer", userId));
element("form").addEventListener("submit", (event) => {
  event.preventDefault();
  followBuyer();
  if (!state.purchase || state.purchase.underWay) return;
  if (userId) remember("buyer", userId);
  state.purchase.buy();
});
whenAnotherTabRemembers(() => {
  if (!state.purchase?.underWay) nameBuyer();
  followBuyer();
  state.purchase?.refresh();
});
document.addEventListener("visibilitychange", () => state.purchase?.refresh());
setInterval(() => document.hidden || redraw(), REDRAW_EVERY_MS);

nameBuyer();
await resume();
for (;;) {
  await look();
  redraw();
  await api.pause(LOOK_EVERY_MS[phaseAt(Date.now() + clockOffset)] ?? LOOK_OTHERWISE_MS);
  if (document.hidden) await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
}
