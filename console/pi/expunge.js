// Expunge's extension for Pi. `expunge pi install` replaces this file.
//
// It adds memory to each prompt, and offers `expunge memory` as a command.
// Your settings are in expunge.json, in the folder above this one.

import { execFile } from "node:child_process";
import { constants, existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { getAgentDir } from "@earendil-works/pi-coding-agent";

const ROOT = resolve(getAgentDir());
const SETTINGS = join(ROOT, "expunge.json");
const INSTALLATION = join(ROOT, "expunge-installation.json");
const REINSTALL = "Run `expunge pi install` again.";

export default function expunge(pi) {
  addMemory(pi);
  addCleanupCommand(pi);
}

// Neither way reaches the model or the transcript. Without a UI, `notify` does nothing.
function tell(ctx, text, level = "info") {
  const shown = printable(level === "info" ? text : `Expunge: ${text}`);
  if (ctx.hasUI) ctx.ui.notify(shown, level);
  else console.error(shown);
}

const printable = (text) => text.replace(/(?!\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");

// ---- Settings

const isText = (value) => typeof value === "string" && value !== "";
const TEXT = [isText, "text"];
const SETTING_TYPES = {
  files: [(value) => Array.isArray(value) && value.every(isText), "a list of paths"],
  user: TEXT,
  url: TEXT,
  key: TEXT,
  project: TEXT,
  environment: TEXT,
  agent: TEXT,
  timeout_seconds: [(value) => typeof value === "number" && value > 0 && value <= 600, "a number above 0, up to 600"],
  store: TEXT,
};

function readObject(path) {
  let value;
  try {
    value = JSON.parse(decode(readFileSync(path)));
  } catch (error) {
    if (error.code === "ENOENT") return {};
    if (error.code) throw error; // The parser's own message is left out, since it could quote the key.
  }
  if (value?.constructor !== Object) throw new Error(`${path} is not a JSON object.`);
  return value;
}

function readSettings() {
  const settings = readObject(SETTINGS);
  for (const [name, value] of Object.entries(settings)) {
    if (!Object.hasOwn(SETTING_TYPES, name)) {
      throw new Error(`${SETTINGS} has no setting “${name}”. It takes ${Object.keys(SETTING_TYPES).join(", ")}.`);
    }
    const [fits, wanted] = SETTING_TYPES[name];
    if (!fits(value)) throw new Error(`“${name}” in ${SETTINGS} must be ${wanted}.`);
  }
  return settings;
}

// Never relative to the working folder, where any project could supply the file.
const settingPath = (path) => resolve(ROOT, path.replace(/^~(?=$|[/\\])/, homedir));

function decode(bytes) {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)];
  return new TextDecoder(encoding ?? "utf-8").decode(bytes);
}

// ---- Memory in the prompt

const MAX_LINES = 200;
const MAX_BYTES = 25 * 1024;
const READ_BYTES = 3 * MAX_BYTES; // Enough to fill the limit in any encoding.

function addMemory(pi) {
  let wasCut = false;
  let sent = "";

  pi.on("before_agent_start", async (event, ctx) => {
    const { text, cut, problems } = await loadMemory();
    for (const problem of problems) tell(ctx, problem, "error");
    if (cut && !wasCut) tell(ctx, "Only the first 200 lines or 25 KB of the memory are sent.", "warning");
    wasCut = cut;
    sent = text;
    // Pi copies a `message` or a prompt section into its transcript, where an erasure would miss it.
    if (text.trim()) return { systemPrompt: `${event.systemPrompt}\n\n<memory>\n${text}\n</memory>` };
  });

  // To keep a provider's cache warm, Pi repeats its last request, with memory that may have been erased since.
  pi.on("cache_warming_decision", async () => {
    if (sent && (await loadMemory()).text !== sent) return { action: "stop" };
  });
}

async function loadMemory() {
  let settings;
  try {
    settings = readSettings();
  } catch (error) {
    return { text: "", cut: false, shares: [], problems: [`No memory was loaded. ${error.message}`] };
  }
  const sources = (settings.files ?? []).map(settingPath).map((path) => [path, () => readStart(path)]);
  if (settings.user || settings.url || settings.key) sources.unshift(["the server", () => fetchMemory(settings)]);
  const parts = [];
  const problems = [];
  for (const [name, load] of sources) {
    try {
      const text = await load();
      if (text) parts.push({ name, text });
    } catch (error) {
      const cause = error.code === "ENOENT" ? "There is no such file." : error.message;
      problems.push(`The memory from ${name} was not loaded, so this prompt goes without it. ${cause}`);
    }
  }
  const whole = Buffer.from(withoutOurTag(parts.map(({ text }) => text).join("\n")));
  const kept = head(whole);
  let room = kept.length;
  const shares = parts.map(({ name, text }) => {
    const size = Buffer.byteLength(withoutOurTag(text));
    const share = room >= size ? "all" : room > 0 ? "only the start" : "nothing";
    room -= size + 1;
    return `- ${name}: ${share}`;
  });
  return { text: kept.toString(), cut: kept.length < whole.length, shares, problems };
}

const withoutOurTag = (text) => text.replace(/<(?=[\s/\p{Cf}]*memory)/giu, "&lt;");

// The same cut as `head` in Expunge's memory/prompt.py, for valid UTF-8.
function head(bytes) {
  const start = bytes.subarray(0, MAX_BYTES);
  for (let lines = 0, end = 0; (end = start.indexOf("\n", end) + 1); ) {
    if (++lines === MAX_LINES) return start.subarray(0, end);
  }
  let end = start.length;
  while ((bytes[end] & 0xc0) === 0x80) end--;
  return bytes.subarray(0, end);
}

async function readStart(path) {
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK); // Opening a pipe would wait for ever.
  try {
    if (!(await file.stat()).isFile()) throw new Error("It is not a file.");
    const { buffer, bytesRead } = await file.read(Buffer.alloc(READ_BYTES));
    return decode(buffer.subarray(0, bytesRead));
  } finally {
    await file.close();
  }
}

