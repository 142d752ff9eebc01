// The entries, and the sessions that are put together from them

/** Real trees are a few levels deep. This bounds a made-up one, and breaks its cycles. */
const MAX_DEPTH = 32;
const SUMMARY_TYPES = ['turn', 'agent', 'session'];

const isMessage = (entry) => entry.kind === 'message';
const isPrompt = (entry) => isMessage(entry) && entry.stored.role === 'user';

function typeLabel(type) {
  return SUMMARY_TYPES.includes(type) ? `${type} summary` : type.replaceAll('_', ' ');
}

function labelOf({ kind, type, stored }) {
  if (kind === 'message') return stored.role ? `${stored.role} message` : kind;
  if (!type || type === 'general') return kind;
  return kind === 'summary' || kind === 'commit' ? typeLabel(type) : `${kind} · ${typeLabel(type)}`;
}

/** Every entry gets every field, which keeps the loop over all of them fast. */
function loadEntry(stored) {
  const { id, kind, type = '', title = '', text = '', project = GLOBAL, topics = [] } = stored;
  const rank = isMessage(stored) ? 3 : stored.replaced_by ? 2 : stored.pinned ? 0 : 1;
  const [at, session] = [parseTime(stored.created_at), stored.session_id ?? ''];
  return { id, key: `entry ${id}`, kind, type, title, text, project, topics, session, rank, at, stored, folded: null };
}

/** A type is found by its name in the singular and the plural. */
function typeWords(type) {
  if (!type || type === 'general' || SUMMARY_TYPES.includes(type)) return [type];
  const name = typeLabel(type);
  const plural = name.endsWith('y') ? `${name.slice(0, -1)}ies` : name.endsWith('x') ? `${name}es` : `${name}s`;
  return [type, name, plural];
}

/** Folded on first use, so that loading does not wait for it. */
function searchable(entry) {
  if (entry.folded) return entry.folded;
  const { project, files, decisions, commits, pull_requests, session_title, agent } = entry.stored;
  const title = fold([entry.title, session_title, ...typeWords(entry.type)].join('\n'));
  const rest = [entry.text, project, entry.topics, files, decisions, commits, pull_requests, agent?.type];
  entry.folded = { title, all: `${title}\n${fold(rest.flat().join('\n'))}` };
  return entry.folded;
}

/** The two halves of "Asked: …\nResult: …". Other text is all result. */
function splitSummary(text = '') {
  const [, asked = '', result = text] = /^Asked: (.*)\nResult: ([^]*)$/.exec(text) ?? [];
  return { asked, result };
}

// Sessions

/** The turn with this number, which is made on first use. Entries that are in no turn share one. */
function turnIn(session, turnNumber, at) {
  if (!session.turns.has(turnNumber)) {
    const isLoose = turnNumber === undefined;
    session.turns.set(turnNumber, { key: '', at, isLoose, entries: [], agent: null, parent: null, children: [] });
  }
  const turn = session.turns.get(turnNumber);
  turn.at = Math.min(turn.at, at);
  return turn;
}

function addEntry(session, entry) {
  session.at = Math.min(session.at, entry.at);
  if (entry.type === 'session' && entry.kind === 'summary' && !session.summary) {
    session.summary = entry;
    return;
  }
  const turn = turnIn(session, entry.stored.turn, entry.at);
  turn.key ||= `turn ${entry.id}`;
  if (!turn.isLoose) turn.agent ??= entry.stored.agent;
  turn.entries.push(entry);
}

function addAgent(session, run) {
  const turn = turnIn(session, run.turn, parseTime(run.started_at));
  turn.key = `agent ${session.id} ${run.id}`;
  turn.agent = run;
  session.tasks += fold(`${run.id} ${run.type ?? ''} ${run.task ?? ''}\n`);
}

function canAdopt(parent, child) {
  let depth = 0;
  for (let above = parent; above; above = above.parent) {
    if (above === child || ++depth > MAX_DEPTH) return false;
  }
  return true;
}

/** Puts each agent below the turn that started it, or at the top if that turn is not on the page. */
function growTree(session) {
  for (const turn of [...session.turns.values()].sort((a, b) => a.at - b.at)) {
    const parent = session.turns.get(turn.agent?.parent_turn ?? null);
    if (parent && canAdopt(parent, turn)) turn.parent = parent;
    (turn.parent?.children ?? session.roots).push(turn);
  }
}

function loadSessions() {
  const found = new Map();
  for (const entry of entries) {
    const { session: id, project, at } = entry;
    if (!id) continue;
    if (!found.has(id)) found.set(id, { id, project, at, summary: null, turns: new Map(), roots: [], tasks: '' });
    const session = found.get(id);
    if (session.project === GLOBAL) session.project = project;
    addEntry(session, entry);
  }
  for (const run of data.agents) addAgent(found.get(run.session_id), run);
  found.forEach(growTree);
  return [...found.values()].sort((a, b) => b.at - a.at);
}

const data = JSON.parse(byId('data').textContent);
const entries = data.entries.map(loadEntry).sort((a, b) => a.rank - b.rank || b.at - a.at || b.id - a.id);
const entryIds = new Set(entries.map((entry) => entry.id));
const sessions = loadSessions();
