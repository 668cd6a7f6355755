// The sale's routes. Nothing here throws: a request that gets no answer reads UNAVAILABLE.

const ASK_WITHIN_MS = 8000;
const SUBMIT_WITHIN_MS = 15000;
// A stream repeats itself every 15 s, so a longer silence is a dead connection.
const STREAM_SILENCE_MS = 20000;

async function ask(url, within, options) {
  try {
    const response = await fetch(url, { ...options, signal: AbortSignal.timeout(within) });
    return { status: "UNAVAILABLE", ...(await response.json()), retryAfter: 1000 * response.headers.get("Retry-After") || 0 };
  } catch {
    return { status: "UNAVAILABLE", retryAfter: 0 };
  }
}

export const product = (productId) => ask(`product?${new URLSearchParams({ productId })}`, ASK_WITHIN_MS);

export const status = (buyer) => ask(`queue-status?${new URLSearchParams(buyer)}`, ASK_WITHIN_MS);

export const submit = (buyer) =>
  ask("submit", SUBMIT_WITHIN_MS, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(buyer) });

// listen passes on pushed statuses, until the buyer leaves the queue, the stream fails or the signal aborts.
export function listen(buyer, signal, heard) {
  return new Promise((resolve) => {
    const events = new EventSource(`events?${new URLSearchParams(buyer)}`);
    let silence = setTimeout(end, STREAM_SILENCE_MS);
    function end() {
      events.close();
      clearTimeout(silence);
      signal.removeEventListener("abort", end);
      resolve();
    }
    signal.addEventListener("abort", end);
    events.onerror = end;
    events.onmessage = ({ data }) => {
      clearTimeout(silence);
      silence = setTimeout(end, STREAM_SILENCE_MS);
      const reply = JSON.parse(data);
      heard(reply);
      if (reply.status !== "QUEUING") end();
    };
  });
}

// pause lasts up to half as long again, so that a crowd does not come back as one.
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms * (1 + Math.random() / 2)));
