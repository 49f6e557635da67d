// {{ signature }}
// A page that was opened from the timeline marks the words searched for, and links back to that view.
// A link to a commitment opens it.
"use strict";

function markAll(terms) {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  const inBody = [];
  let offset = 0;
  for (const node of nodes.filter((each) => !each.parentElement.closest("nav"))) {
    const matches = matchesIn(node.data, terms);
    const isHeader = node.parentElement.closest("main > header");
    if (matches.length) node.replaceWith(marked(node.data, matches));
    for (const match of isHeader ? [] : matches) {
      inBody.push({ ...match, start: match.start + offset, end: match.end + offset });
    }
    offset += node.length;
  }
  return inBody;
}

function reveal(element) {
  for (let fold = element?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

const revealTarget = () => reveal(document.getElementById(location.hash.slice(1)));
addEventListener("hashchange", revealTarget);
revealTarget();
for (const link of document.querySelectorAll("a[href^='#commitment-']")) {
  link.addEventListener("click", () => reveal(document.getElementById(link.hash.slice(1))));
}

const commitments = [...document.querySelectorAll(".commitment")];
const toggle = document.querySelector(".commitments button");
if (commitments.length > 1) {
  const areOpen = () => commitments.every((each) => each.open);
  toggle.hidden = false;
  toggle.addEventListener("click", () => {
    const open = !areOpen();
    for (const each of commitments) each.open = open;
  });
  document.addEventListener("toggle", () => (toggle.textContent = areOpen() ? "Close all" : "Open all"), true);
}
addEventListener("beforeprint", () => commitments.forEach(reveal));

const asked = location.search.slice(1);
if (asked) {
  document.querySelector(".bar a").hash = asked;
  for (const link of document.querySelectorAll("main a:not([href^='#'], [href*=':'])")) link.search = asked;
  const { terms } = readQuery(new URLSearchParams(asked).get("q") ?? "");
  const best = bestOf(markAll(terms), 150)?.mark;
  const isReturning = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (best && !location.hash && !isReturning) {
    reveal(best);
    addEventListener("load", () => best.scrollIntoView({ block: "center" })); // pictures have their size by then
  }
}
