// {{ signature }}
// Ranks the records as kon's index/search.py and index/ranking.py do. A test compares the two.
// A record is known by its place in the timeline.
"use strict";

const NAMED = 1e9; // the score of a record that the query names
const NAME = /[\p{L}\p{N}_./-]{2,400}/gu;
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
let indexed;

// For each record, the stems of its title, decision, body and name. It waits for the first query.
function index() {
  if (!indexed) {
    const columns = WORDS.map((texts) => texts.map(stemsIn));
    const lengths = columns.map((each) => sum(each.map((column) => column.length)));
    indexed = { columns, lengths, mean: sum(lengths) / lengths.length };
  }
  return indexed;
}

// BM25's term frequency, for each record that holds the term.
function strengths(term) {
  const { columns, lengths, mean } = index();
  const found = new Map();
  columns.forEach((parts, record) => {
    const count = sum(parts.map((part, at) => RULES.weights[at] * occurrences(term, part).length));
    if (count) found.set(record, (count * 2.2) / (count + 1.2 * (0.25 + (0.75 * lengths[record]) / mean)));
  });
  return found;
}

function holdsLiterals(record, term) {
  const [title, , body] = WORDS[record];
  return term.literals.every((literal) => `${title} ${body}`.toLowerCase().includes(literal));
}

const odds = (holders) => (WORDS.length - holders + 0.5) / (holders + 0.5);

// A keyword's score in each record that holds it. It counts twice where it is a whole word.
function keywordScores(term) {
  const scores = new Map(term.stems.length ? [] : WORDS.map((_, record) => [record, 0]));
  for (const isPrefix of new Set([false, term.isPrefix])) {
    const found = strengths({ ...term, isPrefix });
    const rarity = Math.max(Math.log(odds(found.size)), 1e-6);
    for (const [record, strength] of found) scores.set(record, (scores.get(record) ?? 0) + rarity * strength);
  }
  return new Map([...scores].filter(([record]) => holdsLiterals(record, term)));
}

// Each record's score, and the keywords that it lacks.
function byKeywords(terms, among) {
  const scores = terms.map(keywordScores);
  return among.map((record) => ({
    record,
    score: sum(scores.map((each) => each.get(record) ?? 0)),
    lacks: terms.filter((_, at) => !scores[at].has(record)).map((term) => term.word.replaceAll('"', "")),
  }));
}

function isWeak(held, words) {
  if (held.length === 1 && words > 1) return held[0] < RULES.titleStrength || words > 2;
  return sum(held) / words < RULES.leastStrength;
}

function byAnyWord(terms, among) {
  const found = terms.map((term) => new Map([...strengths(term)].filter(([record]) => holdsLiterals(record, term))));
  const hits = among.map((record) => {
    const held = found.filter((each) => each.has(record));
    const score = sum(held.map((each) => Math.log(1 + odds(each.size)) * each.get(record)));
    return { record, score, isWeak: isWeak(held.map((each) => each.get(record)), terms.length) };
  });
  const least = RULES.leastScore * Math.max(...hits.map((hit) => hit.score));
  return hits.filter((hit) => hit.score > 0 && hit.score >= least);
}

// The records that a query names by a path, an ID or a number. Keywords have to end in the name.
function byName({ text, isQuestion }) {
  const named = [];
  const add = (key, written) => {
    if (isQuestion || (text.split(" ").length <= 2 && text.endsWith(written))) named.push(...(NAMES.get(key) ?? []));
  };
  const rest = text.replace(NAME, (word) => {
    const written = word.replace(/^[./-]+|[./-]+$/g, "");
    const parts = written.toLowerCase().split("/");
    const key = parts.map((_, at) => parts.slice(at).join("/")).find((tail) => NAMES.has(tail));
    add(key, written);
    return key ? "" : word;
  });
  for (const [written] of rest.matchAll(new RegExp(RULES.numbered, "gi"))) {
    const series = /^rfc/i.test(written) ? "rfc" : "adr";
    const closed = written.includes("(") ? `${written})` : written;
    for (const number of written.match(/\d+/g)) add(`${series} ${Number(number)}`, closed);
  }
  return named.map((record) => ({ record, score: NAMED }));
}

// A record, then the one that superseded it, and so on.
function succession(record) {
  const chain = new Set([record]);
  for (const each of chain) {
    const newer = SUCCESSORS[each] === null ? -1 : IDS.lastIndexOf(SUCCESSORS[each]);
    if (newer >= 0) chain.add(newer);
  }
  return [...chain];
}

// The hits `among` these records, best first. If keywords have none, the nearest, which have `lacks`.
function search(query, among) {
  const all = query.isQuestion ? byAnyWord(query.terms, among) : byKeywords(query.terms, among);
  const whole = all.filter((hit) => !hit.lacks?.length);
  const hits = new Map([...whole, ...byName(query)].map((hit) => [hit.record, hit]));
  if (query.isQuestion) {
    const newer = [...hits.values()].filter((hit) => !hit.isWeak).flatMap((hit) => succession(hit.record));
    for (const record of newer) if (!hits.has(record)) hits.set(record, { record, score: 0 });
  }
  const best = among.filter((record) => hits.has(record)).sort((a, b) => hits.get(b).score - hits.get(a).score);
  const inForceFirst = new Set(best.flatMap((record) => succession(record).reverse()));
  const present = new Set(best);
  if (best.length) return [...inForceFirst].filter((each) => present.has(each)).map((each) => hits.get(each));
  const near = all.filter((hit) => hit.lacks?.length < query.terms.length);
  return near.sort((a, b) => a.lacks.length - b.lacks.length || b.score - a.score).slice(0, 3);
}
