// {{ signature }}
// The timeline's search box and filters.
"use strict";

const form = document.querySelector("form");
const entries = [...document.querySelectorAll(".entry")];
const recordLinks = document.querySelectorAll("main a[href^='records/']");
const months = document.querySelectorAll(".month");
const results = document.getElementById("results");
const count = document.getElementById("count");
const total = count.textContent;

const chosen = () => new URLSearchParams([...new FormData(form)].filter(([, value]) => value));

// Some words of the text, around its best match.
function snippet(text, terms) {
  const start = bestOf(matchesIn(text, terms), 150)?.start ?? 0;
  let shown = text.slice(Math.max(start - 60, 0), start + 190);
  if (start > 60) shown = shown.replace(/^(\S{0,20} )?/, "…");
  if (start + 190 < text.length) shown = shown.replace(/( \S{0,20})?$/, "…");
  return marked(shown, matchesIn(shown, terms));
}

// A copy of a record's card, which shows why it was found.
function result(hit, terms) {
  const card = entries[hit.record].cloneNode(true);
  const title = card.querySelector("h3 a");
  title.replaceChildren(marked(title.textContent, matchesIn(title.textContent, terms)));
  card.querySelector(".gist").replaceChildren(snippet(WORDS[hit.record][2], terms));
  const caveat = card.querySelector(".caveat");
  if (hit.isWeak) caveat.textContent = "weak match";
  if (hit.lacks?.length) caveat.textContent = `lacks ${hit.lacks.join(", ")}`;
  return card;
}

// A status and a build are both states, so either will do. But a build narrows "accepted".
function passes({ dataset }, asked) {
  const is = (name) => asked.getAll(name).includes(dataset[name]);
  const states = ["attention", "status", "build"].filter((name) => asked.has(name));
  const isNarrowed = (name) => name === "status" && dataset.status === "accepted" && asked.has("build");
  const hasState = !states.length || states.some((name) => is(name) && !isNarrowed(name));
  return hasState && ["kind", "year"].every((name) => !asked.has(name) || is(name));
}

function show() {
  const asked = chosen();
  const query = readQuery(asked.get("q") ?? "");
  for (const entry of entries) entry.hidden = !passes(entry, asked);
  for (const link of recordLinks) link.search = asked; // for record.js
  const passing = [...entries.keys()].filter((record) => !entries[record].hidden);
  const hits = query.text ? search(query, passing) : [];
  results.querySelector("ol").replaceChildren(...hits.map((hit) => result(hit, query.terms)));
  results.hidden = !hits.length;
  for (const month of months) month.hidden = query.text || !month.querySelector(".entry:not([hidden])");

  const shown = query.text ? hits.length : passing.length;
  if (hits[0]?.lacks?.length) count.textContent = "No record holds every word. These come nearest.";
  else if (!shown) count.textContent = "Nothing matches.";
  else if (shown === entries.length) count.textContent = total;
  else count.textContent = `${shown.toLocaleString("en")} of ${total}`;
}

// The address holds the filters, so that a view can be linked to and Back returns to it.
function recall() {
  const asked = new URLSearchParams(location.hash.slice(1));
  for (const field of form.querySelectorAll("[name]")) {
    if (field.type === "checkbox") field.checked = asked.getAll(field.name).includes(field.value);
    else field.value = asked.get(field.name) ?? "";
  }
  show();
}

form.addEventListener("input", () => {
  history.replaceState(null, "", `#${chosen()}`);
  show();
});
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", recall);
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target === document.body) {
    event.preventDefault();
    form.elements.q.focus();
  }
});
form.hidden = false;
recall();
if (String(chosen())) document.getElementById("all").scrollIntoView();
