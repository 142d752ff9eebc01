// The controls and the list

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
