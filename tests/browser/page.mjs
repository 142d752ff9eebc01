// Tests the page of `export --format html` in headless Chromium.
//
//   AFTERWORD_TEST_NODE_MODULES=FOLDER node tests/browser/page.mjs BINARY
//
// FOLDER is a node_modules that holds playwright-core, and `chromium` must be on PATH.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const NESTED_AGENTS = fileURLToPath(new URL('../fixtures/recorded/scenarios/subagent-nested/projects', import.meta.url));
const OFFLINE = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-domain-reliability',
  '--disable-sync',
  '--no-pings',
  '--host-resolver-rules=MAP * ~NOTFOUND',
];
const IMAGE = '<img src=x onerror=window.hacked=1>';
const HOSTILE = `</script><!--<script>${IMAGE}`;

const modules = process.env.AFTERWORD_TEST_NODE_MODULES;
assert(process.argv[2] && modules, 'usage: AFTERWORD_TEST_NODE_MODULES=FOLDER node page.mjs BINARY');
const binary = path.resolve(process.argv[2]);
const { chromium } = createRequire(import.meta.url)(path.resolve(modules, 'playwright-core'));
const executablePath = process.env.PATH.split(path.delimiter).map((dir) => path.join(dir, 'chromium')).find(fs.existsSync);
assert(executablePath, 'chromium is not on PATH');
const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'afterword-page-')));

// Stores

/** A scratch home with a store of its own. The binary sees nothing of the caller's environment. */
class Home {
  constructor(name) {
    this.root = path.join(scratch, name);
    this.history = this.folder('history');
  }

  folder(...names) {
    const folder = path.join(this.root, ...names);
    fs.mkdirSync(folder, { recursive: true });
    return folder;
  }

  run(args, project = '.') {
    const env = { HOME: this.root, AFTERWORD_WORKER_AUTO: 'false' };
    return execFileSync(binary, args, { env, cwd: this.folder('code', project), encoding: 'utf8', stdio: 'pipe' });
  }

  /** Writes the transcript of a session. A turn is a prompt, a reply and perhaps the task of an agent. */
  session(project, day, turns) {
    const [sessionId, cwd] = [randomUUID(), this.folder('code', project)];
    let [at, parentUuid] = [Date.parse(`${day}T12:00:00Z`), null];
    const line = (role, content, rest) => {
      const [uuid, timestamp] = [randomUUID(), new Date((at += 1000)).toISOString()];
      const record = { type: role, message: { role, content }, uuid, parentUuid, timestamp, sessionId, cwd, ...rest };
      parentUuid = uuid;
      return `${JSON.stringify(record)}\n`;
    };
    const delegate = (description) => {
      const [id, agentId] = [`toolu_${at}`, `a${at.toString(16)}`];
      const call = line('assistant', [{ type: 'tool_use', id, name: 'Agent', input: { description, prompt: 'Go.' } }]);
      const file = path.join(this.folder('history', sessionId, 'subagents'), `agent-${agentId}`);
      const [caller, side] = [parentUuid, { isSidechain: true, agentId }];
      const run = line('user', 'Go.', { ...side, parentUuid: null }) + line('assistant', said('All is well.'), side);
      fs.writeFileSync(`${file}.jsonl`, run);
      fs.writeFileSync(`${file}.meta.json`, JSON.stringify({ agentType: 'Explore', description, toolUseId: id }));
      return call + line('user', [{ type: 'tool_result', tool_use_id: id, content: 'Done.' }], { parentUuid: caller });
    };
    const lines = turns.map(([prompt, reply, task]) =>
      line('user', prompt) + (task ? delegate(task) : '') + line('assistant', said(reply)));
    fs.writeFileSync(path.join(this.history, `${sessionId}.jsonl`), lines.join(''));
  }

  export() {
    const file = path.join(this.root, 'page.html');
    this.run(['export', '--format', 'html', '--output', file]);
    return pathToFileURL(file).href;
  }
}

const said = (text) => [{ type: 'text', text }];
const insight = (text) => `\`★ Insight ${'─'.repeat(37)}\`\n${text}\n\`${'─'.repeat(49)}\``;

