// The data, the state of the view, and filtering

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
