// The chart

const SHORT_DAY = dateFormat({ month: 'short', day: 'numeric' });
const SHORT_MONTH = dateFormat({ month: 'short', year: 'numeric' });

/** `edge` gives the start of the nth period after the one that holds a date, in local time. Weeks start on Monday. */
const UNITS = [
  { name: 'day', days: 1, tick: SHORT_DAY, edge: (d, n) => new Date(d.getFullYear(), d.getMonth(), d.getDate() + n) },
  {
    name: 'week', days: 7, tick: SHORT_DAY,
    edge: (d, n) => new Date(d.getFullYear(), d.getMonth(), d.getDate() - ((d.getDay() + 6) % 7) + 7 * n),
  },
  { name: 'month', days: 30, tick: SHORT_MONTH, edge: (d, n) => new Date(d.getFullYear(), d.getMonth() + n) },
  { name: 'year', days: 365, tick: dateFormat({ year: 'numeric' }), edge: (d, n) => new Date(d.getFullYear() + n, 0) },
];
const MIN_BARS = 14;
const BAR_WIDTH = 11;
const TICK_WIDTH = 90;
let chart = null;

/** One entry with a broken clock must not squeeze all the others into a single bar. */
function plausibleTimes() {
  const [earliest, latest] = [Date.UTC(2020, 0), parseTime(data.exported_at) + 365 * DAY];
  return entries.map((entry) => entry.at).filter((at) => at >= earliest && at <= latest);
}

function timeSpan() {
  const times = plausibleTimes();
  if (!times.length) return null;
  return { first: times.reduce((a, b) => Math.min(a, b)), last: times.reduce((a, b) => Math.max(a, b)) };
}

/** The axis covers the whole export, so that it holds still while the filters change. */
function buildChart() {
  const span = timeSpan();
  byId('activity').hidden = !span;
  if (!span) return;
  const width = byId('bars').clientWidth;
  const unit = UNITS.find(({ days }) => (span.last - span.first) / (days * DAY) < width / BAR_WIDTH) ?? UNITS.at(-1);
  const edge = (n) => unit.edge(new Date(span.last), n).getTime();
  const bins = [];
  for (let n = 0; edge(n + 1) > span.first || (unit.name === 'day' && bins.length < MIN_BARS); n--) {
    bins.unshift({ start: edge(n), end: edge(n + 1) });
  }
  chart = { unit, bins, width };
  const step = Math.ceil((bins.length * TICK_WIDTH) / width);
  const hasTick = (index) => index % step === 0 && bins.length - index > step * 0.6;
  byId('activity-title').textContent = `Activity by ${unit.name}`;
  byId('bars').replaceChildren(...bins.map(barOf));
  byId('axis').replaceChildren(...bins.map((bin, i) => el('span', {}, hasTick(i) && unit.tick.format(bin.start))));
}

function barOf(bin, index, bins) {
  const bar = button('bar', (event) => choosePeriod(bin, event.shiftKey));
  bar.tabIndex = index === bins.length - 1 ? 0 : -1;
  bar.onpointerenter = bar.onfocus = () => showReadout(bin);
  bar.onpointerleave = bar.onblur = () => showReadout(null);
  return Object.assign(bin, { bar, label: periodLabel(bin) }).bar;
}

function showReadout(bin) {
  byId('readout').textContent = bin ? bin.bar.ariaLabel : chart.hint;
}

function choosePeriod(bin, extend) {
  const other = (extend && chosenPeriod()) || bin;
  const period = periodValue({ start: Math.min(bin.start, other.start), end: Math.max(bin.end, other.end) });
  update({ period: period === state.period ? '' : period });
  showReadout(bin);
}

function describe(memories, messages) {
  const parts = [memories && counted(memories, 'memory', 'memories'), messages && counted(messages, 'message')];
  return parts.filter(Boolean).join(', ') || 'nothing';
}

function binOf(at) {
  let [low, high] = [0, chart.bins.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (at >= chart.bins[middle].end) low = middle + 1;
    else high = middle;
  }
  return at >= chart.bins[low]?.start ? chart.bins[low] : null;
}

function stackOf({ counts, total }, peak) {
  const stack = el('span', { className: 'stack' });
  stack.style.height = total ? `max(3px, ${(100 * total) / peak}%)` : '0';
  for (const kind of KINDS.keys()) {
    if (counts.has(kind)) stack.appendChild(ofKind(kind, el('span'))).style.flexGrow = counts.get(kind);
  }
  return stack;
}

function renderChart(charted) {
  if (!chart) return;
  for (const bin of chart.bins) Object.assign(bin, { counts: new Map(), total: 0 });
  for (const entry of charted) {
    const bin = binOf(entry.at);
    if (!bin) continue;
    increment(bin.counts, entry.kind);
    bin.total++;
  }
  const [peak, period] = [Math.max(...chart.bins.map((bin) => bin.total)), chosenPeriod()];
  for (const bin of chart.bins) {
    const messages = bin.counts.get('message') ?? 0;
    bin.bar.ariaLabel = `${bin.label}: ${describe(bin.total - messages, messages)}`;
    bin.bar.ariaPressed = period !== null && bin.start < period.end && bin.end > period.start;
    bin.bar.replaceChildren(stackOf(bin, peak));
  }
  chart.hint = peak ? `Peak ${number(peak)} · pick a bar to filter` : '';
  showReadout(null);
}
