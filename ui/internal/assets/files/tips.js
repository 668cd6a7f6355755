// Shows a term's meaning on hover, focus or touch. Without this script, the
// browser shows the same text as a title.

export function adoptTitles(root) {
  for (const term of root.querySelectorAll(".term[title], .key[title]")) {
    term.setAttribute("aria-description", term.title);
    term.removeAttribute("title");
  }
}

const tip = Object.assign(document.createElement("div"), { className: "tip", hidden: true, ariaHidden: true });
document.body.append(tip);

function show({ target }) {
  const term = target.closest?.("[aria-description]");
  tip.hidden = !term;
  if (!term) return;
  tip.textContent = term.getAttribute("aria-description");
  const box = term.getBoundingClientRect();
  const fitsAbove = box.top > tip.offsetHeight + 12;
  tip.style.left = `${Math.max(8, Math.min(box.left, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${fitsAbove ? box.top - tip.offsetHeight - 6 : box.bottom + 6}px`;
}

document.addEventListener("pointerover", show);
document.addEventListener("focusin", show);
document.addEventListener("scroll", () => (tip.hidden = true), true);
document.addEventListener("keydown", ({ key }) => key === "Escape" && (tip.hidden = true));
