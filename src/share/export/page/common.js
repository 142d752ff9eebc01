// The exported page. Stored text is untrusted, so it reaches the document only as text nodes and plain attributes.
'use strict';

const KINDS = new Map([
  ['insight', 'Insights'],
  ['observation', 'Observations'],
  ['summary', 'Summaries'],
  ['note', 'Notes'],
  ['commit', 'Commits'],
  ['message', 'Messages'],
]);
/** Stands for "no project" in the filter. No folder can have this name. */
const GLOBAL = '/';
const PAGE_SIZE = 30;
const MAX_OPTIONS = 300;
const PREVIEW = { characters: 480, lines: 7, lead: 120, facts: 3 };
const LABEL_LENGTH = 160;
const DAY = 86_400_000;

// Small helpers

const byId = (id) => document.getElementById(id);

/** An element. Strings among the children become text nodes, and falsy children are left out. */
function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

function button(className, onclick, ...children) {
  return el('button', { type: 'button', className, onclick }, children);
}

function ofKind(kind, node) {
  node.dataset.kind = kind;
  return node;
}

/** Names a row, so that its place can be found again after Back or a reload. */
function keyed(key, node) {
  node.dataset.key = key;
  return node;
}

/** Some browsers deny storage to local files, and the page works without it. */
function withStorage(name, use) {
  try {
    use(window[name]);
  } catch {
    // What would be stored then lasts until the page closes.
  }
}

const number = new Intl.NumberFormat('en').format;
const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
const increment = (counts, key) => counts.set(key, (counts.get(key) ?? 0) + 1);
const clip = (text, length) => (text.length > length ? `${text.slice(0, length).trimEnd()}…` : text);

/** OpenCode's ids and version 7 UUIDs begin with the time, so it takes more of them to tell two apart. */
const shortId = (id) => id.slice(0, /^(ses_|.{13}-7)/.test(id) ? 13 : 8);

const dateFormat = (options) => new Intl.DateTimeFormat('en', options);
const DATE = dateFormat({ dateStyle: 'medium' });
const MOMENT = dateFormat({ month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' });
const FULL_DATE = dateFormat({ dateStyle: 'medium', timeStyle: 'short' });
const parseTime = (iso) => Date.parse(iso) || 0;

function timeOf(at) {
  return el('time', { dateTime: new Date(at).toISOString(), title: FULL_DATE.format(at) }, DATE.format(at));
}
