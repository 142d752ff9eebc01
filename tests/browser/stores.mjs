// The stores whose pages are tested, made by the binary that is the first argument.

import { execFileSync } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const SCENARIOS = fileURLToPath(new URL('../fixtures/recorded/scenarios', import.meta.url));
const NESTED_AGENTS = path.join(SCENARIOS, 'subagent-nested/projects');
export const IMAGE = '<img src=x onerror=window.hacked=1>';
export const HOSTILE = `</script><!--<script>${IMAGE}`;
export const WORK_SESSION = '7e57ab1e-0000-4000-8000-000000000001';
export const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'afterword-page-')));

/** A scratch home with a store of its own. The binary sees nothing of the caller's environment. */
export class Home {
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
    const binary = path.resolve(process.argv[2]);
    return execFileSync(binary, args, { env, cwd: this.folder('code', project), encoding: 'utf8', stdio: 'pipe' });
  }

  /**
   * Writes the transcript of a session. A turn is a prompt, a reply, and perhaps the task of an agent and what else
   * happened: tool `calls`, a prompt `typed` meanwhile, and the session's new `title`.
   */
  session(project, day, turns, sessionId = randomUUID()) {
    const cwd = this.folder('code', project);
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
    const use = ([name, input, content, toolUseResult]) => {
      const id = `toolu_${at}`;
      return line('assistant', [{ type: 'tool_use', id, name, input }]) +
        line('user', [{ type: 'tool_result', tool_use_id: id, content }], { toolUseResult });
    };
    const queue = (prompt) =>
      line('attachment', null, { message: undefined, attachment: { type: 'queued_command', prompt } });
    const lines = turns.flatMap(([prompt, reply, task, { calls = [], typed, title } = {}]) => [
      line('user', prompt),
      task ? delegate(task) : '',
      ...calls.map(use),
      typed ? queue(typed) : '',
      line('assistant', said(reply)),
      title ? `${JSON.stringify({ type: 'ai-title', aiTitle: title, sessionId })}\n` : '',
    ]);
    fs.writeFileSync(path.join(this.history, `${sessionId}.jsonl`), lines.join(''));
  }

  export(...filters) {
    const file = path.join(this.root, 'page.html');
    this.run(['export', '--format', 'html', '--output', file, ...filters]);
    return pathToFileURL(file).href;
  }
}

const said = (text) => [{ type: 'text', text }];
const insight = (text) => `\`★ Insight ${'─'.repeat(37)}\`\n${text}\n\`${'─'.repeat(49)}\``;

