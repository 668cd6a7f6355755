// Gives each cell of a wide table its column's name, so that a phone can show a row as a short list.

export function labelCells(root) {
  for (const table of root.querySelectorAll(".scrolls table:has(thead)")) {
    const names = [...table.tHead.rows[0].cells].flatMap((cell) => Array(cell.colSpan).fill(cell.textContent.trim()));
    table.classList.add("labelled");
    for (const row of table.querySelectorAll("tbody tr")) {
      for (const cell of row.querySelectorAll("td")) cell.dataset.label = names[cell.cellIndex] ?? "";
    }
  }
}
