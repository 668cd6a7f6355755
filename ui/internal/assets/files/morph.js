// Makes the page equal to a newly rendered one by changing as little as it can,
// so that scroll, focus, selection and what the reader typed all stay.

export function morph(node, wanted) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== wanted.nodeValue && !isSelected(node)) node.nodeValue = wanted.nodeValue;
    return;
  }
  if (node.hasAttribute("data-keep") || node.isEqualNode(wanted)) return;
  if (node === document.activeElement && node.matches("input, select")) return;
  morphAttributes(node, wanted);
  morphChildren(node, wanted);
}

function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

function morphAttributes(element, wanted) {
  const readers = (name) => name === "open" && element.tagName === "DETAILS";
  for (const name of element.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && !readers(name)) element.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (element.getAttribute(name) !== value && !readers(name)) element.setAttribute(name, value);
  }
}

// Children pair up by their id or data-key, and otherwise by kind, in order.
function keyOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("id") ?? node.getAttribute("data-key") ?? node.classList[0] ?? ""}`;
}

function morphChildren(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, keyOf);
  const pairs = [...wanted.childNodes].map((child) => [spare.get(keyOf(child))?.shift(), child]);
  for (const nodes of spare.values()) nodes.forEach((node) => node.remove());

  let next = parent.firstChild;
  for (const [node, child] of pairs) {
    if (node) morph(node, child);
    // Moving a node takes its focus away, so the others move around it.
    if (node && (node === next || node.contains(document.activeElement))) next = node.nextSibling;
    else parent.insertBefore(node ?? child, next);
  }
}
