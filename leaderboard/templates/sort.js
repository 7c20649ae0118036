// Sorts a table by the column whose heading was pressed. Cells without a figure go last.
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const body = heading.closest("table").tBodies[0];
    const descending = heading.getAttribute("aria-sort") !== "descending";
    for (const other of heading.parentElement.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const key = (row) => row.cells[heading.cellIndex].dataset.key;
    const order = (a, b) => (Number.isNaN(a - b) ? a.localeCompare(b) : a - b);
    const rows = [...body.rows];
    const known = rows.filter(key).sort((a, b) => order(key(a), key(b)) * (descending ? -1 : 1));
    body.append(...known, ...rows.filter((row) => !key(row)));
  });
}
