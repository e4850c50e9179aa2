const AT_FIRST = Number(document.currentScript.dataset.atFirst);
const box = document.getElementById("filter");
const inOrder = new Intl.Collator("en", { numeric: true }).compare;
const wordsOf = (element) => `${element.dataset.words ?? ""} ${element.textContent}`.toLowerCase();

// An entry is a pull request or a package. A package matches where one of its places does.
function entryOf(body) {
  const name = wordsOf(body.querySelector("th"));
  const places = [...body.querySelectorAll("li")].map((item) => ({ item, text: `${name} ${wordsOf(item)}` }));
  return { body, places, text: places.length ? "" : wordsOf(body) };
}

function matches(entry, words) {
  const hasAll = (text) => words.every((word) => text.includes(word));
  if (!entry.places.length) return hasAll(entry.text);
  const chips = new Set();
  for (const { item, text } of entry.places) {
    item.hidden = !hasAll(text);
    if (!item.hidden) chips.add(item.dataset.chip);
  }
  for (const chip of entry.body.querySelectorAll(".chip")) chip.hidden = !chips.has(chip.dataset.chip);
  return chips.size > 0;
}

function setUp(section) {
  const table = section.querySelector("table");
  const more = section.querySelector(".more button");
  const entries = [...table.tBodies].map(entryOf);
  let most = AT_FIRST;

  function show() {
    const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
    let found = 0;
    for (const entry of entries) {
      const isMatch = matches(entry, words);
      if (isMatch) found += 1;
      entry.body.hidden = !isMatch || found > most;
    }
    const shown = Math.min(found, most);
    more.hidden = shown === found;
    more.previousElementSibling.textContent = shown < entries.length ? `${shown} of ${entries.length} shown.` : "";
  }

  function sortBy(head) {
    const [column, before] = [head.cellIndex, head.getAttribute("aria-sort")];
    const reversed = before === "ascending" ? "descending" : "ascending";
    const direction = before ? reversed : head.firstChild.dataset.first;
    for (const other of head.parentNode.cells) other.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", direction);
    for (const entry of entries) {
      const cell = entry.body.rows[0].cells[column];
      entry.key = cell.dataset.sort ?? cell.textContent.trim().replace(/^v(?=\d)/, "");
    }
    const sign = direction === "ascending" ? 1 : -1;
    entries.sort((a, b) => !a.key - !b.key || sign * inOrder(a.key, b.key)); // Empty cells stay last.
    table.append(...entries.map((entry) => entry.body));
    show();
  }

  table.addEventListener("click", ({ target }) => {
    if (target.matches("thead button")) sortBy(target.parentNode);
    if (target.matches(".open")) {
      const places = target.closest("tbody").querySelector(".places");
      places.hidden = !places.hidden;
      target.setAttribute("aria-expanded", !places.hidden);
    }
  });
  more.addEventListener("click", () => {
    most = Infinity;
    show();
  });
  return show;
}

const shows = [...document.querySelectorAll("section")].filter((each) => each.querySelector("table")).map(setUp);

// The filter is kept in the address, so that a link can carry it.
function followTheAddress() {
  box.value = new URLSearchParams(`q=${location.hash.slice(1).replaceAll("+", "%2B")}`).get("q");
  shows.forEach((show) => show());
}

box.addEventListener("input", () => {
  history.replaceState(null, "", `#${encodeURIComponent(box.value)}`);
  shows.forEach((show) => show());
});
addEventListener("hashchange", followTheAddress);
followTheAddress();
