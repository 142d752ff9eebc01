// The list of results

/** The entries that the search found, for sessions to point out. */
let hits = new Set();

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

function filterName(name) {
  const value = clip(state[name].trim(), 60);
  if (name === 'query') return `the search “${value}”`;
  if (name === 'kinds') return `the kind “${chosenKinds().map((kind) => KINDS.get(kind)).join(', ')}”`;
  if (name === 'period') return `the period “${periodLabel(chosenPeriod() ?? ALL_TIME)}”`;
  if (name === 'session') return `the session ${shortId(value)}`;
  return `the ${name} “${{ project: projectLabel, type: typeLabel, topic: String }[name](value)}”`;
}

const notice = (heading, ...rest) => el('div', { className: 'empty' }, el('h2', {}, heading), rest);

/** Says which filter leaves nothing, by trying the others without it. */
function noMatches(view) {
  const clear = button('link', () => dropFilters(NO_FILTERS), 'Clear search and filters');
  const count = (filters) => select(filters)[view].length;
  if (terms.length && !count({ ...DEFAULTS, query: state.query })) {
    const advice = el('p', {}, 'Every word must occur. Try fewer or shorter ones.');
    return notice(`Nothing matches “${clip(state.query.trim(), 60)}”`, advice, clear);
  }
  const remedies = activeFilters().map((name) => {
    const found = count({ ...state, [name]: '' });
    const gain = view === 'entries' ? counted(found, 'entry', 'entries') : counted(found, 'session');
    return found > 0 && button('link', () => dropFilters({ [name]: '' }), `Remove ${filterName(name)} to see ${gain}`);
  });
  const names = new Intl.ListFormat('en').format(activeFilters().map(filterName));
  return notice(`Nothing matches ${names}`, remedies, clear);
}

function emptyState(view) {
  if (!entries.length) {
    const advice = 'Run `afterword import` to bring in your past sessions, then export again.';
    return notice('Nothing here yet', el('p', {}, inline(advice)));
  }
  if (view === 'sessions' && !sessions.length) {
    return notice('No sessions', el('p', {}, 'No entry in this export comes from a session.'));
  }
  return noMatches(view);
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
  if (!length) {
    byId('results').append(emptyState(view));
  } else if (view === 'entries') {
    paginate(byId('results'), ordered(found.entries), entryRow, count);
  } else {
    // A session that is found by its id has no match to point out.
    const hasWords = (entry) => terms.some((term) => !startsId(entry.session, term));
    hits = new Set(found.entries.filter(hasWords));
    paginate(byId('results'), found.sessions, sessionRow, count);
  }
}

function render(count = PAGE_SIZE) {
  terms = parseQuery(state.query);
  termPattern = patternOf(terms);
  if (byId('query').value !== state.query) byId('query').value = state.query;
  const found = select(state);
  renderSelect('project', found.projects, projectLabel);
  renderSelect('type', found.types, typeLabel);
  renderSelect('topic', found.topics, String);
  renderKinds(found.kinds);
  renderChart(found.charted);
  renderPeriod();
  renderNarrowed();
  renderResults(found, count);
}
