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
