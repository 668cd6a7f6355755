// Follows one page's renderings, and says when they stop coming.

const silenceLimit = 6000; // the server speaks at least every two seconds
const retryDelay = 1000;
const hiddenDelay = 4000;

export class Stream {
  #source;
  #timer;

  constructor({ onPage, onLost }) {
    Object.assign(this, { onPage, onLost });
  }

  // With once set, it ends after the first rendering.
  open(url, once = false) {
    this.close();
    const reopen = (delay) => {
      this.close();
      this.#timer = setTimeout(() => this.open(url, once), delay);
    };
    const lose = () => {
      this.onLost();
      reopen(retryDelay);
    };
    const watch = () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(lose, silenceLimit);
    };
    this.#source = new EventSource(url);
    this.#source.onerror = lose;
    this.#source.addEventListener("alive", watch);
    this.#source.onmessage = ({ data }) => {
      if (once) this.close();
      // A browser has six connections for a host, so a hidden tab gives its own back between looks.
      else if (document.hidden) reopen(hiddenDelay);
      else watch();
      this.onPage(data);
    };
    watch();
  }

  close() {
    clearTimeout(this.#timer);
    this.#source?.close();
  }
}
