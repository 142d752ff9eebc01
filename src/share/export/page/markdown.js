// Markdown, as far as replies use it. Links stay text: nothing on this page leads off it.

const INLINE = new RegExp([
  /`(?<code>[^`\n]+)`/,
  /\*\*\*(?=\S)(?<both>[^*\n]{1,500})\*\*\*/,
  /\*\*(?=\S)(?<bold>.{1,500}?)\*\*/,
  // Not the stars of `*.rs`, `src/*/mod.rs` or `a * b`, nor the underscores of a name.
  /(?<![\w*/\\])\*(?![\s.,/)])(?<starred>[^*\n]{1,500})(?<![\s/\\(])\*(?![\w*])/,
  /(?<![^\s(])_(?!\s)(?<underscored>[^_\n]{1,500})(?<!\s)_(?![^\s.,;:!?)])/,
  /\[(?<label>[^[\]\n]{1,200})\]\((?<target>[^()\s]{1,500})\)/,
].map((pattern) => pattern.source).join('|'), 'g');
const FENCE = /^\s*(```|~~~)[^`]*$/;
const ITEM = /^(\s*)(?:[-*+•]|(\d{1,6})[.)])\s+/;
const HEADING = /^#{1,6}\s+/;
const QUOTE = /^>\s?/;
const TABLE_ROW = /^\s*\|.*\|\s*$/;
const RULE = /^\s*(?:[-*_─]{3,}\s*)?$/;

function spanOf({ code, both, bold, starred, underscored, label, target }) {
  if (code) return el('code', {}, highlighted(code));
  if (both) return el('strong', {}, el('em', {}, inline(both)));
  if (bold) return el('strong', {}, inline(bold));
  if (label) return [inline(label), el('span', { className: 'aside' }, highlighted(` (${target})`))];
  return el('em', {}, inline(starred ?? underscored));
}

function inline(text) {
  const nodes = [];
  let done = 0;
  for (const { 0: whole, groups, index } of text.matchAll(INLINE)) {
    nodes.push(highlighted(text.slice(done, index)), spanOf(groups));
    done = index + whole.length;
  }
  return [nodes, highlighted(text.slice(done))];
}

function shapeOf(line) {
  if (RULE.test(line)) return 'gap';
  if (HEADING.test(line)) return 'heading';
  if (ITEM.test(line)) return 'list';
  if (TABLE_ROW.test(line)) return 'table';
  return QUOTE.test(line) ? 'quote' : 'paragraph';
}

/** Runs of lines that have the same shape. */
function blocksOf(text) {
  const blocks = [];
  let fenced = false;
  for (const line of text.split(/\r?\n/)) {
    const last = blocks.at(-1);
    if (FENCE.test(line)) {
      fenced = !fenced;
      blocks.push({ shape: fenced ? 'code' : 'gap', lines: [] });
      continue;
    }
    const shape = fenced ? 'code' : shapeOf(line);
    if (shape === last?.shape) last.lines.push(line);
    else blocks.push({ shape, lines: [line] });
  }
  return blocks;
}

function listOf(lines) {
  const items = lines.map((line) => {
    const [marker, indent, ordinal] = ITEM.exec(line);
    const item = el('li', { className: indent.length > 1 ? 'nested' : '' }, inline(line.slice(marker.length)));
    // Numbers and bullets mix freely in a reply, so each item carries its own marker.
    item.style.listStyleType = ordinal ? `"${ordinal}. "` : 'disc';
    return item;
  });
  return el('ul', {}, items);
}

function tableOf(lines) {
  const isDivider = (line) => /^[\s|:-]+$/.test(line ?? '');
  const rowOf = (line, index) => {
    const tag = index === 0 && isDivider(lines[1]) ? 'th' : 'td';
    return el('tr', {}, line.trim().slice(1, -1).split(/(?<!\\)\|/).map((cell) => el(tag, {}, inline(cell.trim()))));
  };
  return el('div', { className: 'table' }, el('table', {}, lines.filter((line) => !isDivider(line)).map(rowOf)));
}

const without = (marker, lines) => lines.map((line) => line.replace(marker, '')).join('\n');
const BLOCKS = {
  gap: () => null,
  paragraph: (lines) => el('p', { dir: 'auto' }, inline(lines.join('\n'))),
  heading: (lines) => el('p', { className: 'subheading' }, inline(without(HEADING, lines))),
  quote: (lines) => el('blockquote', {}, inline(without(QUOTE, lines))),
  code: (lines) => lines.length > 0 && el('pre', {}, highlighted(lines.join('\n'))),
  list: listOf,
  table: tableOf,
};

function markdown(text) {
  return el('div', { className: 'text' }, blocksOf(text).map(({ shape, lines }) => BLOCKS[shape](lines)));
}

/** Where a preview that begins at `start` ends. It takes a short rest along, which is not worth a click. */
function previewEnd(text, start) {
  const lines = text.slice(start, start + PREVIEW.characters).split('\n');
  const end = start + lines.slice(0, PREVIEW.lines).join('\n').length;
  if (text.length - end < PREVIEW.lead) return text.length;
  const near = text.slice(end - 40, end + 1);
  const gap = Math.max(near.lastIndexOf(' '), near.lastIndexOf('\n'));
  return gap < 0 || end - start < 40 ? end : end - 40 + gap;
}

/** Where a preview begins: at the top if the first match then shows, or else shortly before that match. */
function previewStart(text) {
  const match = terms.length ? fold(text).search(termPattern) : -1;
  const end = previewEnd(text, 0);
  if (end === text.length || match < end - 20) return 0;
  const from = Math.max(0, match - PREVIEW.lead);
  const lead = text.slice(from, match);
  return from + 1 + (lead.includes('\n') ? lead.lastIndexOf('\n') : lead.indexOf(' '));
}

/** Cut in the text and not by style, so that a huge message costs no more to show than a short one. */
function preview(text) {
  const start = previewStart(text);
  const end = previewEnd(text, start);
  if (start === 0 && end === text.length) return text;
  const inFence = text.slice(0, start).split('\n').filter((line) => FENCE.test(line)).length % 2 === 1;
  const opening = (inFence ? '```\n' : '') + (start === 0 ? '' : text[start - 1] === '\n' ? '…\n' : '… ');
  const shown = text.slice(start, end).trimEnd();
  const endsInMarkup = /(\||```|~~~)$/.test(shown);
  return opening + shown + (end === text.length ? '' : endsInMarkup ? '\n…' : ' …');
}