function everydayPage() {
  const home = new Home('everyday');
  const filler = Array.from({ length: 40 }, (_, step) => `Step ${step} of the rollout went as planned.`).join('\n\n');
  const formatted = [
    'Call `reserve()` **before** charging:\n\n- lock the row\n- write the ledger',
    `\`\`\`sql\nSELECT ${'wide_'.repeat(30)} FROM stock;\n\`\`\``,
    `| column | use |\n|---|---|\n| ${'sku'.repeat(30)} | key |`,
  ];
  home.session('shop', '2025-03-03', [
    ['Why is the checkout charged twice when the webhook is retried?',
      `The webhook handler had no idempotency key.\n\n${insight('A webhook can arrive twice, so store its event id.')}`],
    ['Show me how to reserve stock.', formatted.join('\n\n')],
  ]);
  home.session('shop', '2025-04-14', [['Walk me through the rollout.', `${filler}\n\nLast came the zeppelin.`]]);
  home.session('blog', '2025-05-20', [
    ['数据库连接池为什么会耗尽？', '因为事务没有提交，连接一直被占用。キャッシュを削除してください。'],
    ['Is the Café page in the feed?', 'Yes, the feed lists every published page.', 'Audit the sitemap'],
  ]);
  home.run(['import', home.history, NESTED_AGENTS]);
  const old = JSON.parse(home.run(['capture', '--json', '--tag', 'money', 'Prices are stored as floats.'], 'shop'));
  home.run(['capture', '--tag', 'money', '--replaces', `${old.id}`, 'Prices are whole cents from now on.'], 'shop');
  home.run(['capture', '--global', 'Keep webhook secrets out of the repository.']);
  return home.export();
}

function hostilePage() {
  const home = new Home('hostile');
  const text = `${HOSTILE} \`${HOSTILE}\` **${HOSTILE}** [link](javascript:window.hacked=1) /*DATA*/ /*SCRIPT*/`;
  const reply = `The markup ${text} is shown.\n\n${insight(`**Title ${HOSTILE}**\n\nThe body says ${text}.`)}`;
  home.session(IMAGE, '2025-03-03', [[`Please explain the markup ${HOSTILE} to me.`, reply, `Task ${HOSTILE}`]]);
  home.run(['import', home.history]);
  home.run(['capture', '--tag', HOSTILE, '--tag', '__proto__', `Note ${HOSTILE}`], IMAGE);
  return home.export();
}

function largePage() {
  const home = new Home('large');
  // Hashes for words keep the insights too unlike each other to be merged.
  const words = (seed) => createHash('sha256').update(seed).digest('hex').replace(/\d/g, (digit) => 'ghiklmnopr'[digit]);
  const lesson = (name) => insight(`Lesson ${name} holds that ${words(name).match(/.{8}/g).join(' ')}.`);
  for (let session = 0; session < 200; session++) {
    const day = new Date(Date.UTC(2024, 0, 1 + 3 * session)).toISOString().slice(0, 10);
    const reply = (turn) => Array.from({ length: 10 }, (_, n) => lesson(`s${session}t${turn}n${n}`)).join('\n\n');
    home.session(`project${session % 7}`, day, [0, 1, 2, 3, 4].map((turn) => [`Explain part ${turn}.`, reply(turn)]));
  }
  home.run(['import', home.history]);
  return home.export();
}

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
  const inner = page.locator('.turn .agent .agent > summary');
  await inner.waitFor();
  assert.match(await inner.textContent(), /Inspect schema/);
  await page.locator('.turn > .inside > .agent > summary', { hasText: 'Plan migration' }).press('Enter');
  assert(await inner.isHidden());
  await press(page, 'Expand all');
  assert(await inner.isVisible());
  await press(page, 'Collapse all');
  assert.equal(await count(page, '.node[open]'), 0);
});

test('an entry leads to its place in the session, and Back returns', everydayPage, async (page) => {
  await search(page, '"Inspect the schema"');
  await press(page, 'Show in session');
  assert(await hasFocus(page, '.agent .agent.target > summary'));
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
  for (const stop of ['#theme', '#project', '#topic', ...chips, '.bar']) {
    await keys('Tab');
    assert(await hasFocus(page, stop), `Tab should reach ${stop}`);
    assert.equal(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle), 'solid');
  }
  await keys('Home', 'ArrowRight', 'ArrowLeft', 'Enter');
  await assertEvery(page, '.entry time', /Mar 3, 2025/);
  await keys('Tab', 'Tab', 'Enter', 'j', 'Enter');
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
}, { viewport: { width: 360, height: 740 } });

test('the theme follows the system until it is toggled', everydayPage, async (page) => {
  assert(await isDark(page));
  await page.emulateMedia({ colorScheme: 'light' });
  assert(!(await isDark(page)));
  await press(page, 'Dark theme');
  await page.reload();
  assert(await isDark(page));
  assert.equal(await page.getAttribute('#theme', 'aria-pressed'), 'true');
}, { colorScheme: 'dark' });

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
  await assertShown('.heading', '.turn > summary', '.agent > summary');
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
