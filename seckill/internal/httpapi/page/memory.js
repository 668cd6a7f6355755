// What the browser remembers, for all its tabs: who the buyer is, and what they are waiting for.
// Where storage is blocked or full, the tab's history entry keeps it through a reload.

const PREFIX = "seckill:";

export function recall(name) {
  if (history.state && name in history.state) return history.state[name];
  try {
    return JSON.parse(localStorage.getItem(PREFIX + name));
  } catch {
    return null;
  }
}

// remember forgets a name that is given null.
export function remember(name, value) {
  const { [name]: _, ...others } = history.state ?? {};
  try {
    if (value === null) localStorage.removeItem(PREFIX + name);
    else localStorage.setItem(PREFIX + name, JSON.stringify(value));
    if (history.state) history.replaceState(others, "");
  } catch {
    history.replaceState({ ...others, [name]: value }, "");
  }
}

export function whenAnotherTabRemembers(react) {
  addEventListener("storage", ({ key }) => key?.startsWith(PREFIX) && react());
}
