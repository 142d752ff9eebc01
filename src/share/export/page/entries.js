// Entries

/** Many titles only repeat how the text begins, and are then left out. */
function headingAndBody({ kind, type, title, text, stored }) {
  if (type === 'session' && stored.session_title) return { heading: stored.session_title, body: text };
  if (kind === 'commit') {
    const [subject, ...rest] = text.split('\n');
    return { heading: subject, body: rest.join('\n').trim() };
  }
  const { asked, result } = splitSummary(text);
  if (kind === 'summary' && asked) return { heading: asked, body: result };
  const letters = (words) => fold(words).replace(/[^\p{L}\p{N}]/gu, '');
  const repeats = letters(text.slice(0, 2 * title.length + 20)).startsWith(letters(title));
  return { heading: repeats ? '' : title, body: text };
}

const badge = (text) => el('span', { className: 'badge' }, text);
const projectLabel = (project) => (project === GLOBAL ? 'Global' : project);

const isNamed = (id) => terms.some((term) => startsId(id, term));

/** The start of a session's id, or all of it while it is searched for. */
function sessionIdOf(id) {
  return el('span', { title: id }, isNamed(id) ? highlighted(id) : shortId(id));
}

function entryMeta(entry) {
  const { agent, author, pinned, model, sighting_count: sightings } = entry.stored;
  return el('div', { className: 'meta' },
    el('span', { className: 'kind' }, labelOf(entry)),
    el('span', {}, highlighted(projectLabel(entry.project))),
    agent && el('span', {}, highlighted(`${agent.type ?? 'sub'} agent`)),
    author && badge(`From ${author}`),
    pinned && badge('Pinned'),
    sightings > 1 && badge(`Seen ${number(sightings)} times`),
    model && badge(`Written by ${model}`),
    isNamed(entry.session) && sessionIdOf(entry.session),
    timeOf(entry.at),
    el('span', {}, highlighted(`#${entry.id}`)));
}

/** One line of a definition list. If it has to be cut, the items that match go first. */
function fact(name, items = [], limit = Infinity) {
  if (!items.length) return null;
  const shown = items.length > limit ? [...items].sort((a, b) => hasAny(b) - hasAny(a)).slice(0, limit) : items;
  const rest = items.length > limit && el('span', { className: 'aside' }, ` and ${items.length - limit} more`);
  const value = name === 'Files'
    ? el('dd', { className: 'files' }, highlighted(shown.join(', ')), rest)
    : el('dd', {}, shown.map((item) => el('p', {}, inline(item))), rest);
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

function entryFacts(stored, limit) {
  const { files, decisions, commits, pull_requests, replaced_by, may_replace, may_be_replaced_by } = stored;
  return facts(
    fact('Files', files, limit),
    fact('Decided', decisions, limit),
    fact('Commits', commits, limit),
    fact('Pull requests', pull_requests, limit),
    relation('Replaced by', replaced_by && [replaced_by]),
    relation('May replace', may_replace),
    relation('May be replaced by', may_be_replaced_by));
}

function entryLinks(entry) {
  const choose = (topic) => () => {
    update({ topic });
    byId('topic').focus();
  };
  const topics = entry.topics.map((topic) => button('topic', choose(topic), highlighted(topic)));
  const toSession = entry.session && button('link', () => showInSession(entry), 'Show in session');
  return { topics, toSession };
}

/** Swaps a card for its longer or shorter self, and keeps the line that was being read where it is. */
function swapCard(card, other) {
  // A preview that does not begin at the top begins at the first match.
  const anchorTop = (node) => (node.querySelector('.text mark') ?? node).getBoundingClientRect().top;
  const before = anchorTop(card);
  card.replaceWith(other);
  scrollBy(0, anchorTop(other) - before);
  other.focus({ preventScroll: true });
  if (other.dataset.open === 'false') other.scrollIntoView({ block: 'nearest' });
}

/** An entry that can be expanded. `frame` has what differs between the list and a conversation. */
function entryCard(entry, frame, expanded) {
  const { heading, body } = headingAndBody(entry);
  const { files, decisions, commits, pull_requests, replaced_by } = entry.stored;
  const short = preview(body);
  const lists = [files, decisions, commits, pull_requests];
  const isLong = short !== body || lists.some((list) => list?.length > PREVIEW.facts);
  const toggle = () => swapCard(card, entryCard(entry, frame, !expanded));
  const expander = isLong && button('link expander', toggle, expanded ? 'Show less' : 'Show all');
  if (expander) expander.ariaExpanded = expanded;
  const { topics = [], toSession } = frame.links?.(entry) ?? {};
  const hasActions = topics.length > 0 || expander || toSession;
  const card = el('article', { className: `entry ${frame.className}`, tabIndex: -1 },
    frame.meta(entry),
    heading && el('h3', { dir: 'auto' }, inline(heading)),
    body && markdown(expanded ? body : short),
    entryFacts(entry.stored, expanded ? Infinity : PREVIEW.facts),
    hasActions && el('div', { className: 'actions' }, el('div', { className: 'topics' }, topics), expander, toSession));
  card.classList.toggle('replaced', Boolean(replaced_by));
  card.dataset.open = expanded;
  return keyed(entry.key, ofKind(entry.kind, card));
}

function entryRow(entry) {
  return entryCard(entry, { className: 'row', meta: entryMeta, links: entryLinks }, wasOpen(entry.key) ?? false);
}
