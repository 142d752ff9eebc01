// Filtering

/** `#12` asks for that entry, unless there is none: then it is likely the number of a pull request. */
function queryTest(query) {
  const words = parseQuery(query);
  const id = Number(/^#(\d+)$/.exec(query.trim())?.[1]);
  return (entry) => !words.length || entry.id === id || hasAll(searchable(entry).all, words, entry.session);
}

/** One pass finds the matches and the counts. A control counts what all the other controls let through. */
function select(filters) {
  const found = {
    entries: [], charted: [], kinds: new Map(), projects: new Map(), types: new Map(), topics: new Map(),
  };
  const [kinds, period, hasQuery] = [chosenKinds(filters), chosenPeriod(filters), queryTest(filters.query)];
  const perSession = new Map();
  for (const entry of entries) {
    if (filters.session && entry.session !== filters.session) continue;
    const kind = !kinds.length || kinds.includes(entry.kind);
    const project = !filters.project || entry.project === filters.project;
    const type = !filters.type || entry.type === filters.type;
    const topic = !filters.topic || entry.topics.includes(filters.topic);
    const time = !period || (entry.at >= period.start && entry.at < period.end);
    const passes = kind && project && type && topic && time;
    if (passes && !perSession.has(entry.session)) perSession.set(entry.session, 0);
    if (!hasQuery(entry)) continue;
    if (project && type && topic && time) increment(found.kinds, entry.kind);
    if (kind && type && topic && time) increment(found.projects, entry.project);
    if (kind && project && topic && time) increment(found.types, entry.type);
    if (kind && project && type && time) for (const name of entry.topics) increment(found.topics, name);
    if (kind && project && type && topic) found.charted.push(entry);
    if (passes) {
      found.entries.push(entry);
      increment(perSession, entry.session);
    }
  }
  // The task of an agent is in no entry, so a session can match by that alone.
  const words = parseQuery(filters.query);
  const matches = ({ id, tasks }) => perSession.get(id) > 0 || (perSession.has(id) && hasAll(tasks, words, id));
  return { ...found, sessions: sessions.filter(matches) };
}

/** Memories stay ahead of messages. A session reads from its start; a search puts types and titles first. */
function ordered(matches) {
  if (state.session) return matches.sort((a, b) => isMessage(a) - isMessage(b) || a.at - b.at || a.id - b.id);
  if (!terms.length) return matches;
  const [named, titled, others] = [[], [], []];
  const query = terms.join(' ');
  const isNamedBy = ({ id, type, rank }) => query === `#${id}` || (rank < 2 && typeWords(type).includes(query));
  for (const entry of matches) {
    const inTitle = entry.rank < 2 && hasAll(searchable(entry).title, terms);
    (isNamedBy(entry) ? named : inTitle ? titled : others).push(entry);
  }
  return named.concat(titled, others);
}
