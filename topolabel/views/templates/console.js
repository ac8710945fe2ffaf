// Searches and sorts the map, keeps both in the address, and renews a served page each minute.
const MOST_HOSTS = 100000, MOST_LINKS = 40, MOST_NAMED_SQUARES = 300, REFRESH_MS = 60000;
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const search = byId("search");
const shortName = (host) => host.split(".")[0];
let racks;

// The names in a Slurm host list such as r[1-2]-c[01,03], or in a list with spaces or commas.
function expand(list) {
  return (list.match(/(?:[^\s,[]|\[[^\]]*\])+/g) ?? []).flatMap((item) => {
    let names = [""];
    for (const [, ranges, text] of item.matchAll(/\[([^\]]*)\]|([^[]+)/g)) {
      const endings = text ? [text] : ranges.split(",").flatMap(numbersOf);
      if (names.length * endings.length > MOST_HOSTS) return [];
      names = names.flatMap((name) => endings.map((ending) => name + ending));
    }
    return names;
  });
}

function numbersOf(range) {
  const [first, last = first] = range.trim().split("-");
  const length = Math.min(last - first + 1, MOST_HOSTS + 1) || 0;
  return Array.from({ length }, (_, step) => String(Number(first) + step).padStart(first.length, "0"));
}

function queryOf(typed) {
  const text = typed.trim().toLowerCase();
  const listed = new Set(expand(text).map(shortName));
  const words = text.split(/\s+/);
  return {
    isEmpty: text === "",
    fitsName: (name) => name.toLowerCase().includes(text) || listed.has(shortName(name.toLowerCase())),
    fitsText: (other) => words.every((word) => other.includes(word)),
  };
}

function readRacks() {
  return all("#map .rack").map((tile) => ({
    tile,
    home: tile.parentElement,
    name: tile.dataset.name,
    urgency: Number(tile.dataset.urgency),
    hosts: tile.dataset.hosts.split("\n"),
    words: tile.dataset.words.toLowerCase(),
  }));
}

function sortTiles(sort) {
  const map = byId("map");
  if ((map.dataset.sort ?? "") === sort) return;
  const collator = new Intl.Collator("en", { numeric: true });
  const byName = (one, other) => collator.compare(one.name, other.name);
  const order = { name: byName, worst: (one, other) => other.urgency - one.urgency || byName(one, other) }[sort];
  for (const rack of order ? [...racks].sort(order) : racks) (order ? byId("sorted") : rack.home).append(rack.tile);
  map.dataset.sort = sort;
}

function arrange() {
  racks ??= readRacks();
  const { sort, only } = byId("arrange").elements;
  const query = queryOf(search.value);
  const hosts = [], names = new Set();
  for (const rack of racks) {
    const own = query.isEmpty ? [] : rack.hosts.filter(query.fitsName);
    const fits = query.isEmpty || own.length > 0 || query.fitsName(rack.name) || query.fitsText(rack.words);
    rack.tile.hidden = !fits || (only.checked && !rack.tile.matches(".bad, .warn"));
    if (rack.tile.hidden) continue;
    names.add(rack.name);
    for (const host of own) hosts.push(host);
  }
  sortTiles(sort.value);
  for (const group of all("#map .group")) group.hidden = !group.querySelector(".rack:not([hidden])");
  byId("map").classList.toggle("few", names.size <= MOST_NAMED_SQUARES);
  const found = new Set(hosts);
  for (const tray of all("#map .elevation li")) tray.classList.toggle("found", found.has(tray.firstChild.textContent));
  filterConcerns(query, names);
  showResults(query, hosts, names.size);
}

function filterConcerns(query, shownRacks) {
  for (const card of all("#attention .card, #notes .concern")) {
    const isOfAShownRack = all("h2 a", card).some((link) => shownRacks.has(link.textContent));
    card.hidden = !(query.isEmpty || isOfAShownRack || query.fitsText(card.textContent.toLowerCase()));
  }
  if (!query.isEmpty && byId("notes")) byId("notes").open = all("#notes .concern").some((note) => !note.hidden);
}