function promptAddress(settings) {
  if (!settings.user) throw new Error(`Set “user” in ${SETTINGS}, to say whose memory it is.`);
  const url = URL.parse(settings.url ?? (process.env.EXPUNGE_URL || "http://127.0.0.1:8000"));
  const isLocal = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url?.hostname);
  if (!(url?.protocol === "https:" || (url?.protocol === "http:" && isLocal))) {
    throw new Error("Its “url” must start with https://, or with http:// for this machine.");
  }
  // With its prefix, an ID such as ".." cannot be taken for a step in the path.
  const user = settings.user.includes(":") ? settings.user : `user:${settings.user}`;
  url.pathname = `${url.pathname.replace(/\/+$/, "")}/v1/users/${encodeURIComponent(user)}/memory/prompt`;
  url.searchParams.set("seed", "false"); // Or the next prompt would store a record of someone who was erased.
  for (const name of ["project", "environment", "agent"]) {
    if (settings[name]) url.searchParams.set(name, settings[name]);
  }
  return url;
}

function apiKey(settings) {
  if (settings.key && process.platform !== "win32" && statSync(SETTINGS).mode & 0o077) {
    throw new Error(`Other users can read or change the key. Run: chmod 600 ${quote(SETTINGS)}`);
  }
  const key = (settings.key ?? process.env.EXPUNGE_KEY)?.trim();
  if (!key) throw new Error(`There is no key. Set “key” in ${SETTINGS}, or EXPUNGE_KEY.`);
  return key;
}

async function fetchMemory(settings) {
  const url = promptAddress(settings);
  const headers = { Authorization: `Bearer ${apiKey(settings)}` };
  const seconds = settings.timeout_seconds ?? 5;
  const signal = AbortSignal.timeout(Math.ceil(seconds * 1000));
  let response;
  let body = Buffer.alloc(0);
  try {
    // Unlike Pi's `fetch`, this gives the key to no proxy and follows no redirect.
    response = await new Promise((answered, failed) => {
      const client = url.protocol === "https:" ? https : http;
      client.get(url, { headers, signal, agent: new client.Agent() }, answered).on("error", failed);
    });
    for await (const chunk of response) {
      body = Buffer.concat([body, chunk]);
      if (body.length > READ_BYTES) break;
    }
    signal.throwIfAborted(); // A body with no stated length just ends when the time is up.
  } catch (error) {
    const cause = signal.aborted ? `did not answer within ${seconds} s` : `could not be read (${error.code})`;
    throw new Error(`${url.origin} ${cause}.`);
  }
  const status = response.statusCode;
  if (status === 200 && response.headers["content-type"]?.startsWith("text/plain")) return body.toString();
  throw new Error(`${url.origin} answered ${status}. ${refusal(status, body)}`);
}

