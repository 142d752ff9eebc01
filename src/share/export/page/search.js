// Searching

const FOLDABLE = /[\u00c0-\u024f\u0370-\u03ff\u1e00-\u1fff\uff01-\uff5e]/g;

/** Drops case, accents and full width. The length stays, so an offset in the result is one in the text. */
function fold(text) {
  const plain = (character) => {
    const base = character.normalize('NFKD').replace(/[\u0300-\u036f]/g, '');
    return base.length === 1 ? base : character;
  };
  return text.replace(FOLDABLE, plain).toLowerCase().replaceAll('ς', 'σ');
}

/** Words and "phrases". They match anywhere in a word, since Chinese and Japanese put no spaces between words. */
function parseQuery(query) {
  const parts = fold(query).matchAll(/["“]([^"”]*)["”]?|\S+/g);
  return [...new Set(Array.from(parts, ([word, phrase]) => (phrase ?? word).trim()))].filter(Boolean);
}

/** A shorter start of an id would match by chance. */
const MIN_ID_LENGTH = 4;

const startsId = (id, word) => word.length >= MIN_ID_LENGTH && id.startsWith(word);
const hasAll = (folded, words, id = '') => words.every((word) => folded.includes(word) || startsId(id, word));
const hasAny = (text) => terms.some((term) => fold(text).includes(term));

function highlighted(text) {
  if (!terms.length) return [text];
  const nodes = [];
  let done = 0;
  for (const { 0: match, index } of fold(text).matchAll(termPattern)) {
    nodes.push(text.slice(done, index), el('mark', {}, text.slice(index, index + match.length)));
    done = index + match.length;
  }
  return [nodes, text.slice(done)];
}

function patternOf(words) {
  const longestFirst = [...words].sort((a, b) => b.length - a.length);
  return new RegExp(longestFirst.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|'), 'g');
}
