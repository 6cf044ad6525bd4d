// Figures are drawn from the top, one at a time, so that the page answers while the rest follow.
(async () => {
  for (const figure of document.querySelectorAll("figure")) {
    await vegaEmbed(figure, JSON.parse(figure.textContent), { renderer: "svg", actions: false, mode: "vega-lite" });
    await new Promise((next) => setTimeout(next));
  }
  document.body.dataset.drawn = "yes";
})();

const collator = new Intl.Collator(undefined, { numeric: true });
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const keyed = [...body.rows].map((row) => {
      const cell = row.cells[heading.cellIndex];
      const text = cell.textContent.trim();
      return { row, text, empty: text === "-" || text === "", value: Number(cell.dataset.value ?? text) };
    });
    keyed.sort((a, b) => a.empty - b.empty || sign * (a.value - b.value || collator.compare(a.text, b.text)));
    body.replaceChildren();
    for (const { row } of keyed) body.append(row);
  });
}
