const search = document.getElementById("search");
const words = (element) => `${element.textContent} ${element.title}`.toLowerCase();
let groups;

function filter() {
  groups ??= [...document.querySelectorAll(".group")].map((group) => ({
    group,
    racks: [...group.querySelectorAll(".rack")].map((rack) => ({
      rack,
      heading: [group.querySelector("h2"), rack.querySelector("h3")].map(words).join(" "),
      trays: [...rack.querySelectorAll("li")].map((tray) => [tray, words(tray)]),
    })),
  }));
  const wanted = search.value.trim().toLowerCase();
  let found = 0;
  for (const { group, racks } of groups) {
    for (const { rack, heading, trays } of racks) {
      const before = found;
      for (const [tray, text] of trays) {
        found += tray.classList.toggle("found", wanted !== "" && (text.includes(wanted) || heading.includes(wanted)));
      }
      rack.hidden = wanted !== "" && found === before;
    }
    group.hidden = racks.every(({ rack }) => rack.hidden);
  }
  document.getElementById("count").textContent = wanted ? `${found} found` : "";
}

search.addEventListener("input", filter);
// A finding's link must reach a tray that the search has hidden.
document.querySelector("aside").addEventListener("click", (event) => {
  if (event.target.closest("a") && search.value) {
    search.value = "";
    filter();
  }
});
