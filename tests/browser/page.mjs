// Tests the page of `export --format html` in headless Chromium.
//
//   AFTERWORD_TEST_NODE_MODULES=FOLDER node tests/browser/page.mjs BINARY
//
// FOLDER is a node_modules that holds playwright-core, and `chromium` must be on PATH.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

import {
  HOSTILE, Home, IMAGE, WORK_SESSION,
  decisionsPage, everydayPage, hostilePage, largePage, overfullPage, scratch, workPage,
} from './stores.mjs';

const OFFLINE = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-domain-reliability',
  '--disable-sync',
  '--no-pings',
  '--host-resolver-rules=MAP * ~NOTFOUND',
];
const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

const modules = process.env.AFTERWORD_TEST_NODE_MODULES;
assert(process.argv[2] && modules, 'usage: AFTERWORD_TEST_NODE_MODULES=FOLDER node page.mjs BINARY');
const { chromium } = createRequire(import.meta.url)(path.resolve(modules, 'playwright-core'));
const folders = process.env.PATH.split(path.delimiter);
const executablePath = folders.map((dir) => path.join(dir, 'chromium')).find(fs.existsSync);
assert(executablePath, 'chromium is not on PATH');

// Reading the page

const texts = (page, selector) => page.locator(selector).allTextContents();
const count = (page, selector) => page.locator(selector).count();
const search = (page, query) => page.getByRole('searchbox', { name: 'Search' }).fill(query);
const press = (page, name) => page.getByRole('button', { name }).first().click();
const kinds = (page) => page.$$eval('.entry', (rows) => rows.map((row) => row.dataset.kind));
const hasFocus = (page, selector) => page.evaluate((wanted) => document.activeElement.matches(wanted), selector);
const filledBars = async (page) =>
  (await page.$$eval('.bar', (bars) => bars.map((bar) => bar.ariaLabel))).filter((label) => !/nothing$/.test(label));
const overflow = (page) =>
  page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
const isDark = (page) =>
  page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);

const scrolled = (page) => page.evaluate(() => Math.round(scrollY));
const topOf = async (locator) => Math.round((await locator.boundingBox()).y);
const status = (page) => page.getByRole('status').textContent();

async function openInSession(page, query) {
  await press(page, /^Messages/);
  await search(page, query);
  await press(page, 'Show in session');
}

async function assertEvery(page, selector, pattern) {
  const all = await texts(page, selector);
  assert(all.length > 0, `there is no ${selector}`);
  for (const text of all) assert.match(text, pattern);
}

// Tests

const tests = [];
const test = (name, makePage, body, options = {}) => tests.push({ name, makePage, body, options });

test('search narrows with each key, marks matches and puts memories first', everydayPage, async (page) => {
  const all = await count(page, '.entry');
  await page.getByRole('searchbox').pressSequentially('WEBH');
  await assertEvery(page, '.entry', /webhook/);
  await assertEvery(page, 'mark', /^webh$/i);
  const found = await kinds(page);
  assert(found.length < all && found[0] !== 'message' && found.includes('message'));
  assert(found.slice(found.indexOf('message')).every((kind) => kind === 'message'));
  await page.keyboard.type('ook secrets');
  assert.deepEqual(await kinds(page), ['note']);
  assert.equal(await page.getByRole('status').textContent(), '1 memory');
});

test('search takes phrases, punctuation, accents, Chinese and Japanese', everydayPage, async (page) => {
  const cases = [['"arrive twice"', 'arrive twice'], ['reserve()', 'reserve()'], ['cafe', 'Café'], ['ｃａｆé', 'Café']];
  for (const [query, marked] of [...cases, ['连接池', '连接池'], ['キャッシュ', 'キャッシュ']]) {
    await search(page, query);
    assert.deepEqual([...new Set(await texts(page, 'mark'))], [marked]);
  }
});

test('a search without results says so and offers a way back', everydayPage, async (page) => {
  await search(page, '"twice arrive"');
  await assertEvery(page, '.empty', /Nothing matches/);
  await press(page, 'Clear search and filters');
  assert.equal(await page.inputValue('#query'), '');
  assert((await count(page, '.entry')) > 0);
});

