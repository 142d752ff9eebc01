// The state of the view, and the browser's history. The address holds what is shown, so that it can be bookmarked.
// Each step of the history also has a place: how far it was scrolled, and what was open and had the focus.

const NO_FILTERS = { query: '', project: '', type: '', topic: '', kinds: '', period: '', session: '' };
/** `mark` is the id of the entry that a session was opened at. */
const DEFAULTS = { view: 'entries', ...NO_FILTERS, mark: '' };
const PLACES_KEY = 'afterword-places';
const MAX_PLACES = 50;

let state = DEFAULTS;
let terms = [];
let termPattern = null;
let places = new Map();
/** The id of the current step of the history. */
let stepId = null;
/** The field that is being typed in. All that is typed there at one go is one step. */
let editedField = null;

const chosenKinds = (filters = state) => filters.kinds.split(',').filter((kind) => KINDS.has(kind));
const activeFilters = () => Object.keys(NO_FILTERS).filter((name) => state[name]);
const keyedNodes = () => [...document.querySelectorAll('[data-key]')];

/** Whether a row was open when this step was last left. Undefined if it was not shown. */
const wasOpen = (key) => places.get(stepId)?.open[key];

function savePlace() {
  if (!stepId) return;
  const open = keyedNodes().map((node) => [node.dataset.key, node.open ?? node.dataset.open === 'true']);
  places.delete(stepId);
  places.set(stepId, {
    scroll: scrollY,
    rows: rows().length,
    open: Object.fromEntries(open),
    focus: document.activeElement?.closest('[data-key]')?.dataset.key,
  });
  if (places.size > MAX_PLACES) places.delete(places.keys().next().value);
}

function storePlaces() {
  savePlace();
  withStorage('sessionStorage', (storage) => storage.setItem(PLACES_KEY, JSON.stringify([...places])));
}

/** Begins a step that has no place yet. */
function beginStep(method) {
  stepId = Math.random().toString(36).slice(2);
  const changed = Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name]);
  try {
    history[method]({ stepId }, '', `#${new URLSearchParams(changed)}`);
  } catch {
    // Browsers limit how often the address may change, and the page works without it.
  }
}

/** Changes some filters. `field` names the field in which they were typed, if they were. */
function update(changes, field = null) {
  if (Object.entries(changes).every(([name, value]) => state[name] === value)) return;
  const continues = field !== null && field === editedField;
  if (!continues) savePlace();
  editedField = field;
  state = { ...state, mark: '', ...changes };
  beginStep(continues ? 'replaceState' : 'pushState');
  render();
  if (scrollY > byId('results').offsetTop) scrollTo(0, 0);
}

function finishEditing() {
  editedField = null;
}

/** Goes to another list. */
function navigate(changes) {
  update({ ...DEFAULTS, ...changes });
  scrollTo(0, 0);
  if (!revealMark()) rows()[0]?.focus();
}

/** Shows the step that Back, Forward, a reload or a bookmark has led to. */
function restore() {
  savePlace();
  finishEditing();
  const saved = new URLSearchParams(location.hash.slice(1));
  state = Object.fromEntries(Object.entries(DEFAULTS).map(([name, value]) => [name, saved.get(name) ?? value]));
  stepId = history.state?.stepId;
  if (!stepId) beginStep('replaceState');
  const place = places.get(stepId);
  render(Math.max(PAGE_SIZE, place?.rows ?? 0));
  if (!place) {
    revealMark();
    return;
  }
  const focused = keyedNodes().find((node) => node.dataset.key === place.focus);
  (focused?.querySelector('summary') ?? focused)?.focus({ preventScroll: true });
  scrollTo(0, place.scroll);
}

function setUpHistory() {
  history.scrollRestoration = 'manual';
  withStorage('sessionStorage', (storage) => (places = new Map(JSON.parse(storage.getItem(PLACES_KEY)))));
  addEventListener('popstate', restore);
  addEventListener('pagehide', storePlaces);
  // A phone may discard a hidden tab without a `pagehide`.
  document.addEventListener('visibilitychange', storePlaces);
  restore();
}