function refusal(status, body) {
  if (status >= 300 && status < 400) return "A redirect is not followed: set “url” to the final address.";
  try {
    return JSON.parse(body).error.message.slice(0, 300);
  } catch {
    return "That is not an answer from Expunge: check “url”.";
  }
}

// ---- The clean-up command

const PROMPT = "⚡ can change the prompt";
const DISK = "💽 changes only the disk";
const NOTHING = "changes nothing";
const CONFIRMING = { "--confirm": "", "--unchanged": "DIGEST" };
// Each flag maps to the name of its value, if it takes one.
const ACTIONS = {
  report: { does: "storage, prompt size, repeats", tag: NOTHING, flags: { "--project": "NAME" } },
  limits: { does: "each file's use against its cap", tag: NOTHING, flags: {} },
  trim: { does: "remove entries that you choose", tag: PROMPT, flags: { "--remove": "REF...", ...CONFIRMING } },
  dedupe: { does: "remove repeated entries", tag: PROMPT, flags: CONFIRMING },
  prune: { does: "delete older snapshots", tag: DISK, flags: { "--keep": "N", ...CONFIRMING } },
};
const label = (action) => `${action}: ${ACTIONS[action].does} (${ACTIONS[action].tag})`;

function addCleanupCommand(pi) {
  const name = readInstallation().command ?? "memory-cleanup";
  pi.registerCommand(name, {
    description: `Report on Hermes memory and clean it up: ${Object.keys(ACTIONS).join(", ")}`,
    getArgumentCompletions(start) {
      const found = Object.keys(ACTIONS).filter((action) => action.startsWith(start));
      return found.length ? found.map((value) => ({ value, label: value, description: ACTIONS[value].tag })) : null;
    },
    async handler(line, ctx) {
      try {
        await runCommand(ctx, name, splitWords(line));
      } catch (error) {
        tell(ctx, error.message, "error");
        if (!ctx.hasUI) process.exitCode = 1;
      }
    },
  });

  // Pi numbers commands that share a name, and sends the bare name to the model.
  pi.on("session_start", (_event, ctx) => {
    if (pi.getCommands().some((command) => command.name === `${name}:1`)) {
      tell(ctx, `Another extension also has /${name}, so that name does not work. ${REINSTALL}`, "warning");
    }
  });
}

async function runCommand(ctx, name, words) {
  if (!words.length && ctx.hasUI) {
    const actions = Object.keys(ACTIONS);
    const choice = await ctx.ui.select("Memory clean-up. A change is shown first.", actions.map(label));
    const action = actions.find((each) => label(each) === choice);
    if (action) await runAction(ctx, name, { action, flags: [], confirm: true });
  } else if (!words.length || words[0] === "help" || words.includes("--help")) {
    tell(ctx, usage(name));
  } else {
    await runAction(ctx, name, parse(name, words));
  }
}

function usage(name) {
  const lines = Object.entries(ACTIONS).flatMap(([action, { does, tag, flags }]) => {
    const shown = Object.entries(flags).map(([flag, value]) => `[${`${flag} ${value}`.trim()}]`);
    return [[`/${name}`, action, ...shown].join(" "), `    ${does} (${tag})`];
  });
  return lines.join("\n");
}