test('project, kind and topic filter, alone and together, and survive a reload', everydayPage, async (page) => {
  const [project, topic] = ['Project', 'Topic'].map((name) => page.getByRole('combobox', { name }));
  await project.selectOption('blog');
  await assertEvery(page, '.entry .meta', /blog/);
  await press(page, 'Clear all');
  await topic.selectOption('money');
  await assertEvery(page, '.entry', /Prices are/);
  await topic.selectOption('');
  await press(page, /^Notes/);
  assert.deepEqual(await kinds(page), ['note', 'note', 'note']);
  await press(page, /^Insights/);
  await project.selectOption('shop');
  await page.reload();
  assert.deepEqual((await kinds(page)).sort(), ['insight', 'note', 'note']);
  assert.deepEqual(await texts(page, '.chip[aria-pressed=true]'), ['Insights 1', 'Notes 2']);
});

test('the chart follows the filters and filters by period', everydayPage, async (page) => {
  await page.selectOption('#project', 'shop');
  await press(page, /^Messages/);
  const bars = await filledBars(page);
  assert.deepEqual(bars.map((label) => label.split(': ')[1]), ['4 messages', '2 messages']);
  const heights = await page.$$eval('.stack', (all) => all.map((stack) => stack.offsetHeight).filter(Boolean));
  assert(Math.abs(heights[0] - 2 * heights[1]) <= 2, `heights ${heights}`);
  await press(page, bars[1]);
  await assertEvery(page, '.entry time', /Apr 14, 2025/);
  await page.getByRole('button', { name: bars[0] }).click({ modifiers: ['Shift'] });
  assert.equal(await count(page, '.entry'), 6);
  await press(page, /^Remove the filter/);
  assert.equal(await count(page, '.bar[aria-pressed=true]'), 0);
});

test('Markdown is formatted', everydayPage, async (page) => {
  await press(page, /^Messages/);
  await search(page, 'charging');
  await page.locator('.entry').press('Enter');
  assert.deepEqual(await texts(page, '.text :is(code, strong, li, th)'),
    ['reserve()', 'before', 'lock the row', 'write the ledger', 'column', 'use']);
  await assertEvery(page, '.text pre', /^SELECT .* FROM stock;$/);
});

test('a long entry shows the part that matches, and expands', everydayPage, async (page) => {
  await press(page, /^Messages/);
  await search(page, 'zeppelin');
  assert.deepEqual(await texts(page, 'mark'), ['zeppelin']);
  assert.doesNotMatch(await page.textContent('.entry'), /Step 0 /);
  await press(page, 'Show all');
  await assertEvery(page, '.entry', /Step 0 .*Step 39 /);
  await press(page, 'Show less');
  assert.doesNotMatch(await page.textContent('.entry'), /Step 0 /);
});

test('a replaced memory leads to its replacement', everydayPage, async (page) => {
  await search(page, 'floats');
  await page.click('.replaced .facts button');
  assert.match((await texts(page, '.entry'))[0], /whole cents/);
});

test('a session holds a tree of agents that collapses', everydayPage, async (page) => {
  await press(page, /^Sessions/);
  assert.equal(await count(page, '.session'), 4);
  await search(page, 'sitemap');
  await assertEvery(page, '.session .meta', /blog/);
  await search(page, 'delegate');
  await page.click('.session > summary');
  const inner = page.locator('.agents .agents .agent');
  assert.match(await inner.textContent(), /Inspect schema/);
  await inner.locator('summary').press('Enter');
  await inner.locator('.said.prompt').waitFor();
  await press(page, 'Collapse all');
  assert.equal(await count(page, '.node[open]'), 0);
});

test('an entry leads to its place in the session, and Back returns', everydayPage, async (page) => {
  await search(page, '"Inspect the schema"');
  await press(page, 'Show in session');
  assert(await hasFocus(page, '.agents .agents .agent.target .said.target'));
  await page.goBack();
  assert.equal(await page.inputValue('#query'), '"Inspect the schema"');
  assert(await hasFocus(page, '.entry'));
  await page.goForward();
  await press(page, 'Show its entries');
  assert.match((await texts(page, '.entry[data-kind=message]'))[0], /Delegate the plan/);
});

