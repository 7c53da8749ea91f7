// The controls are made here, so that none is left dead where scripts are stripped.
for (const report of [document.currentScript?.parentNode, ...document.querySelectorAll(".jm-report")]) {
  const head = report?.querySelector(":scope > .jm-head");
  if (!head || head.isWired || !report.querySelector(".jm-tree")) continue;
  head.isWired = true;
  const add = (tag, settings) => head.appendChild(Object.assign(document.createElement(tag), settings));
  const rows = [...report.querySelectorAll("details")];
  const status = add("small", { role: "status" });
  const label = "Search paths, values, extractors";
  const box = add("input", { type: "search", placeholder: label, ariaLabel: label });
  const show = (open) => rows.forEach((row, place) => (row.open = !place || (open && !!row.querySelector("ul"))));
  add("button", { type: "button", textContent: "Expand", onclick: () => show(true) });
  add("button", { type: "button", textContent: "Collapse", onclick: () => show(false) });

  const parent = (row) => row.parentNode.closest(".jm-report details");
  let texts, wasOpen;
  box.oninput = () => {
    texts ??= rows.map((row) => `${row.children[0].textContent} ${row.children[1].textContent}`.toLowerCase());
    wasOpen ??= rows.map((row) => row.open);
    const query = box.value.trim().toLowerCase();
    const hits = new Set(rows.filter((_, place) => query && texts[place].includes(query)));
    const above = new Set();
    for (let row of hits) {
      while ((row = parent(row)) && !above.has(row)) above.add(row);
    }
    rows.forEach((row, place) => {
      const isKept = hits.has(row) || above.has(row);
      // Hiding the outermost rows is enough, and leaves a hit's own children within reach.
      const isHidden = !!query && !isKept && (!place || above.has(parent(row)));
      row.parentNode.toggleAttribute("hidden", isHidden);
      row.parentNode.classList.toggle("jm-hit", hits.has(row));
      if (!query) row.open = wasOpen[place];
      else if (isKept) row.open = above.has(row) || hits.size <= 3;
    });
    status.textContent = query ? `${hits.size.toLocaleString("en")} found` : "";
    if (!query) wasOpen = null;
  };
}
