// The buyer's page. It sells ?productId=, or else the newest product on sale.

const LOOK_EVERY_MS = 1000;

const HEADLINES = {
  COMPLETED: "It's yours",
  SOLD_OUT: "Sold out",
  NOT_STARTED: "Not yet",
  ENDED: "Too late",
  FAILED: "The order failed",
  BUSY: "Very busy",
  INVALID: "That did not work",
  NOT_ELIGIBLE: "Not eligible",
  UNKNOWN_PRODUCT: "No such sale",
  UNAVAILABLE: "No answer just now",
  NONE: "Your place was lost",
};
const NO_ANSWER = { status: "UNAVAILABLE", message: "asking again is safe" };

const element = (id) => document.getElementById(id);
const chosen = new URLSearchParams(location.search).get("productId");
let productId = chosen;
let buying = false;

function describe(reply) {
  switch (reply.status) {
    case "QUEUING":
      return [`Number ${reply.position.toLocaleString("en")} in the queue`, `A unit is held for you. About ${Math.ceil(reply.estimatedWait)} s to go.`];
    case "COMPLETED":
      return [HEADLINES.COMPLETED, `Order ${reply.orderId}, for ${reply.productId}.`];
    default:
      return [HEADLINES[reply.status], `${reply.message ?? "you may try again"}.`];
  }
}

function show(reply) {
  element("result").dataset.status = reply.status;
  [element("headline").textContent, element("detail").textContent] = describe(reply);
}

function setBuying(value) {
  buying = value;
  element("buy").disabled = buying || !productId;
}

const ask = (url, options) => fetch(url, options).then((response) => response.json()).catch(() => NO_ANSWER);
const pause = () => new Promise((resolve) => setTimeout(resolve, LOOK_EVERY_MS));
const undecided = (reply) => reply.status === "QUEUING" || reply.status === "UNAVAILABLE";

// listen shows pushed statuses, and reports whether the last one was final.
function listen(query) {
  return new Promise((resolve) => {
    const events = new EventSource(`events?${query}`);
    const end = (final) => {
      events.close();
      resolve(final);
    };
    events.onerror = () => end(false);
    events.onmessage = ({ data }) => {
      const reply = JSON.parse(data);
      show(reply);
      if (!undecided(reply)) end(true);
    };
  });
}

async function poll(query) {
  let reply;
  do {
    await pause();
    reply = await ask(`queue-status?${query}`);
    show(reply);
  } while (undecided(reply));
}

async function buy(event) {
  event.preventDefault();
  setBuying(true);
  const buyer = { productId, userId: element("user").value };
  const reply = await ask("submit", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(buyer) });
  show(reply);
  const query = new URLSearchParams(buyer);
  if (reply.status === "QUEUING" && !(await listen(query))) await poll(query);
  setBuying(false);
}

function showStock({ products, knowsBuyer }) {
  if (!buying) productId = chosen ?? products[0]?.productId;
  const offer = products.find((p) => p.productId === productId);
  element("who").hidden = knowsBuyer;
  element("product").textContent = productId ?? "Nothing is on sale";
  const known = offer && offer.onSale !== null;
  element("stock").value = known ? offer.onSale / offer.stock : 0;
  element("left").textContent = known ? `${offer.onSale.toLocaleString("en")} of ${offer.stock.toLocaleString("en")} left` : "";
  setBuying(buying);
}

element("user").value = `guest-${Math.random().toString(36).slice(2, 8)}`;
element("form").addEventListener("submit", buy);
for (;;) {
  const shop = document.hidden ? NO_ANSWER : await ask("products");
  if (shop.products) showStock(shop);
  await pause();
}