test('the keyboard reaches everything, and the focus shows', everydayPage, async (page) => {
  const keys = async (...all) => {
    for (const key of all) await page.keyboard.press(key);
  };
  await keys('/', 'j', 'k');
  assert.equal(await page.inputValue('#query'), 'jk');
  await keys('Escape', 'ArrowDown', 'j', 'j', 'k');
  assert(await hasFocus(page, '.entry:nth-child(2)'));
  await keys('/');
  const chips = (await texts(page, '#kinds .chip')).map(() => '.chip');
  for (const stop of ['#theme', '#project', '#type', '#topic', ...chips, '.bar']) {
    await keys('Tab');
    assert(await hasFocus(page, stop), `Tab should reach ${stop}`);
    assert.equal(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle), 'solid');
  }
  await keys('Home', 'ArrowRight', 'ArrowLeft', 'Enter');
  await assertEvery(page, '.entry time', /Mar 3, 2025/);
  await keys('Tab');
  assert(await hasFocus(page, '#week'));
  await page.focus('#view-entries');
  await keys('Tab', 'Enter', 'j', 'Enter');
  await page.locator('.session[open] .turn').first().waitFor();
});

test('nothing overflows a narrow screen', everydayPage, async (page) => {
  assert(await overflow(page) <= 0);
  await search(page, 'charging');
  for (const row of await page.locator('.entry').all()) await row.press('Enter');
  assert(await overflow(page) <= 0);
  await search(page, '"Inspect the schema"');
  await press(page, 'Show in session');
  await press(page, 'Expand all');
  assert(await overflow(page) <= 0);
}, PHONE);

test('the theme follows the system until it is toggled', everydayPage, async (page) => {
  assert(await isDark(page));
  await page.emulateMedia({ colorScheme: 'light' });
  assert(!(await isDark(page)));
  await press(page, 'Dark theme');
  await page.reload();
  assert(await isDark(page));
  assert.equal(await page.getAttribute('#theme', 'aria-pressed'), 'true');
}, { colorScheme: 'dark' });

test('a type can be picked, or searched for by name', workPage, async (page) => {
  await page.getByRole('combobox', { name: 'Type' }).selectOption('decision');
  assert.deepEqual(await texts(page, '.entry .kind'), ['observation · decision']);
  await press(page, 'Clear all');
  await search(page, 'decisions');
  assert.deepEqual(await texts(page, '.entry .kind'), ['observation · decision']);
});

test('Back undoes a search or a filter, and finds the place as it was', workPage, async (page) => {
  await press(page, /^Messages/);
  await press(page, /^Show more/);
  await press(page, /^Show more/);
  await press(page, 'Show all');
  const place = async () => [await scrolled(page), await count(page, '.entry'), await texts(page, '.expander')];
  const before = await place();
  await page.keyboard.type('/feed');
  await page.selectOption('#project', 'blog');
  await page.goBack();
  assert.deepEqual([await page.inputValue('#query'), await page.inputValue('#project')], ['feed', '']);
  await page.goBack();
  assert.deepEqual(await place(), before);
  await page.reload();
  assert.deepEqual(await place(), before);
  assert(before[0] > 0 && before[1] === 90 && before[2].includes('Show less'));
});

test('a reload keeps the session, its open turns and the mark', workPage, async (page) => {
  await openInSession(page, '"chore 30 is"');
  await page.getByText('Do chore 31 now.').click();
  await page.getByText('Chore 31 is over.').waitFor();
  const top = await topOf(page.locator('.said.target'));
  await page.reload();
  assert.equal(await topOf(page.locator('.said.target')), top);
  assert.equal(await count(page, '.turn[open]'), 2);
});

test('an entry is shown amid its conversation, all of which can be read', workPage, async (page) => {
  await openInSession(page, 'gazebo');
  assert.deepEqual(await texts(page, '.turn.target .said .kind'), ['user', 'user', 'assistant']);
  const top = await topOf(page.locator('.said.target mark'));
  assert(top > 0 && top < page.viewportSize().height);
  await press(page, 'Show all');
  await press(page, 'Show all');
  await assertEvery(page, '.said.target', /Line 0 of the plan.*Line 59 of the appendix/);
  assert.match((await texts(page, '.prompt')).join(), /Line 59 of the brief.*Also mind the refunds/);
  await press(page, 'Collapse all');
  assert(await page.getByText('Then: Also mind the refunds.').isVisible());
});

