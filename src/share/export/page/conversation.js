// The turns of a session, and what was said in each

const CLOCK = dateFormat({ timeStyle: 'short' });

const isMarked = (entry) => String(entry.id) === state.mark;

function matchesBadge(count) {
  return count > 0 && el('span', { className: 'badge matches' }, counted(count, 'match', 'matches'));
}

/** A disclosure that builds its content when first opened. Its `expand` does so at once. */
function disclosure({ key, className, isOpen }, summary, content) {
  const node = keyed(key, el('details', { className }, summary));
  node.expand = () => {
    if (node.children.length === 1) node.append(el('div', { className: 'inside' }, content()));
    node.open = true;
  };
  node.ontoggle = () => node.open && node.expand();
  if (wasOpen(key) ?? isOpen) node.expand();
  return node;
}

/** In the order in which they were said. A memory follows its message, and the summary comes last. */
function inOrder({ entries: all, isLoose }) {
  if (isLoose) return all.sort((a, b) => a.at - b.at || a.id - b.id);
  const isSummary = (entry) => entry.kind === 'summary';
  return all.sort((a, b) =>
    isSummary(a) - isSummary(b) || a.stored.position - b.stored.position || isMessage(b) - isMessage(a) || a.id - b.id);
}

function speakerOf(entry) {
  if (!isMessage(entry)) return labelOf(entry);
  if (entry.stored.agent) return isPrompt(entry) ? 'to the agent' : 'agent';
  return entry.stored.role ?? entry.kind;
}

function saidMeta(entry) {
  return el('div', { className: 'meta' },
    el('span', { className: 'kind' }, speakerOf(entry)),
    el('time', { title: FULL_DATE.format(entry.at) }, CLOCK.format(entry.at)),
    el('span', {}, highlighted(`#${entry.id}`)));
}

function saidCard(entry) {
  const className = ['said', isPrompt(entry) && 'prompt', isMarked(entry) && 'target'].filter(Boolean).join(' ');
  return entryCard(entry, { className, meta: saidMeta }, wasOpen(entry.key) ?? false);
}

function conversationOf(turn) {
  if (!turn.entries.length) return el('p', { className: 'absent' }, 'Nothing that this agent said was recorded.');
  const hasDialogue = turn.entries.some(isMessage);
  return inOrder(turn).map((entry) => {
    // Beside the dialogue that it quotes, a summary has only its facts to add.
    const repeats = entry.kind === 'summary' && hasDialogue && !isMarked(entry) && !hits.has(entry);
    return repeats ? entryFacts(entry.stored, Infinity) : saidCard(entry);
  });
}

function oneLine(text) {
  const line = text.slice(0, 2 * LABEL_LENGTH).replace(/\s+/g, ' ');
  // Languages without spaces are cut anywhere.
  const gap = line.lastIndexOf(' ', LABEL_LENGTH);
  return clip(line, line.length > LABEL_LENGTH && gap > LABEL_LENGTH / 2 ? gap : LABEL_LENGTH);
}

/** What a turn is about, from the best source that the export holds. */
function subjectOf(turn) {
  const all = inOrder(turn);
  const { asked } = splitSummary(all.find((entry) => entry.kind === 'summary')?.text);
  const prompt = all.find(isPrompt)?.text;
  const request = turn.agent ? turn.agent.task || asked || prompt : prompt || asked;
  return oneLine(request || all[0]?.title || all[0]?.text || 'No task recorded');
}

function turnLabel(turn) {
  if (turn.isLoose) return el('span', { className: 'absent' }, 'Outside any turn');
  const subject = inline(subjectOf(turn));
  if (turn.agent) {
    return [el('span', { className: 'badge agent-type' }, highlighted(turn.agent.type ?? 'agent')), subject];
  }
  const typedMidTurn = inOrder(turn).filter(isPrompt).slice(1);
  return [subject, typedMidTurn.map(({ text }) => el('span', { className: 'later' }, 'Then: ', inline(oneLine(text))))];
}

function turnAside(turn) {
  if (!turn.agent) return MOMENT.format(turn.at);
  if (turn.entries.every(isPrompt)) return 'no report';
  const messages = turn.entries.filter(isMessage);
  if (messages.length === 1) return isPrompt(messages[0]) ? 'no report' : 'report';
  return messages.length ? counted(messages.length, 'message') : MOMENT.format(turn.at);
}

const hitsIn = (turn) => turn.entries.filter((entry) => hits.has(entry)).length;

/** A turn or an agent's run, and below it the agents that it started. Those in `opened` begin open. */
function turnNode(turn, opened) {
  const summary = el('summary', {},
    el('span', { className: 'label', dir: 'auto' }, matchesBadge(hitsIn(turn)), turnLabel(turn)),
    el('span', { className: 'aside' }, turnAside(turn)));
  const className = `node ${turn.agent ? 'agent' : 'turn'}${turn.entries.some(isMarked) ? ' target' : ''}`;
  const options = { key: turn.key, className, isOpen: opened.includes(turn) };
  const node = disclosure(options, summary, () => conversationOf(turn));
  const children = turn.children.map((child) => turnNode(child, opened));
  return [node, children.length > 0 && el('div', { className: 'agents' }, children)];
}