// Quotes work as in a shell. A backslash escapes only a quote, a space or itself, so Windows paths survive.
function splitWords(line) {
  const words = [];
  let word = null;
  for (const [piece, single, double] of line.matchAll(/'([^']*)'|"((?:\\.|[^"\\])*)"|\\['"\\ ]|./gsu)) {
    if (piece === "'" || piece === '"') throw new Error(`A quote (${piece}) is not closed.`);
    if (/^\s$/.test(piece)) {
      if (word !== null) words.push(word);
      word = null;
    } else {
      word = (word ?? "") + (single ?? double?.replace(/\\(["\\])/g, "$1") ?? piece.replace(/^\\(?=.)/, ""));
    }
  }
  return word === null ? words : [...words, word];
}

const quote = (word) => (/^[\w/.=:-][\w/.=:#-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function parse(name, [action, ...rest]) {
  const wrong = (cause) => new Error(`${cause}\n${usage(name)}`);
  if (!Object.hasOwn(ACTIONS, action)) throw wrong(`There is no sub-command “${action}”.`);
  const known = ACTIONS[action].flags;
  const request = { action, flags: [], confirm: false };
  while (rest.length) {
    const word = rest.shift();
    const [flag, attached] = word.split(/=(.*)/s);
    if (!Object.hasOwn(known, flag) || (!known[flag] && attached !== undefined)) {
      throw wrong(`${action} does not take “${word}”.`);
    }
    if (flag === "--confirm") {
      request.confirm = true;
      continue;
    }
    const values = attached === undefined ? [] : [attached];
    while (rest.length && !rest[0].startsWith("--") && (!values.length || flag === "--remove")) {
      values.push(rest.shift());
    }
    if (!values.length || values.includes("")) throw wrong(`${flag} needs a value: ${known[flag]}`);
    if (flag === "--unchanged") request.unchanged = values[0];
    else request.flags.push(...values.map((value) => `${flag}=${value}`));
  }
  return request;
}

async function runAction(ctx, name, { action, flags, confirm, unchanged }) {
  const settings = readSettings();
  const store = storePath(settings);
  const run = (...more) => runExpunge(ctx, ["memory", action, store, ...more]);
  if (ACTIONS[action].tag === NOTHING) {
    const width = Math.max(40, (process.stdout.columns || 120) - 2);
    const tables = (await run(...flags, `--width=${width}`)).replace(/ +$/gm, "").trimEnd();
    const { shares, problems } = await loadMemory();
    const heading = "\nApart from the above, this extension adds to each prompt, up to 200 lines and 25 KB in all:";
    return tell(ctx, [label(action), tables, ...(shares.length ? [heading] : []), ...shares, ...problems].join("\n"));
  }
  const plan = async (...more) => JSON.parse(await run("--json", "--excerpts", ...more));

  let picked = [];
  if (action === "trim" && !flags.length) {
    const { choices } = await plan();
    if (!choices.length) return tell(ctx, "There are no entries to trim.");
    if (!(ctx.hasUI && confirm)) {
      const largest = choices.slice(0, 10).map(entryLabel);
      return tell(ctx, ["The largest entries:", ...largest, "Choose entries with --remove REF."].join("\n"));
    }
    picked = await pickEntries(ctx, choices);
    if (!picked.length) return tell(ctx, "Nothing was changed.");
    flags = picked.map((entry) => `--remove=${entry.ref}`);
  }

  const preview = await plan(...flags, ...(unchanged ? [`--unchanged=${unchanged}`] : []));
  const isPreviewed = ({ ref, excerpt }) => preview.entries.some((each) => each.ref === ref && each.excerpt === excerpt);
  if (!picked.every(isPreviewed)) throw new Error("The memory changed while you chose, so nothing was changed.");
  if (!preview.files.length) return tell(ctx, [...preview.warnings, "There is nothing to remove."].join("\n"));

  const summary = summarise(preview, store, settings);
  const shown = [label(action), `In ${store}`, ...planLines(preview), summary].join("\n");
  const confirming = [...flags, "--confirm", `--unchanged=${preview.state}`];
  // With nobody to ask, only the digest shows that this very plan was seen.
  if (!confirm || !(ctx.hasUI || unchanged)) {
    const line = [`/${name}`, action, ...confirming.map(quote)].join(" ");
    tell(ctx, `${shown}\nNothing was changed. To do exactly this:\n  ${line}`);
    if (confirm) throw new Error("Pi cannot ask you in this mode, so --confirm needs the --unchanged shown above.");
    return;
  }
  tell(ctx, shown);
  if (ctx.hasUI && !(await ctx.ui.confirm(`Apply the ${action} shown above?`, summary))) {
    return tell(ctx, "Nothing was changed.");
  }
  const done = await plan(...confirming);
  const undo = [...readInstallation().program, "memory", "restore", store, done.backup, "--confirm"];
  const ending = done.backup ? [`To undo it, in a shell:\n  ${undo.map(quote).join(" ")}`] : [];
  tell(ctx, [...planLines(done), `Done. Freed ${count(done.bytes_freed)} bytes.`, ...ending].join("\n"));
}

function storePath(settings) {
  if (settings.store) return settingPath(settings.store);
  // Without Hermes, Pi's own instructions and skills would be taken for memory files.
  if (["pi-hermes-memory", "hermes-memory-config.json"].some((name) => existsSync(join(ROOT, name)))) return ROOT;
  if (settings.files?.length === 1) return settingPath(settings.files[0]);
  throw new Error(`There is no Hermes store in ${ROOT}. To say what to clean up, set “store” in ${SETTINGS}.`);
}

const entryLabel = ({ ref, tokens, excerpt }) => printable(`${ref} (${tokens} tokens) ${excerpt}`);

async function pickEntries(ctx, entries) {
  const left = new Map(entries.map((entry) => [entryLabel(entry), entry]));
  const picked = [];
  while (true) {
    const finish = picked.length ? [`Preview the ${picked.length} chosen`] : [];
    const choice = await ctx.ui.select("Choose an entry to remove, largest first", [...finish, ...left.keys()]);
    if (!left.has(choice)) return finish.includes(choice) ? picked : [];
    picked.push(left.get(choice));
    left.delete(choice);
  }
}

const count = (number) => number.toLocaleString("en");

function planLines({ entries, files, warnings }) {
  return [
    ...entries.map(({ ref, why, kept, excerpt }) => {
      const reason = [why, kept && `${kept} stays`].filter(Boolean).join(", ");
      return `- ${ref}${reason && ` (${reason})`}: ${excerpt}`;
    }),
    ...files.map(({ path, before, after }) => `${path}: ${count(before)} → ${count(after)} bytes`),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
}

function summarise(plan, store, settings) {
  const real = (path) => (existsSync(path) ? realpathSync(path) : path);
  const base = statSync(store).isFile() ? dirname(store) : store;
  const loaded = (settings.files ?? []).map(settingPath).map(real);
  const inPrompt = plan.changes_prompt || plan.files.some(({ path }) => loaded.includes(real(resolve(base, path))));
  const [what, backup] = plan.entries.length ? ["Entries", "A backup is taken first"] : ["Files", "There is no backup"];
  return [
    `${what} to remove: ${count(plan.removed.length)}, freeing ${count(plan.bytes_freed)} bytes. ${backup}.`,
    inPrompt ? "⚡ This changes the prompt." : "💽 This changes only the disk, not the prompt.",
  ].join("\n");
}

// ---- Running Expunge

function readInstallation() {
  try {
    return readObject(INSTALLATION);
  } catch {
    return {}; // Memory must still load. The command says what to do.
  }
}

async function runExpunge(ctx, words) {
  const { program, environment } = readInstallation();
  if (!Array.isArray(program)) throw new Error(`${INSTALLATION} is missing or damaged. ${REINSTALL}`);
  const gone = (path) => new Error(`Expunge is no longer at ${path}. ${REINSTALL}`);
  for (const path of program) if (!existsSync(path)) throw gone(path);
  // Pi's DATABASE_URL is some project's. Expunge's own database has the holds and the log. `pi.exec` takes no `env`.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(EXPUNGE_|DJANGO_|CELERY_|PYTHON(PATH|HOME)$|(DATABASE|EMAIL)_URL$)/.test(name),
  );
  const env = { ...Object.fromEntries(inherited), ...environment, PYTHONIOENCODING: "utf-8" };
  ctx.ui.setStatus("expunge", `Running ${words[1]}…`);
  try {
    return await new Promise((finished, failed) => {
      const options = { env, cwd: ROOT, maxBuffer: Infinity };
      execFile(program[0], [...program.slice(1), ...words], options, (error, stdout, stderr) => {
        if (!error) return finished(stdout);
        const cause = stderr.trim().replace(/^expunge: /, "") || `It stopped (${error.signal ?? error.code}).`;
        failed(error.code === "ENOENT" ? gone(program[0]) : new Error(cause));
      });
    });
  } finally {
    ctx.ui.setStatus("expunge", undefined);
  }
}
