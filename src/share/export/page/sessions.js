// Sessions

/** A common word matches in every turn, and opening them all would bury the outline. */
const MAX_OPENED_TURNS = 5;

function titleOf({ id, summary, roots }) {
  const { asked, result } = splitSummary(summary?.text);
  const first = roots.find((turn) => turn.entries.some(isPrompt)) ?? roots[0];
  const title = summary?.stored.session_title || asked || (first && subjectOf(first)) || result;
  return oneLine(title || `Session ${shortId(id)}`);
}

/** The turn of the marked entry, or else the first turns that match. */
function turnsToOpen(session) {
  const turns = [...session.turns.values()];
  if (state.mark) return turns.filter((turn) => turn.entries.some(isMarked));
  return turns.filter(hitsIn).sort((a, b) => a.at - b.at).slice(0, MAX_OPENED_TURNS);
}

function sessionTree(session) {
  const opened = turnsToOpen(session);
  const tree = el('div', { className: 'tree' }, session.roots.map((turn) => turnNode(turn, opened)));
  const nodes = () => tree.querySelectorAll('details');
  const toggles = [
    button('link', () => nodes().forEach((node) => node.expand()), 'Expand all'),
    button('link', () => nodes().forEach((node) => (node.open = false)), 'Collapse all'),
  ];
  const { commits, pull_requests: pullRequests } = session.summary?.stored ?? {};
  return [
    facts(fact('Session', [session.id]), fact('Commits', commits), fact('Pull requests', pullRequests)),
    el('div', { className: 'actions' },
      button('link', () => navigate({ session: session.id }), 'Show its entries'),
      session.roots.length > 0 && toggles),
    tree,
  ];
}

function sessionMeta({ id, project, at, summary, turns }) {
  const all = [...turns.values()];
  const agents = all.filter((turn) => turn.agent).length;
  const tally = (count, name) => count > 0 && el('span', {}, counted(count, name));
  return el('span', { className: 'meta' },
    matchesBadge(all.reduce((sum, turn) => sum + hitsIn(turn), Number(hits.has(summary)))),
    el('span', {}, highlighted(projectLabel(project))),
    tally(all.filter((turn) => !turn.agent && !turn.isLoose).length, 'turn'),
    tally(summary?.stored.commits?.length, 'commit'),
    tally(summary?.stored.pull_requests?.length, 'pull request'),
    agents > 0 && el('span', { className: 'badge agent-type' }, counted(agents, 'agent')),
    timeOf(at),
    sessionIdOf(id));
}

function sessionRow(session) {
  const [title, { result }] = [titleOf(session), splitSummary(session.summary?.text)];
  const summary = el('summary', { className: 'row' },
    el('span', { className: 'heading', dir: 'auto' }, inline(title)),
    result !== title && result && el('p', { className: 'text', dir: 'auto' }, inline(preview(result))),
    sessionMeta(session));
  const options = { key: `session ${session.id}`, className: 'session', isOpen: Boolean(state.session) };
  return disclosure(options, summary, () => sessionTree(session));
}

/** The search comes along, so that its matches stay marked. */
function showInSession(entry) {
  navigate({ view: 'sessions', session: entry.session, mark: String(entry.id), query: state.query });
}

/** Scrolls to the marked entry, with some of what came before it. Returns whether there is one. */
function revealMark() {
  const card = document.querySelector('.said.target');
  if (!card) return false;
  card.focus({ preventScroll: true });
  scrollBy(0, card.getBoundingClientRect().top - innerHeight / 3);
  return true;
}
