// The filter by time: a week from a list, or any range of days

/** The ends of a period that is open on one side. */
const ALL_TIME = { start: 0, end: Date.UTC(5000, 1) };
const [DAYS, WEEKS] = UNITS;

const periodValue = ({ start, end }) => (start === ALL_TIME.start && end === ALL_TIME.end ? '' : `${start}-${end}`);

function chosenPeriod(filters = state) {
  const [, start, end] = /^(\d{1,14})-(\d{1,14})$/.exec(filters.period) ?? [];
  return start ? { start: Number(start), end: Number(end) } : null;
}

function periodLabel({ start, end }) {
  if (start === ALL_TIME.start) return `Until ${DATE.format(end - 1)}`;
  if (end === ALL_TIME.end) return `From ${DATE.format(start)}`;
  return start < end ? DATE.formatRange(start, end - 1) : `${DATE.format(start)} back to ${DATE.format(end - 1)}`;
}

/** The weeks that have entries, newest first. */
function activeWeeks() {
  const weeks = [];
  for (const at of Float64Array.from(plausibleTimes()).sort().reverse()) {
    if (at >= weeks.at(-1)?.start) continue;
    const [start, end] = [0, 1].map((n) => WEEKS.edge(new Date(at), n).getTime());
    weeks.push({ start, end });
  }
  return weeks;
}

/** The start of the nth day after the one in a date field, in local time. */
function dayIn(field, n) {
  return field.value ? DAYS.edge(new Date(`${field.value}T12:00`), n).getTime() : null;
}

function onDateChange({ target }) {
  // While a year is being typed, it is 2, then 20, then 202.
  if (target.value && target.value < '1971') return;
  const start = dayIn(byId('from'), 0) ?? ALL_TIME.start;
  const end = dayIn(byId('to'), 1) ?? ALL_TIME.end;
  update({ period: periodValue({ start, end }) }, target.id);
}

function buildPeriod() {
  const weeks = activeWeeks().map((week) => new Option(periodLabel(week), periodValue(week)));
  byId('week').append(new Option('Pick a week', ''), ...weeks);
  byId('week').onchange = (event) => update({ period: event.target.value });
  for (const field of [byId('from'), byId('to')]) {
    field.onchange = onDateChange;
    field.onblur = finishEditing;
  }
}

function dateValue(at) {
  return new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

function renderPeriod() {
  const { start, end } = chosenPeriod() ?? ALL_TIME;
  const values = {
    from: start === ALL_TIME.start ? '' : dateValue(start),
    to: end === ALL_TIME.end ? '' : dateValue(end - 1),
  };
  for (const [id, value] of Object.entries(values)) {
    // Setting the field that is being typed in would lose the digits so far.
    if (id !== editedField) byId(id).value = value;
  }
  const isWeek = [...byId('week').options].some((option) => option.value === state.period);
  byId('week').value = isWeek ? state.period : '';
}
