// The exported page. Stored text is untrusted, so it reaches the document only as text nodes and plain attributes.
'use strict';

const KINDS = new Map([
  ['insight', 'Insights'],
  ['observation', 'Observations'],
  ['summary', 'Summaries'],
  ['note', 'Notes'],
  ['message', 'Messages'],
]);
/** Stands for "no project" in the filter. No folder can have this name. */
const GLOBAL = '/';
const PAGE_SIZE = 30;
const MAX_OPTIONS = 300;
const PREVIEW = { characters: 480, lines: 7, lead: 120, facts: 3 };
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

const number = new Intl.NumberFormat('en').format;
const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
const increment = (counts, key) => counts.set(key, (counts.get(key) ?? 0) + 1);
const clip = (text, length) => (text.length > length ? `${text.slice(0, length).trimEnd()}…` : text);

const dateFormat = (options) => new Intl.DateTimeFormat('en', options);
const DATE = dateFormat({ dateStyle: 'medium' });
const MOMENT = dateFormat({ month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' });
const FULL_DATE = dateFormat({ dateStyle: 'medium', timeStyle: 'short' });
const parseTime = (iso) => Date.parse(iso) || 0;

function timeOf(at) {
  return el('time', { dateTime: new Date(at).toISOString(), title: FULL_DATE.format(at) }, DATE.format(at));
}

// Searching

const FOLDABLE = /[\u00c0-\u024f\u0370-\u03ff\u1e00-\u1fff\uff01-\uff5e]/g;

/** Drops case, accents and full width. The length stays, so an offset in the result is one in the text. */
function fold(text) {
  const plain = (character) => {
    const base = character.normalize('NFKD').replace(/[\u0300-\u036f]/g, '');
    return base.length === 1 ? base : character;
  };
  return text.replace(FOLDABLE, plain).toLowerCase().replaceAll('ς', 'σ');
}

/** Words and "phrases". They match anywhere in a word, since Chinese and Japanese put no spaces between words. */
function parseQuery(query) {
  const parts = fold(query).matchAll(/["“]([^"”]*)["”]?|\S+/g);
  return [...new Set(Array.from(parts, ([word, phrase]) => (phrase ?? word).trim()))].filter(Boolean);
}

const hasAll = (folded, words) => words.every((word) => folded.includes(word));
const hasAny = (text) => terms.some((term) => fold(text).includes(term));

function highlighted(text) {
  if (!terms.length) return [text];
  const nodes = [];
  let done = 0;
  for (const { 0: match, index } of fold(text).matchAll(termPattern)) {
    nodes.push(text.slice(done, index), el('mark', {}, text.slice(index, index + match.length)));
    done = index + match.length;
  }
  return [nodes, text.slice(done)];
}

function patternOf(words) {
  const longestFirst = [...words].sort((a, b) => b.length - a.length);
  return new RegExp(longestFirst.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|'), 'g');
}

// The data

const isMessage = (entry) => entry.kind === 'message';

function labelOf({ kind, type, role }) {
  if (kind === 'message') return role ? `${role} message` : kind;
  if (kind === 'summary' && type) return `${type} summary`;
  return type && type !== 'general' ? `${kind} · ${type}` : kind;
}

/** Every entry gets every field, which keeps the loop over all of them fast. */
function loadEntry(stored) {
  const { id, kind, title = '', text = '', project = GLOBAL, topics = [], session_id: session = '' } = stored;
  const rank = isMessage(stored) ? 3 : stored.replaced_by ? 2 : stored.pinned ? 0 : 1;
  const at = parseTime(stored.created_at);
  return { id, kind, title, text, project, topics, session, rank, at, stored, folded: null };
}

/** Folded on first use, so that loading does not wait for it. */
function searchable(entry) {
  if (entry.folded) return entry.folded;
  const { project, files, decisions, commits, agent } = entry.stored;
  const label = isMessage(entry) ? '' : entry.stored.type;
  const fields = [entry.title, entry.text, label, project, entry.topics, files, decisions, commits, agent?.type];
  entry.folded = { title: fold(entry.title), all: fold(fields.flat().join('\n')) };
  return entry.folded;
}

const agentsBelow = (node) => node.agents.flatMap((agent) => [agent, ...agentsBelow(agent)]);

function loadSession(tree) {
  const agents = [...tree.turns, tree].flatMap(agentsBelow);
  const tasks = fold(agents.map((agent) => `${agent.type ?? ''} ${agent.task ?? ''}`).join('\n'));
  return { id: tree.session_id, at: parseTime(tree.started_at), tree, agents, tasks };
}

/** The two halves of "Asked: …\nResult: …". Other text is all result. */
function splitSummary(text) {
  const [, asked = '', result = text] = /^Asked: (.*)\nResult: ([^]*)$/.exec(text) ?? [];
  return { asked, result };
}

function titleOf({ id, tree }) {
  const { asked, result } = splitSummary(tree.summary ?? '');
  return clip(asked || tree.turns.find((turn) => turn.prompt)?.prompt || result || `Session ${id.slice(0, 8)}`, 160);
}

const data = JSON.parse(byId('data').textContent);
const entries = data.entries.map(loadEntry).sort((a, b) => a.rank - b.rank || b.at - a.at || b.id - a.id);
const sessions = data.sessions.map(loadSession).sort((a, b) => b.at - a.at);
const sessionsById = new Map(sessions.map((session) => [session.id, session]));
const entryIds = new Set(entries.map((entry) => entry.id));

// State. It lives in the address too, so that Back, reloading and bookmarks work.

const NO_FILTERS = { query: '', project: '', topic: '', kinds: '', period: '', session: '' };
const DEFAULTS = { view: 'entries', ...NO_FILTERS };
let state = DEFAULTS;
let terms = [];
let termPattern = null;

const chosenKinds = () => state.kinds.split(',').filter((kind) => KINDS.has(kind));
const isFiltered = () => Object.keys(NO_FILTERS).some((name) => state[name]);

function chosenPeriod() {
  const [start, end] = /^(\d{1,14})-(\d{1,14})$/.exec(state.period)?.slice(1).map(Number) ?? [];
  return start < end ? { start, end } : null;
}

function address() {
  return `#${new URLSearchParams(Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name]))}`;
}

function record(method, place = null) {
  try {
    history[method](place, '', address());
  } catch {
    // Browsers limit how often the address may change, and the page works without it.
  }
}

function update(changes) {
  state = { ...state, ...changes };
  record('replaceState');
  render();
  const top = byId('results').offsetTop;
  if (scrollY > top) scrollTo(0, 0);
}

/** Goes to another list, and notes the place in this one for Back. */
function navigate(changes) {
  record('replaceState', { row: rows().findIndex((row) => row.contains(document.activeElement)) });
  state = { ...DEFAULTS, ...changes };
  record('pushState');
  render();
  scrollTo(0, 0);
  rows()[0]?.focus();
}

function restore() {
  const saved = new URLSearchParams(location.hash.slice(1));
  state = Object.fromEntries(Object.entries(DEFAULTS).map(([name, value]) => [name, saved.get(name) ?? value]));
  const row = history.state?.row ?? -1;
  render(PAGE_SIZE * Math.max(1, Math.ceil((row + 1) / PAGE_SIZE)));
  rows()[row]?.focus();
}

// Filtering

/** `#12` asks for that entry, unless there is none: then it is likely the number of a pull request. */
function queryTest() {
  const id = Number(/^#(\d+)$/.exec(state.query.trim())?.[1]);
  if (entryIds.has(id)) return (entry) => entry.id === id || searchable(entry).all.includes(terms[0]);
  return (entry) => !terms.length || hasAll(searchable(entry).all, terms);
}

/** One pass finds the matches and the counts. A control counts what all the other controls let through. */
function select() {
  const found = { entries: [], charted: [], kinds: new Map(), projects: new Map(), topics: new Map() };
  const [kinds, period, hasQuery] = [chosenKinds(), chosenPeriod(), queryTest()];
  const inSession = (entry) => !state.session || entry.session === state.session;
  const hits = new Map();
  for (const entry of entries) {
    if (!inSession(entry)) continue;
    const kind = !kinds.length || kinds.includes(entry.kind);
    const project = !state.project || entry.project === state.project;
    const topic = !state.topic || entry.topics.includes(state.topic);
    const time = !period || (entry.at >= period.start && entry.at < period.end);
    const passes = kind && project && topic && time;
    if (passes && !hits.has(entry.session)) hits.set(entry.session, 0);
    if (!hasQuery(entry)) continue;
    if (project && topic && time) increment(found.kinds, entry.kind);
    if (kind && topic && time) increment(found.projects, entry.project);
    if (kind && project && time) for (const name of entry.topics) increment(found.topics, name);
    if (kind && project && topic) found.charted.push(entry);
    if (passes) {
      found.entries.push(entry);
      increment(hits, entry.session);
    }
  }
  // The task of an agent is in no entry, so a session can match by that alone.
  const matches = ({ id, tasks }) => hits.get(id) > 0 || (hits.has(id) && hasAll(tasks, terms));
  return { ...found, entries: ordered(found.entries), sessions: sessions.filter(matches) };
}

/** Memories stay ahead of messages. A session reads from its start; a search puts hits in the title first. */
function ordered(matches) {
  if (state.session) return matches.sort((a, b) => isMessage(a) - isMessage(b) || a.at - b.at || a.id - b.id);
  if (!terms.length) return matches;
  const [named, titled, others] = [[], [], []];
  for (const entry of matches) {
    const inTitle = entry.rank < 2 && hasAll(searchable(entry).title, terms);
    (terms[0] === `#${entry.id}` ? named : inTitle ? titled : others).push(entry);
  }
  return named.concat(titled, others);
}

// Markdown, as far as replies use it. Links stay text: nothing on this page leads off it.

const INLINE = /`([^`\n]+)`|\*\*(?=\S)(.{1,500}?)\*\*|\[([^[\]\n]{1,200})\]\(([^()\s]{1,500})\)/g;
const FENCE = /^\s*(```|~~~)[^`]*$/;
const ITEM = /^(\s*)(?:[-*+•]|(\d{1,6})[.)])\s+/;
const HEADING = /^#{1,6}\s+/;
const QUOTE = /^>\s?/;
const TABLE_ROW = /^\s*\|.*\|\s*$/;
const RULE = /^\s*(?:[-*_─]{3,}\s*)?$/;

function inline(text) {
  const nodes = [];
  let done = 0;
  for (const { 0: whole, 1: code, 2: bold, 3: label, 4: target, index } of text.matchAll(INLINE)) {
    nodes.push(highlighted(text.slice(done, index)));
    if (code) nodes.push(el('code', {}, highlighted(code)));
    else if (bold) nodes.push(el('strong', {}, inline(bold)));
    else nodes.push(inline(label), el('span', { className: 'aside' }, highlighted(` (${target})`)));
    done = index + whole.length;
  }
  return [nodes, highlighted(text.slice(done))];
}

function shapeOf(line) {
  if (RULE.test(line)) return 'gap';
  if (HEADING.test(line)) return 'heading';
  if (ITEM.test(line)) return 'list';
  if (TABLE_ROW.test(line)) return 'table';
  return QUOTE.test(line) ? 'quote' : 'paragraph';
}

/** Runs of lines that have the same shape. */
function blocksOf(text) {
  const blocks = [];
  let fenced = false;
  for (const line of text.split(/\r?\n/)) {
    const last = blocks.at(-1);
    if (FENCE.test(line)) {
      fenced = !fenced;
      blocks.push({ shape: fenced ? 'code' : 'gap', lines: [] });
      continue;
    }
    const shape = fenced ? 'code' : shapeOf(line);
    if (shape === last?.shape) last.lines.push(line);
    else blocks.push({ shape, lines: [line] });
  }
  return blocks;
}

function listOf(lines) {
  const items = lines.map((line) => {
    const [marker, indent, ordinal] = ITEM.exec(line);
    const item = el('li', { className: indent.length > 1 ? 'nested' : '' }, inline(line.slice(marker.length)));
    // Numbers and bullets mix freely in a reply, so each item carries its own marker.
    item.style.listStyleType = ordinal ? `"${ordinal}. "` : 'disc';
    return item;
  });
  return el('ul', {}, items);
}

function tableOf(lines) {
  const isDivider = (line) => /^[\s|:-]+$/.test(line ?? '');
  const rowOf = (line, index) => {
    const tag = index === 0 && isDivider(lines[1]) ? 'th' : 'td';
    return el('tr', {}, line.trim().slice(1, -1).split(/(?<!\\)\|/).map((cell) => el(tag, {}, inline(cell.trim()))));
  };
  return el('div', { className: 'table' }, el('table', {}, lines.filter((line) => !isDivider(line)).map(rowOf)));
}

const without = (marker, lines) => lines.map((line) => line.replace(marker, '')).join('\n');
const BLOCKS = {
  gap: () => null,
  paragraph: (lines) => el('p', { dir: 'auto' }, inline(lines.join('\n'))),
  heading: (lines) => el('p', { className: 'subheading' }, inline(without(HEADING, lines))),
  quote: (lines) => el('blockquote', {}, inline(without(QUOTE, lines))),
  code: (lines) => lines.length > 0 && el('pre', {}, highlighted(lines.join('\n'))),
  list: listOf,
  table: tableOf,
};

function markdown(text) {
  return el('div', { className: 'text' }, blocksOf(text).map(({ shape, lines }) => BLOCKS[shape](lines)));
}

/** Where a preview that begins at `start` ends. It takes a short rest along, which is not worth a click. */
function previewEnd(text, start) {
  const lines = text.slice(start, start + PREVIEW.characters).split('\n');
  const end = start + lines.slice(0, PREVIEW.lines).join('\n').length;
  if (text.length - end < PREVIEW.lead) return text.length;
  const near = text.slice(end - 40, end + 1);
  const gap = Math.max(near.lastIndexOf(' '), near.lastIndexOf('\n'));
  return gap < 0 || end - start < 40 ? end : end - 40 + gap;
}

/** Where a preview begins: at the top if the first match then shows, or else shortly before that match. */
function previewStart(text) {
  const match = terms.length ? fold(text).search(termPattern) : -1;
  const end = previewEnd(text, 0);
  if (end === text.length || match < end - 20) return 0;
  const from = Math.max(0, match - PREVIEW.lead);
  const lead = text.slice(from, match);
  return from + 1 + (lead.includes('\n') ? lead.lastIndexOf('\n') : lead.indexOf(' '));
}

/** Cut in the text and not by style, so that a huge message costs no more to show than a short one. */
function preview(text) {
  const start = previewStart(text);
  const end = previewEnd(text, start);
  if (start === 0 && end === text.length) return text;
  const inFence = text.slice(0, start).split('\n').filter((line) => FENCE.test(line)).length % 2 === 1;
  const opening = (inFence ? '```\n' : '') + (start === 0 ? '' : text[start - 1] === '\n' ? '…\n' : '… ');
  const shown = text.slice(start, end).trimEnd();
  const endsInMarkup = /(\||```|~~~)$/.test(shown);
  return opening + shown + (end === text.length ? '' : endsInMarkup ? '\n…' : ' …');
}

// Entries

/** Many titles only repeat how the text begins, and are then left out. */
function headingAndBody({ kind, title, text }) {
  const { asked, result } = splitSummary(text);
  if (kind === 'summary' && asked) return { heading: asked, body: result };
  const letters = (words) => fold(words).replace(/[^\p{L}\p{N}]/gu, '');
  const repeats = letters(text.slice(0, 2 * title.length + 20)).startsWith(letters(title));
  return { heading: repeats ? '' : title, body: text };
}

const badge = (text) => el('span', { className: 'badge' }, text);
const projectLabel = (project) => (project === GLOBAL ? 'Global' : project);

function entryMeta(entry) {
  const { agent, pinned, model, sighting_count: sightings } = entry.stored;
  return el('div', { className: 'meta' },
    el('span', { className: 'kind' }, labelOf(entry.stored)),
    el('span', {}, highlighted(projectLabel(entry.project))),
    agent && el('span', {}, highlighted(`${agent.type ?? 'sub'} agent`)),
    pinned && badge('Pinned'),
    sightings > 1 && badge(`Seen ${number(sightings)} times`),
    model && badge(`Written by ${model}`),
    timeOf(entry.at),
    el('span', {}, highlighted(`#${entry.id}`)));
}

/** One line of a definition list. If it has to be cut, the items that match go first. */
function fact(name, items = [], limit = Infinity) {
  if (!items.length) return null;
  const shown = items.length > limit ? [...items].sort((a, b) => hasAny(b) - hasAny(a)).slice(0, limit) : items;
  const rest = items.length > limit && el('span', { className: 'aside' }, ` and ${items.length - limit} more`);
  const value = el('dd', { className: name.toLowerCase() }, inline(shown.join(name === 'Files' ? ', ' : ' · ')), rest);
  return [el('dt', {}, name), value];
}

function facts(...lines) {
  return lines.some(Boolean) && el('dl', { className: 'facts' }, lines);
}

function relation(name, ids = []) {
  const link = (id) =>
    entryIds.has(id) ? button('link', () => navigate({ query: `#${id}` }), `#${id}`) : el('span', {}, `#${id}`);
  return ids.length > 0 && [el('dt', {}, name), el('dd', { className: 'actions' }, ids.map(link))];
}

function entryFacts({ files, decisions, commits, replaced_by, may_replace, may_be_replaced_by }, limit) {
  return facts(
    fact('Files', files, limit),
    fact('Decided', decisions, limit),
    fact('Commits', commits, limit),
    relation('Replaced by', replaced_by && [replaced_by]),
    relation('May replace', may_replace),
    relation('May be replaced by', may_be_replaced_by));
}

function entryActions(entry, expander) {
  const choose = (topic) => () => {
    update({ topic });
    byId('topic').focus();
  };
  const topics = entry.topics.map((topic) => button('topic', choose(topic), highlighted(topic)));
  const toSession = sessionsById.has(entry.session) && button('link', () => showInSession(entry), 'Show in session');
  if (!topics.length && !expander && !toSession) return null;
  return el('div', { className: 'actions' }, el('div', { className: 'topics' }, topics), expander, toSession);
}

function entryRow(entry, expanded = false) {
  const { heading, body } = headingAndBody(entry);
  const { files, decisions, commits, replaced_by } = entry.stored;
  const short = preview(body);
  const isLong = short !== body || [files, decisions, commits].some((list) => list?.length > PREVIEW.facts);
  const toggle = () => {
    const other = entryRow(entry, !expanded);
    row.replaceWith(other);
    other.focus({ preventScroll: !expanded });
  };
  const expander = isLong && button('link expander', toggle, expanded ? 'Show less' : 'Show all');
  if (expander) expander.ariaExpanded = expanded;
  const row = el('article', { className: replaced_by ? 'entry row replaced' : 'entry row', tabIndex: -1 },
    entryMeta(entry),
    heading && el('h3', { dir: 'auto' }, inline(heading)),
    markdown(expanded ? body : short),
    entryFacts(entry.stored, expanded ? Infinity : PREVIEW.facts),
    entryActions(entry, expander));
  return ofKind(entry.kind, row);
}

// Sessions

/** A disclosure that builds its content when first opened. Its `expand` does so at once. */
function disclosure(className, summary, content) {
  const node = el('details', { className }, summary);
  node.expand = () => {
    if (node.children.length === 1) node.append(el('div', { className: 'inside' }, content()));
    node.open = true;
  };
  node.ontoggle = () => node.open && node.expand();
  return node;
}

/** A turn or an agent. `target` is the one to reveal, if any. */
function treeNode(item, { className, label, aside, target }) {
  const line = [el('span', { className: 'label', dir: 'auto' }, label), el('span', { className: 'aside' }, aside)];
  const node = disclosure(`node ${className}`, el('summary', {}, line), () => [
    el('p', { className: 'reply', dir: 'auto' }, inline(item.reply ?? 'No reply in this export.')),
    facts(fact('Files', item.files_changed)),
    item.agents.map((agent) => agentNode(agent, target)),
  ]);
  if (item === target) node.classList.add('target');
  if (item === target || item.agents.length > 0 || hasAny(item.reply ?? '')) node.expand();
  return node;
}

function agentNode(agent, target) {
  const type = el('span', { className: 'badge agent-type' }, highlighted(agent.type ?? 'agent'));
  const label = [type, inline(agent.task ?? 'No task recorded')];
  return treeNode(agent, { className: 'agent', label, aside: counted(agent.messages, 'message'), target });
}

function turnNode(turn, target) {
  const label = turn.prompt ? inline(turn.prompt) : el('span', { className: 'reply' }, 'Turn without a prompt');
  return treeNode(turn, { className: 'turn', label, aside: MOMENT.format(parseTime(turn.started_at)), target });
}

function sessionTree({ id, tree }, target) {
  const list = el('div', { className: 'tree' });
  const items = [...tree.turns, ...tree.agents];
  const reached = items.findIndex((item) => item === target || agentsBelow(item).includes(target));
  paginate(list, items, (item) => ('prompt' in item ? turnNode : agentNode)(item, target), reached + PAGE_SIZE);
  const setAll = (open) => () => setOpen(list, open);
  const actions = el('div', { className: 'actions' },
    button('link', () => navigate({ session: id }), 'Show its entries'),
    items.length > 0 && [button('link', setAll(true), 'Expand all'), button('link', setAll(false), 'Collapse all')]);
  return [actions, list];
}

function setOpen(parent, open) {
  for (const node of parent.querySelectorAll(':scope > details')) {
    if (open) node.expand();
    else node.open = false;
    setOpen(node.lastElementChild, open);
  }
}

function sessionRow(session, target) {
  const { id, at, tree, agents } = session;
  const [title, { result }] = [titleOf(session), splitSummary(tree.summary ?? '')];
  const summary = el('summary', { className: 'row' },
    el('span', { className: 'heading', dir: 'auto' }, inline(title)),
    result !== title && result && el('p', { className: 'text', dir: 'auto' }, inline(clip(result, PREVIEW.characters))),
    el('span', { className: 'meta' },
      tree.project && el('span', {}, highlighted(tree.project)),
      el('span', {}, counted(tree.turns.length, 'turn')),
      agents.length > 0 && el('span', { className: 'badge agent-type' }, counted(agents.length, 'agent')),
      timeOf(at),
      el('span', { title: id }, id.slice(0, 8))));
  const row = disclosure('session', summary, () => sessionTree(session, target));
  if (state.session) row.expand();
  return row;
}

/** Opens the session of an entry at the agent that said it, or else at the turn that was under way. */
function showInSession(entry) {
  const session = sessionsById.get(entry.session);
  const target =
    session.agents.find((agent) => agent.id === entry.stored.agent?.id) ??
    session.tree.turns.findLast((turn) => parseTime(turn.started_at) <= entry.at);
  navigate({ view: 'sessions', session: session.id });
  byId('results').replaceChildren(sessionRow(session, target));
  (document.querySelector('.target > summary') ?? rows()[0]).focus();
}

// The chart

const SHORT_DAY = dateFormat({ month: 'short', day: 'numeric' });
const SHORT_MONTH = dateFormat({ month: 'short', year: 'numeric' });

/** `edge` gives the start of the nth period after the one that holds a date, in local time. Weeks start on Monday. */
const UNITS = [
  { name: 'day', days: 1, tick: SHORT_DAY, edge: (d, n) => new Date(d.getFullYear(), d.getMonth(), d.getDate() + n) },
  {
    name: 'week', days: 7, tick: SHORT_DAY,
    edge: (d, n) => new Date(d.getFullYear(), d.getMonth(), d.getDate() - ((d.getDay() + 6) % 7) + 7 * n),
  },
  { name: 'month', days: 30, tick: SHORT_MONTH, edge: (d, n) => new Date(d.getFullYear(), d.getMonth() + n) },
  { name: 'year', days: 365, tick: dateFormat({ year: 'numeric' }), edge: (d, n) => new Date(d.getFullYear() + n, 0) },
];
const MIN_BARS = 14;
const BAR_WIDTH = 11;
const TICK_WIDTH = 90;
let chart = null;

/** One entry with a broken clock must not squeeze all the others into a single bar. */
function timeSpan() {
  const [earliest, latest] = [Date.UTC(2020, 0), parseTime(data.exported_at) + 365 * DAY];
  const times = entries.map((entry) => entry.at).filter((at) => at >= earliest && at <= latest);
  if (!times.length) return null;
  return { first: times.reduce((a, b) => Math.min(a, b)), last: times.reduce((a, b) => Math.max(a, b)) };
}

/** The axis covers the whole export, so that it holds still while the filters change. */
function buildChart() {
  const span = timeSpan();
  byId('activity').hidden = !span;
  if (!span) return;
  const width = byId('bars').clientWidth;
  const unit = UNITS.find(({ days }) => (span.last - span.first) / (days * DAY) < width / BAR_WIDTH) ?? UNITS.at(-1);
  const edge = (n) => unit.edge(new Date(span.last), n).getTime();
  const bins = [];
  for (let n = 0; edge(n + 1) > span.first || (unit.name === 'day' && bins.length < MIN_BARS); n--) {
    bins.unshift({ start: edge(n), end: edge(n + 1) });
  }
  chart = { unit, bins, width };
  const step = Math.ceil((bins.length * TICK_WIDTH) / width);
  const hasTick = (index) => index % step === 0 && bins.length - index > step * 0.6;
  byId('activity-title').textContent = `Activity by ${unit.name}`;
  byId('bars').replaceChildren(...bins.map(barOf));
  byId('axis').replaceChildren(...bins.map((bin, i) => el('span', {}, hasTick(i) && unit.tick.format(bin.start))));
}

const periodLabel = ({ start, end }) => DATE.formatRange(start, end - 1);

function barOf(bin, index, bins) {
  const bar = button('bar', (event) => choosePeriod(bin, event.shiftKey));
  bar.tabIndex = index === bins.length - 1 ? 0 : -1;
  bar.onpointerenter = bar.onfocus = () => showReadout(bin);
  bar.onpointerleave = bar.onblur = () => showReadout(null);
  return Object.assign(bin, { bar, label: periodLabel(bin) }).bar;
}

function showReadout(bin) {
  byId('readout').textContent = bin ? bin.bar.ariaLabel : chart.hint;
}

function choosePeriod(bin, extend) {
  const other = (extend && chosenPeriod()) || bin;
  const period = `${Math.min(bin.start, other.start)}-${Math.max(bin.end, other.end)}`;
  update({ period: period === state.period ? '' : period });
  showReadout(bin);
}

function describe(memories, messages) {
  const parts = [memories && counted(memories, 'memory', 'memories'), messages && counted(messages, 'message')];
  return parts.filter(Boolean).join(', ') || 'nothing';
}

function binOf(at) {
  let [low, high] = [0, chart.bins.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (at >= chart.bins[middle].end) low = middle + 1;
    else high = middle;
  }
  return at >= chart.bins[low]?.start ? chart.bins[low] : null;
}

function stackOf({ counts, total }, peak) {
  const stack = el('span', { className: 'stack' });
  stack.style.height = total ? `max(3px, ${(100 * total) / peak}%)` : '0';
  for (const kind of KINDS.keys()) {
    if (counts.has(kind)) stack.appendChild(ofKind(kind, el('span'))).style.flexGrow = counts.get(kind);
  }
  return stack;
}

function renderChart(charted) {
  if (!chart) return;
  for (const bin of chart.bins) Object.assign(bin, { counts: new Map(), total: 0 });
  for (const entry of charted) {
    const bin = binOf(entry.at);
    if (!bin) continue;
    increment(bin.counts, entry.kind);
    bin.total++;
  }
  const [peak, period] = [Math.max(...chart.bins.map((bin) => bin.total)), chosenPeriod()];
  for (const bin of chart.bins) {
    const messages = bin.counts.get('message') ?? 0;
    bin.bar.ariaLabel = `${bin.label}: ${describe(bin.total - messages, messages)}`;
    bin.bar.ariaPressed = period !== null && bin.start < period.end && bin.end > period.start;
    bin.bar.replaceChildren(stackOf(bin, peak));
  }
  chart.hint = peak ? `Peak ${number(peak)} · pick a bar to filter` : '';
  showReadout(null);
}

// Controls

/** The commonest values by name. A rarer one can still be searched for, and joins them once it is chosen. */
function buildSelect(name, everything, values, label) {
  const counts = new Map();
  for (const value of values) increment(counts, value);
  const commonest = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)).slice(0, MAX_OPTIONS);
  const options = commonest.sort(new Intl.Collator().compare).map((value) => new Option(label(value), value));
  byId(name).append(new Option(everything, ''), ...options);
  byId(name).onchange = (event) => update({ [name]: event.target.value });
}

function renderSelect(name, counts, label) {
  const [control, chosen] = [byId(name), state[name]];
  if (![...control.options].some((option) => option.value === chosen)) control.append(new Option('', chosen));
  for (const option of [...control.options].slice(1)) {
    const text = `${clip(label(option.value), 60)} (${number(counts.get(option.value) ?? 0)})`;
    if (option.textContent !== text) option.textContent = text;
  }
  control.value = chosen;
  control.classList.toggle('chosen', chosen !== '');
}

function toggleKind(kind) {
  const chosen = new Set(chosenKinds());
  if (!chosen.delete(kind)) chosen.add(kind);
  update({ kinds: [...chosen].join(',') });
}

function buildKinds() {
  const present = new Set(entries.map((entry) => entry.kind));
  for (const [kind, name] of KINDS) {
    const chip = button('chip', () => toggleKind(kind), name, ' ', el('span', { className: 'count' }));
    if (present.has(kind)) byId('kinds').append(ofKind(kind, chip));
  }
}

function renderKinds(counts) {
  for (const chip of byId('kinds').children) {
    chip.ariaPressed = chosenKinds().includes(chip.dataset.kind);
    chip.lastChild.textContent = number(counts.get(chip.dataset.kind) ?? 0);
  }
}

/** The control that does this goes away with the filter, so the focus needs a new home. */
function dropFilters(changes) {
  update(changes);
  byId('results').focus({ preventScroll: true });
}

/** The filters that have no control of their own to show them. */
function renderNarrowed() {
  const chip = (name, label) => {
    const node = button('chip', () => dropFilters({ [name]: '' }), label, el('span', { className: 'count' }, '×'));
    return Object.assign(node, { ariaLabel: `Remove the filter: ${label}` });
  };
  const period = chosenPeriod();
  const controls = [
    period && chip('period', periodLabel(period)),
    state.session && chip('session', `Session ${state.session.slice(0, 8)}`),
    isFiltered() && button('link', () => dropFilters(NO_FILTERS), 'Clear all'),
  ];
  byId('narrowed').replaceChildren(...controls.filter(Boolean));
}

// The list

const rows = () => [...document.querySelectorAll('.row')];

/** Appends the first items and a button for the next, which bounds the document whatever the size of the store. */
function paginate(parent, items, rowOf, count = PAGE_SIZE) {
  const shown = items.slice(0, count).map((item) => parent.appendChild(rowOf(item)));
  if (items.length <= count) return shown;
  const more = button('more link', () => {
    more.remove();
    const [first] = paginate(parent, items.slice(count), rowOf);
    (first.querySelector('summary') ?? first).focus();
  }, `Show more (${number(items.length - count)} left)`);
  parent.append(more);
  return shown;
}

function emptyState() {
  const notice = (heading, ...rest) => el('div', { className: 'empty' }, el('h2', {}, heading), rest);
  if (!entries.length) {
    const advice = 'Run `afterword import` to bring in your past sessions, then export again.';
    return notice('Nothing here yet', el('p', {}, inline(advice)));
  }
  if (!isFiltered()) return notice('No sessions', el('p', {}, 'No entry in this export comes from a session.'));
  return notice(
    terms.length ? `Nothing matches “${clip(state.query.trim(), 60)}”` : 'Nothing matches these filters',
    el('p', {}, terms.length ? 'Every word must occur. Try fewer or shorter ones.' : 'Try removing one of them.'),
    button('link', () => dropFilters(NO_FILTERS), 'Clear search and filters'));
}

function renderResults(found, count) {
  const view = state.view === 'sessions' ? 'sessions' : 'entries';
  for (const name of ['entries', 'sessions']) {
    byId(`view-${name}`).ariaCurrent = name === view;
    byId(`view-${name}`).lastChild.textContent = number(found[name].length);
  }
  const messages = found.entries.reduce((sum, entry) => sum + isMessage(entry), 0);
  const { length } = found[view];
  const tally = view === 'entries' ? describe(length - messages, messages) : counted(length, 'session');
  byId('status').textContent = length ? tally : 'No results';
  byId('results').replaceChildren();
  paginate(byId('results'), found[view], view === 'entries' ? entryRow : sessionRow, count);
  if (!length) byId('results').append(emptyState());
}

function render(count = PAGE_SIZE) {
  terms = parseQuery(state.query);
  termPattern = patternOf(terms);
  if (byId('query').value !== state.query) byId('query').value = state.query;
  const found = select();
  renderSelect('project', found.projects, projectLabel);
  renderSelect('topic', found.topics, String);
  renderKinds(found.kinds);
  renderChart(found.charted);
  renderNarrowed();
  renderResults(found, count);
}

// Keyboard

function moveInList(step) {
  const all = rows();
  const current = all.findIndex((row) => (row.closest('.session') ?? row).contains(document.activeElement));
  if (current + step === all.length) document.querySelector('#results > .more')?.click();
  else (all[current + step] ?? byId('query')).focus();
}

/** The chart is one tab stop, and the arrows move within it. */
function onChartKey(event) {
  const { previousElementSibling, nextElementSibling, parentElement } = event.target;
  const next = {
    ArrowLeft: previousElementSibling,
    ArrowRight: nextElementSibling,
    Home: parentElement.firstElementChild,
    End: parentElement.lastElementChild,
  }[event.key];
  if (!next || event.altKey) return;
  event.preventDefault();
  for (const bar of parentElement.children) bar.tabIndex = bar === next ? 0 : -1;
  next.focus();
}

function actionFor({ key, target }) {
  if (key === 'Escape') return () => update({ query: '' });
  if (target.id === 'query') return (key === 'Enter' || key === 'ArrowDown') && (() => rows()[0]?.focus());
  if (key === '/') return focusSearch;
  // In a select, letters pick an option.
  if (target.matches('select')) return null;
  if (key === 'j' || key === 'k') return () => moveInList(key === 'j' ? 1 : -1);
  return key === 'Enter' && target.matches('.entry') && (() => target.querySelector('.expander')?.click());
}

function focusSearch() {
  byId('query').focus();
  byId('query').select();
}

function onKey(event) {
  // While an input method composes, Enter, Escape and the arrows are its own.
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
}

// Theme

/** The toggle overrides the system's scheme. Toggling back returns to following it. */
function setUpTheme() {
  const [system, root] = [matchMedia('(prefers-color-scheme: dark)'), document.documentElement.dataset];
  const isDark = () => (root.theme ? root.theme === 'dark' : system.matches);
  const show = () => (byId('theme').ariaPressed = isDark());
  const withStorage = (use) => {
    try {
      use(localStorage);
    } catch {
      // Some browsers deny storage to local files. The choice then lasts until the page closes.
    }
  };
  withStorage((storage) => (root.theme = storage.getItem('afterword-theme') ?? ''));
  byId('theme').onclick = () => {
    const dark = !isDark();
    root.theme = dark === system.matches ? '' : dark ? 'dark' : 'light';
    withStorage((storage) => storage.setItem('afterword-theme', root.theme));
    show();
  };
  system.onchange = show;
  show();
}

// Start

function onResize() {
  if (!chart || chart.width === byId('bars').clientWidth) return;
  buildChart();
  renderChart(select().charted);
}

/** Folds the entries in slices between other work, so that the first keystroke is as quick as the rest. */
function prepareSearch(from = 0) {
  const slice = entries.slice(from, from + 1000);
  slice.forEach(searchable);
  if (slice.length) setTimeout(prepareSearch, 0, from + slice.length);
}

function start() {
  setUpTheme();
  byId('exported').textContent = `Exported ${FULL_DATE.format(parseTime(data.exported_at))}`;
  buildSelect('project', 'All projects', entries.map((entry) => entry.project), projectLabel);
  buildSelect('topic', 'All topics', entries.flatMap((entry) => entry.topics), String);
  buildKinds();
  buildChart();
  byId('query').oninput = (event) => update({ query: event.target.value });
  byId('view-entries').onclick = () => update({ view: 'entries' });
  byId('view-sessions').onclick = () => update({ view: 'sessions' });
  byId('bars').onkeydown = onChartKey;
  document.addEventListener('keydown', onKey);
  addEventListener('resize', onResize);
  addEventListener('popstate', restore);
  history.scrollRestoration = 'manual';
  restore();
  setTimeout(prepareSearch, 50);
}

start();
