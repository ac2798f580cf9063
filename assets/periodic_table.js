export default function ({ data, parentElement, setTriggerValue }) {
  const table = document.createElement("div");
  table.className = "table";
  table.setAttribute("role", "group");
  table.setAttribute("aria-label", "Periodic table");
  for (const { symbol, count, colour, row, column } of data.cells) {
    const cell = table.appendChild(document.createElement("button"));
    cell.style.gridArea = `${row} / ${column}`;
    cell.style.setProperty("--metal", colour);
    cell.disabled = count === null;
    cell.setAttribute("aria-label", symbol);
    cell.setAttribute("aria-pressed", symbol === data.picked);
    cell.appendChild(document.createElement("b")).textContent = symbol;
    if (count !== null) {
      cell.appendChild(document.createElement("small")).textContent = count.toLocaleString("en");
      cell.title = symbol === data.picked ? "Show all metals again" : `Show only ${symbol}`;
      cell.onclick = () => setTriggerValue("clicked", symbol);
    }
  }
  parentElement.querySelector(".table")?.remove();
  parentElement.appendChild(table);
}