test('Show all and an idle Esc leave the line where it is', workPage, async (page) => {
  await press(page, /^Messages/);
  for (const [query, line] of [['gazebo', 'gazebo'], ['', 'Line 1 of the plan']]) {
    await search(page, query);
    const expander = page.locator('.entry', { hasText: line }).locator('.expander');
    while (!(await expander.count())) await press(page, /^Show more/);
    await expander.evaluate((node) => node.scrollIntoView({ block: 'center' }));
    const top = await topOf(page.getByText(line));
    await expander.click();
    assert(Math.abs(await topOf(page.getByText(line)) - top) <= 1);
  }
  const before = await scrolled(page);
  await page.keyboard.press('Escape');
  assert(before > 0 && await scrolled(page) === before);
});

test('a phone can pick a week and a range of days', workPage, async (page) => {
  await press(page, /^Messages/);
  await page.getByRole('combobox', { name: 'Week' }).selectOption({ index: 2 });
  await assertEvery(page, '.entry time', /Dec 10, 2025/);
  assert.deepEqual([await page.inputValue('#from'), await page.inputValue('#to')], ['2025-12-08', '2025-12-14']);
  await page.getByLabel('To', { exact: true }).fill('2025-12-24');
  assert.equal(await status(page), '4 messages');
  assert(await overflow(page) <= 0);
}, PHONE);

test('an agent without a transcript shows its report', workPage, async (page) => {
  await openInSession(page, 'orphans');
  await assertEvery(page, '.agent.target > summary', /Check the ledger.*report/);
  await assertEvery(page, '.said.target', /The ledger has two orphans/);
});

test('an empty list names the filter that empties it', workPage, async (page) => {
  await press(page, /^Messages/);
  await page.selectOption('#project', 'blog');
  await search(page, 'gazebo');
  await assertEvery(page, '.empty h2', /the project “blog”/);
  assert.doesNotMatch(await page.textContent('.empty'), /Remove the kind/);
  await press(page, 'Remove the project “blog” to see 1 entry');
  assert.equal(await status(page), '1 message');
});

test('a session is found by its id, and marks what matches in it', workPage, async (page) => {
  await press(page, /^Sessions/);
  for (const id of [WORK_SESSION.slice(0, 8), WORK_SESSION]) {
    await search(page, id);
    assert.deepEqual([await status(page), await texts(page, 'mark')], ['1 session', [id]]);
  }
  await search(page, 'gazebo');
  await page.click('.session > summary');
  await page.locator('.said mark').first().waitFor();
  await assertEvery(page, '.turn:has(.matches) > summary', /Plan the invoices/);
});

test('a filtered export holds only what passed, and marks its turn', decisionsPage, async (page) => {
  assert.doesNotMatch(await page.textContent('#data'), /walrus|quarry|ledger|chore|Pick a queue|Invoices in a/i);
  await press(page, 'Show in session');
  assert.equal(await count(page, '.node'), 1);
  await assertEvery(page, '.turn.target .said.target', /SQLite for the queue/);
});

test('emphasis is formatted, and other stars and underscores stay', workPage, async (page) => {
  await press(page, /^Messages/);
  await search(page, 'snake_case');
  assert.deepEqual(await texts(page, 'em'), ['really', 'at last']);
  await assertEvery(page, '.text', /\*\.rs, src\/\*\/a\/\*, 2 \* 3 \* 4 and snake_case_name/);
});

test('Expand all opens every turn of a long session', workPage, async (page) => {
  await openInSession(page, '"chore 0 is"');
  await press(page, 'Expand all');
  assert.deepEqual([await count(page, '.turn[open]'), await count(page, '.node:not([open])')], [53, 0]);
});

