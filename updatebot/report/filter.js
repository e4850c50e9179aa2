const box = document.getElementById("filter");
function filter() {
  const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const row of document.querySelectorAll("[data-row]")) {
    const text = (row.dataset.row + " " + row.textContent).toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}
box.addEventListener("input", filter);
box.value = decodeURIComponent(location.hash.slice(1));
filter();