export function everydayPage() {
  const home = new Home('everyday');
  const filler = Array.from({ length: 40 }, (_, step) => `Step ${step} of the rollout went as planned.`).join('\n\n');
  const formatted = [
    'Call `reserve()` **before** charging:\n\n- lock the row\n- write the ledger',
    `\`\`\`sql\nSELECT ${'wide_'.repeat(30)} FROM stock;\n\`\`\``,
    `| column | use |\n|---|---|\n| ${'sku'.repeat(30)} | key |`,
  ];
  home.session('shop', '2025-03-03', [
    ['Why is the checkout charged twice when the webhook is retried?',
      `The webhook handler had no dedupe key.\n\n${insight('A webhook can arrive twice, so store its event id.')}`],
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

export function hostilePage() {
  const home = new Home('hostile');
  const text = `${HOSTILE} \`${HOSTILE}\` **${HOSTILE}** [link](javascript:window.hacked=1) /*DATA*/ /*SCRIPT*/`;
  const reply = `The markup ${text} is shown.\n\n${insight(`**Title ${HOSTILE}**\n\nThe body says ${text}.`)}`;
  home.session(IMAGE, '2025-03-03', [[`Please explain the markup ${HOSTILE} to me.`, reply, `Task ${HOSTILE}`]]);
  home.run(['import', home.history]);
  home.run(['capture', '--tag', HOSTILE, '--tag', '__proto__', `Note ${HOSTILE}`], IMAGE);
  return home.export();
}

export function largePage() {
  const home = new Home('large');
  // Hashes for words keep the insights too unlike each other to be merged.
  const words = (seed) =>
    createHash('sha256').update(seed).digest('hex').replace(/\d/g, (digit) => 'ghiklmnopr'[digit]);
  const lesson = (name) => insight(`Lesson ${name} holds that ${words(name).match(/.{8}/g).join(' ')}.`);
  for (let session = 0; session < 200; session++) {
    const day = new Date(Date.UTC(2024, 0, 1 + 3 * session)).toISOString().slice(0, 10);
    const reply = (turn) => Array.from({ length: 10 }, (_, n) => lesson(`s${session}t${turn}n${n}`)).join('\n\n');
    home.session(`project${session % 7}`, day, [0, 1, 2, 3, 4].map((turn) => [`Explain part ${turn}.`, reply(turn)]));
  }
  home.run(['import', home.history]);
  return home.export();
}

/** One long session with a title, a commit, a pull request, a prompt typed mid-turn and an agent without a file. */
function workHome(name) {
  const home = new Home(name);
  const long = (what) => Array.from({ length: 60 }, (_, n) => `Line ${n} of the ${what} is here.`).join('\n\n');
  const chores = (from) =>
    Array.from({ length: 25 }, (_, n) => [`Do chore ${from + n} now.`, `Chore ${from + n} is over.`]);
  const commit = 'git commit -m "Queue the invoices"';
  const pullRequest = 'gh pr create --title "Send invoices later" --body "They wait in a queue."';
  const report = 'The ledger has two orphans.';
  home.session('shop', '2025-03-03', [
    ...chores(0),
    [`Plan the invoices.\n\n${long('brief')}`,
      `I read it.\n\n${long('plan')}\n\nThe gazebo waits.\n\n${long('appendix')}`, 'Survey the quarry',
      { typed: 'Also mind the refunds.' }],
    ['Pick a queue.', 'We decided to use SQLite for the queue because it needs no server.', 'Weigh the walrus'],
    ['Ship it.', 'It is *really* out, _at last_. See *.rs, src/*/a/*, 2 * 3 * 4 and snake_case_name.', null, {
      title: 'Invoices in a queue',
      calls: [
        ['Bash', { command: commit }, '[main 1a2b3c4] Queue the invoices\n 1 file changed'],
        ['Bash', { command: pullRequest }, 'https://github.com/acme/shop/pull/77'],
        ['Agent', { description: 'Check the ledger', prompt: 'Look.' }, report,
          { status: 'completed', agentId: 'a0ff11e', content: said(report) }],
      ],
    }],
    ...chores(25),
  ], WORK_SESSION);
  home.session('blog', '2025-12-10', [['Is the feed valid?', 'Yes, the feed validates.']]);
  home.session('blog', '2025-12-24', [['Is the archive whole?', 'Yes, the archive is whole.']]);
  home.run(['import', home.history]);
  return home;
}

export const workPage = () => workHome('work').export();
export const decisionsPage = () => workHome('decisions').export('--type', 'decision');

/** 24 MB of dialogue over 30 days, after a first day that leaves an insight. */
export function overfullPage() {
  const home = new Home('overfull');
  // In the page each `<` takes six bytes, which keeps the store small.
  const reply = (name) => `Reply ${name} follows.\n\n\`\`\`\n${`${'<'.repeat(79)}\n`.repeat(85)}\`\`\``;
  home.session('shop', '2025-02-01', [['What came first?', insight('The oldest lesson is about the egg.')]]);
  for (let day = 1; day <= 30; day++) {
    const turns = Array.from({ length: 20 }, (_, turn) => [`Draw part ${turn}.`, reply(`d${day}t${turn}x`)]);
    home.session('shop', `2025-03-${String(day).padStart(2, '0')}`, turns);
  }
  home.run(['import', home.history]);
  return home.export();
}