test('a session has its title, commits and pull requests', workPage, async (page) => {
  await press(page, /^Commits/);
  assert.deepEqual((await texts(page, '.entry h3')).sort(), ['Queue the invoices', 'Send invoices later']);
  await search(page, '1a2b3c4');
  await press(page, 'Show in session');
  assert.deepEqual(await texts(page, '.heading'), ['Invoices in a queue']);
  await assertEvery(page, '.session > .inside > .facts', /1a2b3c4 Queue the invoices.*acme\/shop\/pull\/77/);
  assert(await page.locator('#left-out').isHidden());
});

test('past the limit the newest dialogue and every memory stay, and the page says so', overfullPage, async (page) => {
  await assertEvery(page, '#left-out', /newest 20 MB of dialogue.* \d+ messages up to Mar \d+, 2025/);
  await search(page, '"oldest lesson"');
  assert((await kinds(page)).includes('insight') && !(await kinds(page)).includes('message'));
  await search(page, 'd30t19x');
  assert((await kinds(page)).includes('message'));
});

test('stored text stays text', hostilePage, async (page) => {
  const assertShown = async (...selectors) => {
    for (const selector of selectors) {
      assert((await texts(page, selector)).some((text) => text.includes(IMAGE)), `${selector} should show the markup`);
    }
    assert.equal(await count(page, 'img, a, main script'), 0);
    assert.equal(await page.evaluate(() => window.hacked), undefined);
  };
  await assertShown('.text', '.text code', '.text strong', 'h3', '.meta', '.topic', '#project', '#topic');
  await search(page, `"${HOSTILE}"`);
  await assertShown('mark');
  await press(page, /^Sessions/);
  await page.click('.session > summary');
  await press(page, 'Expand all');
  await assertShown('.heading', '.turn > summary', '.agent > summary', '.said .text');
  await page.goto(`${page.url().split('#')[0]}#${new URLSearchParams({ query: `${IMAGE}?`, period: IMAGE })}`);
  await assertShown('.empty');
  assert.match(await page.getAttribute('meta[http-equiv]', 'content'), /^default-src 'none'/);
});

test('an empty store says how to fill it', () => new Home('empty').export(), async (page) => {
  await assertEvery(page, '.empty', /afterword import/);
});

test('10,000 memories need only a small document', largePage, async (page) => {
  const assertSmall = async () => assert((await count(page, '*')) < 3000);
  assert.deepEqual(await texts(page, '.chip[data-kind=insight] .count'), ['10,000']);
  await assertSmall();
  const first = await count(page, '.entry');
  await press(page, /^Show more/);
  assert.equal(await count(page, '.entry'), 2 * first);
  assert(await hasFocus(page, `.entry:nth-child(${first + 1})`));
  await search(page, 'lesson');
  await assertSmall();
  await search(page, 's0t0n0');
  assert.equal(await count(page, '.entry[data-kind=insight]'), 1);
  await search(page, '');
  await press(page, /^Sessions/);
  assert.equal(await page.getByRole('status').textContent(), '200 sessions');
  await assertSmall();
});

// Running

/** Every test also fails on a console error, and on a request for anything but the page itself. */
async function run(browser, url, { body, options }) {
  const context = await browser.newContext({ timezoneId: 'UTC', offline: true, ...options });
  try {
    const [page, problems] = [await context.newPage(), []];
    page.on('pageerror', (error) => problems.push(error.stack));
    page.on('console', (message) => ['error', 'warning'].includes(message.type()) && problems.push(message.text()));
    page.on('request', (request) => request.url().split('#')[0] !== url && problems.push(request.url()));
    await page.goto(url);
    await body(page);
    assert.deepEqual(problems, []);
  } finally {
    await context.close();
  }
}

let browser;
try {
  const env = { HOME: new Home('browser').root, PATH: process.env.PATH };
  browser = await chromium.launch({ executablePath, args: OFFLINE, env });
  const urls = new Map();
  for (const each of tests) {
    try {
      if (!urls.has(each.makePage)) urls.set(each.makePage, each.makePage());
      await run(browser, urls.get(each.makePage), each);
      console.log(`ok      ${each.name}`);
    } catch (error) {
      console.log(`FAILED  ${each.name}\n${error.stack}`);
      process.exitCode = 1;
    }
  }
} finally {
  await browser?.close();
  fs.rmSync(scratch, { recursive: true, force: true });
}
