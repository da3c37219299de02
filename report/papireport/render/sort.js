// Sorts a list by the column whose heading is clicked. Numbers start with the largest.
for (const heading of document.querySelectorAll(".list thead th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const isNumber = heading.classList.contains("number");
    const before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : isNumber;
    const words = new Intl.Collator(undefined, {numeric: true});
    const cell = row => row.cells[heading.cellIndex];
    const compare = isNumber ? (a, b) => (cell(a).dataset.value ?? -1) - (cell(b).dataset.value ?? -1)
                             : (a, b) => words.compare(cell(a).textContent, cell(b).textContent);
    for (const each of heading.parentNode.cells) each.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    for (const row of [...body.rows].sort((a, b) => descending ? compare(b, a) : compare(a, b))) body.append(row);
  });
}
