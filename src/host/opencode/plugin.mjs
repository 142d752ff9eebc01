// Gives OpenCode afterword's memory. `afterword uninstall --host opencode` removes this file.
// Each event goes to `afterword hook`, and no failure here reaches the session.

import { execFile } from 'node:child_process';
import { homedir } from 'node:os';

const PROGRAM = "afterword";

const TIMEOUT_MS = 10_000;
// A command's errors are near the start or the end of its output.
const OUTPUT_END_CHARS = 100_000;
// The person's copy of this file and a project's may both be loaded, and only one must act.
const served = (globalThis[Symbol.for('afterword.served')] ??= new WeakSet());

const program = PROGRAM.replace(/^~(?=\/)/, () => homedir());

function runHook(payload) {
  return new Promise((resolve) => {
    const options = { timeout: TIMEOUT_MS, killSignal: 'SIGKILL', windowsHide: true };
    const words = ['hook', '--host', 'opencode'];
    const child = execFile(program, words, options, (_, output) => resolve(output));
    child.stdin.on('error', () => {});
    child.stdin.end(JSON.stringify(payload));
  })
    .then((output) => JSON.parse(output) ?? {})
    .catch(() => ({}));
}

function withoutMiddle(text) {
  if (text.length <= 2 * OUTPUT_END_CHARS) return text;
  return `${text.slice(0, OUTPUT_END_CHARS)}\n${text.slice(-OUTPUT_END_CHARS)}`.toWellFormed();
}

function typedText(parts) {
  const typed = parts.filter((part) => part.type === 'text' && !part.synthetic && !part.ignored);
  return typed.map((part) => part.text).join('\n\n');
}

function harmless(handler) {
  return async (...input) => {
    try {
      await handler(...input);
    } catch {
      // The session goes on without memory.
    }
  };
}

export const Afterword = async ({ client, directory }) => {
  if (served.has(client)) return {};
  served.add(client);

  const attended = !process.argv.includes('run');
  // By id: the last prompt's id, the last hook, and a brief that no message carries yet.
  const sessions = new Map();

  function notify(message) {
    return client.tui.showToast({ body: { message, variant: 'info' } });
  }

  // A session's hooks run in order. It resolves to the context for the model, if there is any.
  function send(id, event, fields) {
    const session = sessions.get(id);
    const payload = {
      event,
      session_id: id,
      cwd: directory,
      attended,
      prompt_id: session.promptId,
      ...fields,
    };
    session.lastHook = session.lastHook.then(async () => {
      const { context, notice } = await runHook(payload);
      if (notice) harmless(notify)(notice);
      return context;
    });
    return session.lastHook;
  }

  function ensureSession(id) {
    if (!sessions.has(id)) sessions.set(id, { lastHook: Promise.resolve() });
    return sessions.get(id);
  }

  const handlers = {
    config(config) {
      config.mcp ??= {};
      config.mcp.afterword ??= { type: 'local', command: [program, 'mcp', '--host', 'opencode'] };
    },

    async 'chat.message'({ sessionID }, { message, parts }) {
      const session = ensureSession(sessionID);
      await session.lastHook;
      if (!session.hasStarted) {
        session.hasStarted = true;
        session.brief ??= await send(sessionID, 'start');
      }
      session.promptId = message.id;
      const recalled = await send(sessionID, 'prompt', { prompt: typedText(parts) });
      const text = [session.brief, recalled].filter(Boolean).join('\n\n');
      if (!text || parts.length === 0) return;
      session.brief = undefined;
      // Parts are ordered by id.
      const id = `${parts.at(-1).id}a`;
      parts.push({ id, sessionID, messageID: message.id, type: 'text', text, synthetic: true });
    },

    // After a compaction the model may go on with no new prompt. The brief joins the first block,
    // since some providers refuse a second.
    async 'experimental.chat.system.transform'({ sessionID }, { system }) {
      const session = sessions.get(sessionID);
      await session?.lastHook;
      if (session?.brief && system.length > 0) system[0] += `\n\n${session.brief}`;
    },

    async 'tool.execute.after'({ sessionID, tool, args }, result) {
      if (tool !== 'bash' && tool !== 'read') return;
      ensureSession(sessionID);
      const context = tool === 'read'
        ? await send(sessionID, 'read', { file: args.filePath })
        : await send(sessionID, 'command', {
          command: args.command,
          output: withoutMiddle(result.output),
          exit: result.metadata?.exit,
        });
      if (context) result.output += `\n\n${context}`;
    },

    // OpenCode does not wait for this, but it does for `dispose`.
    async event({ event }) {
      const id = event.properties?.sessionID;
      if (event.type === 'session.created' && event.properties.info.parentID) {
        ensureSession(id).isAgent = true;
      } else if (event.type === 'session.idle') {
        ensureSession(id);
        await send(id, 'idle');
      } else if (event.type === 'session.compacted') {
        const session = ensureSession(id);
        session.lastHook = send(id, 'compacted').then((brief) => {
          session.brief = brief;
        });
      }
    },

    async dispose() {
      served.delete(client);
      // The end of a session covers its sub-agents.
      const finish = ([id, session]) => (session.isAgent ? session.lastHook : send(id, 'end'));
      await Promise.all([...sessions].map(finish));
    },
  };
  const guarded = Object.entries(handlers).map(([name, handler]) => [name, harmless(handler)]);
  return Object.fromEntries(guarded);
};
