// One buyer's purchase of one product, followed to its end. The sale knows what the buyer
// holds. The browser remembers only that they asked, which tells "nothing" from "lost".

import * as api from "./api.js";
import { recall, remember } from "./memory.js";

// After this long, a request that has not got through needs another press: nobody buys by surprise.
const RESEND_FOR_MS = 90_000;

// The stages that can still change, and how soon the page asks again in each.
const ASK_AGAIN_MS = { checking: 1000, sending: 1000, unconfirmed: 1000, busy: 1000, queued: 1000, held: 2000, lost: 3000 };

// The product's phase that each of these refusals tells of.
const PHASE_OF = { SOLD_OUT: "sold_out", NOT_STARTED: "upcoming", ENDED: "ended" };

export class Purchase {
  // stage is one of ASK_AGAIN_MS, or ordered, failed, unsent, refused or none. reply is what brought it about.
  stage = "checking";
  reply = {};
  // silent is set while the sale does not answer.
  silent = false;

  #buyer;
  #changed;
  #following = new AbortController();
  #submitting = false;

  // changed is called after every answer, with the product's phase if that told of it.
  constructor(buyer, changed) {
    this.#buyer = buyer;
    this.#changed = changed;
  }

  // attempt is {pressed: time} until the sale confirms that it holds a unit, and then {held: true}.
  get #attempt() {
    return recall(this.#attemptName);
  }

  set #attempt(value) {
    if (JSON.stringify(value) !== JSON.stringify(this.#attempt)) remember(this.#attemptName, value);
  }

  get #attemptName() {
    return `attempt:${JSON.stringify(this.#buyer)}`;
  }

  get #mayResend() {
    return Date.now() - this.#attempt?.pressed < RESEND_FOR_MS;
  }

  // underWay is true while the buyer has asked, and has not heard how it ends.
  get underWay() {
    return this.stage === "checking" ? this.#attempt !== null : this.stage in ASK_AGAIN_MS && this.stage !== "lost";
  }

  buy() {
    this.#attempt = { pressed: Date.now() };
    this.stage = "sending";
    this.#changed();
    this.#follow(true);
  }

  refresh() {
    if (!this.#submitting) this.#follow(false);
  }

  stop() {
    this.#following.abort();
  }

  async #follow(send) {
    this.stop();
    const { signal } = (this.#following = new AbortController());
    while (!signal.aborted) {
      this.#submitting = send;
      const reply = await (send ? api.submit : api.status)(this.#buyer);
      if (signal.aborted) return;
      this.#submitting = false;
      send = this.#hear(reply, send);
      // A browser has only six connections to a server, so hidden tabs poll.
      if (reply.status === "QUEUING" && !document.hidden) await api.listen(this.#buyer, signal, (pushed) => this.#hear(pushed, false));
      if (!(this.stage in ASK_AGAIN_MS)) return;
      await api.pause(Math.max(ASK_AGAIN_MS[this.stage], reply.retryAfter));
    }
  }

  // hear takes an answer in, and reports whether the request must be sent again.
  #hear(reply, submitted) {
    const stage = this.#stageAfter(reply, submitted);
    this.silent = !stage;
    if (stage) this.stage = stage;
    else if (this.stage === "sending") this.stage = "unconfirmed";
    else if (this.#attempt && !(this.stage in ASK_AGAIN_MS)) this.stage = "checking"; // another tab has asked
    if (stage && reply.status !== "NONE") this.reply = reply;

    if (stage === "queued" || stage === "held") this.#attempt = { held: true };
    else if (!(this.stage in ASK_AGAIN_MS)) this.#attempt = null;
    this.#changed(PHASE_OF[reply.status]);
    return stage === "sending" || stage === "busy";
  }

  // stageAfter is undefined for an answer that tells nothing.
  #stageAfter(reply, submitted) {
    switch (reply.status) {
      case "COMPLETED":
        return "ordered";
      case "QUEUING":
        return "queued";
      case "FAILED":
        if (reply.held) return "held";
        // A status may still tell of the failure before this request.
        return !submitted && this.#mayResend ? "sending" : "failed";
      case "NONE":
        return this.#stageWithNothing();
      case "BUSY":
        return this.#mayResend ? "busy" : "unsent";
      case "NOT_ELIGIBLE":
      case "INVALID":
      case "UNKNOWN_PRODUCT":
        return "refused";
      default:
        return reply.status in PHASE_OF ? "none" : undefined;
    }
  }

  #stageWithNothing() {
    if (this.#mayResend) return "sending";
    if (this.#attempt) return this.#attempt.held ? "lost" : "unsent";
    return ["failed", "unsent", "refused"].includes(this.stage) ? this.stage : "none";
  }
}
