// The keyboard, the theme, and starting up

function moveInList(step) {
  const all = rows();
  const current = all.findIndex((row) => (row.closest('.session') ?? row).contains(document.activeElement));
  if (current + step === all.length) document.querySelector('#results > .more')?.click();
  else (all[current + step] ?? byId('query')).focus();
}

/** The chart is one tab stop, and the arrows move within it. */
function onChartKey(event) {
  const { previousElementSibling, nextElementSibling, parentElement } = event.target;
  const next = {
    ArrowLeft: previousElementSibling,
    ArrowRight: nextElementSibling,
    Home: parentElement.firstElementChild,
    End: parentElement.lastElementChild,
  }[event.key];
  if (!next || event.altKey) return;
  event.preventDefault();
  for (const bar of parentElement.children) bar.tabIndex = bar === next ? 0 : -1;
  next.focus();
}

function actionFor({ key, target }) {
  if (key === 'Escape') return state.query && (() => update({ query: '' }));
  if (target.id === 'query') return (key === 'Enter' || key === 'ArrowDown') && (() => rows()[0]?.focus());
  if (key === '/') return focusSearch;
  // In a select, letters pick an option.
  if (target.matches('select')) return null;
  if (key === 'j' || key === 'k') return () => moveInList(key === 'j' ? 1 : -1);
  return key === 'Enter' && target.matches('.entry') && (() => target.querySelector('.expander')?.click());
}

function focusSearch() {
  byId('query').focus();
  byId('query').select();
}

function onKey(event) {
  // While an input method composes, Enter, Escape and the arrows are its own.
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
}

// Theme

/** The toggle overrides the system's scheme. Toggling back returns to following it. */
function setUpTheme() {
  const [system, root] = [matchMedia('(prefers-color-scheme: dark)'), document.documentElement.dataset];
  const isDark = () => (root.theme ? root.theme === 'dark' : system.matches);
  const show = () => (byId('theme').ariaPressed = isDark());
  withStorage('localStorage', (storage) => (root.theme = storage.getItem('afterword-theme') ?? ''));
  byId('theme').onclick = () => {
    const dark = !isDark();
    root.theme = dark === system.matches ? '' : dark ? 'dark' : 'light';
    withStorage('localStorage', (storage) => storage.setItem('afterword-theme', root.theme));
    show();
  };
  system.onchange = show;
  show();
}

// Start

function onResize() {
  if (!chart || chart.width === byId('bars').clientWidth) return;
  buildChart();
  renderChart(select(state).charted);
}

/** Folds the entries in slices between other work, so that the first keystroke is as quick as the rest. */
function prepareSearch(from = 0) {
  const slice = entries.slice(from, from + 1000);
  slice.forEach(searchable);
  if (slice.length) setTimeout(prepareSearch, 0, from + slice.length);
}

function showLeftOut() {
  if (!data.left_out) return;
  const { messages, until, limit_bytes: limit } = data.left_out;
  const notice = `A page holds the newest ${limit / 1e6} MB of dialogue, so this one leaves out ` +
    `${counted(messages, 'message')} up to ${DATE.format(until)}. Every memory is here. ` +
    'For older dialogue, export with `--until` or `--project`.';
  byId('left-out').append(el('p', {}, inline(notice)));
  byId('left-out').hidden = false;
}

function start() {
  setUpTheme();
  byId('exported').textContent = `Exported ${FULL_DATE.format(parseTime(data.exported_at))}`;
  buildSelect('project', 'All projects', entries.map((entry) => entry.project), projectLabel);
  buildSelect('topic', 'All topics', entries.flatMap((entry) => entry.topics), String);
  buildSelect('type', 'All types', entries.map((entry) => entry.type).filter(Boolean), typeLabel);
  buildKinds();
  buildChart();
  buildPeriod();
  showLeftOut();
  byId('query').oninput = (event) => update({ query: event.target.value }, 'query');
  byId('query').onblur = finishEditing;
  byId('view-entries').onclick = () => update({ view: 'entries' });
  byId('view-sessions').onclick = () => update({ view: 'sessions' });
  byId('bars').onkeydown = onChartKey;
  document.addEventListener('keydown', onKey);
  addEventListener('resize', onResize);
  setUpHistory();
  setTimeout(prepareSearch, 50);
}

start();
