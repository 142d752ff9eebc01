// The controls of the filters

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
    state.session && chip('session', `Session ${shortId(state.session)}`),
    activeFilters().length > 0 && button('link', () => dropFilters(NO_FILTERS), 'Clear all'),
  ];
  byId('narrowed').replaceChildren(...controls.filter(Boolean));
}