function showResults(query, hosts, rackCount) {
  const results = byId("results"), { trays, switches, switchNames } = results.dataset;
  results.hidden = query.isEmpty;
  if (query.isEmpty) return;
  const found = switchNames.split("\n").filter((name) => name && query.fitsName(name));
  const concerns = all("#attention .card, #notes .concern").filter((card) => !card.hidden);
  const counts = [[hosts.length, "tray", "trays"], [rackCount, "rack", "racks"], [found.length, "switch", "switches"]];
  const counted = counts.filter(([count]) => count).map(([count, one, more]) => `${count} ${count > 1 ? more : one}`);
  byId("count").textContent = counted.join(", ") || (concerns.length ? "Only in the findings" : "Nothing found");
  const links = (names, start) => names.slice(0, MOST_LINKS).map((name) => {
    const address = start + encodeURIComponent(name).replace(/%3A|%40/g, decodeURIComponent);
    return Object.assign(document.createElement("a"), { href: address, textContent: name });
  });
  byId("found").replaceChildren(...links(hosts, trays), ...links(found, switches));
  if (byId("in-verdicts")) byId("in-verdicts").search = new URLSearchParams({ q: search.value.trim() });
}

function writeAddress() {
  const choices = [["q", search.value.trim()], ...new FormData(byId("arrange"))].filter(([, value]) => value);
  const address = new URL(location);
  address.search = new URLSearchParams(choices);
  history.replaceState(null, "", address);
}

function readAddress() {
  const choices = new URLSearchParams(location.search), { sort, only } = byId("arrange").elements;
  if (document.activeElement !== search) search.value = choices.get("q") ?? "";
  sort.value = ["worst", "name"].find((name) => name === choices.get("sort")) ?? "";
  only.checked = choices.has("only");
  racks = undefined;
  if (location.search) arrange();
}

async function refresh() {
  const isInUse = document.activeElement.matches("main :is(input, select)") && document.hasFocus() && !byId("map");
  if (document.hidden || isInUse || String(getSelection())) return;
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(REFRESH_MS / 2) });
    if (answer.status === 401) return location.reload();
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!page.getElementById("content")) throw new Error("the answer is no page");
    replaceContent(page);
  } catch {
    byId("unreachable").hidden = false;
  }
}

// The reader keeps their place: what is open, scrolled to and focused.
function replaceContent(page) {
  const opened = all("details[open]").map((details) => details.id), scrolled = byId("attention")?.scrollTop;
  const identity = (element) => element.getAttribute("href") ?? element.getAttribute("name");
  const focused = byId("content").contains(document.activeElement) && identity(document.activeElement);
  byId("content").replaceWith(page.getElementById("content"));
  document.title = page.title;
  for (const details of all("details")) details.open = opened.includes(details.id);
  if (byId("map")) readAddress();
  byId("attention")?.scrollTo(0, scrolled ?? 0);
  if (focused) all("main :is(a, input, select)").find((each) => identity(each) === focused)?.focus({ preventScroll: true });
}

document.addEventListener("input", (event) => {
  if (!byId("map") || !event.target.closest("#find, #arrange")) return;
  if (!byId("map").checkVisibility() || (event.target === search && document.querySelector(".verdict"))) {
    location.hash = "cluster"; // a saved page has opened a rack, or starts with its verdicts
    search.focus({ preventScroll: true });
  }
  arrange();
  writeAddress();
});

byId("find")?.addEventListener("submit", (event) => {
  if (!byId("map")) return;
  event.preventDefault();
  const typed = search.value.trim().toLowerCase();
  const rack = racks?.find(({ name }) => name.toLowerCase() === typed)?.tile;
  const links = all("#found a"), exact = links.find((link) => link.textContent.toLowerCase() === typed);
  const sole = links.length === 1 && typed ? links[0] : null;
  (exact ?? rack?.querySelector("h3 a") ?? rack ?? sole)?.click();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || !search || event.target.matches("input, select") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
  search.select();
});

// A saved page knows each tray by one name, which may be longer or shorter than the one in the address.
function findTrayOfAddress() {
  if (!location.hash.startsWith("#trays/") || byId(location.hash.slice(1))) return;
  const wanted = shortName(location.hash.slice(1).toLowerCase());
  const alike = all(".opened li[id]").filter((tray) => shortName(tray.id.toLowerCase()) === wanted);
  if (alike.length === 1) location.replace(`#${alike[0].id}`);
}
addEventListener("hashchange", findTrayOfAddress);
findTrayOfAddress();

// The part of an address after # does not reach the server, but must outlast the sign-in.
if (byId("token")) byId("token").form.elements.next.value += location.hash;
if (byId("map")) readAddress();
if ("refresh" in document.body.dataset) {
  setInterval(refresh, REFRESH_MS);
  document.addEventListener("visibilitychange", refresh);
}
