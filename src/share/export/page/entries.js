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
