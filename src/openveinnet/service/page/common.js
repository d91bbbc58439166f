// Building blocks for the page. Text only ever becomes text nodes.

const NOTICE_MS = 6000;

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const row = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, ...[cell].flat())));

export const noRows = (text) => element("tr", {}, element("td", { colSpan: 4, className: "none" }, text));

export const options = (values) => values.map((value) => element("option", { value }));

export const button = (text, action, ariaLabel = null) =>
  element("button", { type: "button", ariaLabel, onclick: once(action) }, text);

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// The server's messages have no full stop, and start in lower case or with a name, which must stay as it is.
export const clause = (text) => (/[.?!]$/.test(text) ? text : `${text}.`);

export const sentence = (text) =>
  clause(text).replace(/^(an?|capture|it|no|the|this|too) /, (word) => word[0].toUpperCase() + word.slice(1));

// Of the elements with the attribute `data-KEY`, shows those that list `wanted` in it.
export function showOnly(key, wanted) {
  for (const part of document.querySelectorAll(`[data-${key}]`)) part.hidden = !part.dataset[key].split(" ").includes(wanted);
}

export function save(blob, download) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// `tone` is good, bad (the answer is no) or open (there is no answer yet). A list among the details holds buttons.
export function report(tone, title, ...details) {
  const block = (detail) => {
    if (Array.isArray(detail)) return element("div", { className: "row" }, ...detail);
    return typeof detail === "string" ? element("p", {}, detail) : detail;
  };
  $("#result").className = tone;
  $("#result").replaceChildren(element("strong", {}, title), ...details.filter(Boolean).map(block));
  bringIntoSight();
}

// The live picture and the answer's first line come before the rest of a long answer.
export function bringIntoSight() {
  for (const part of ["#result", "#result > strong", "#camera"]) $(part)?.scrollIntoView({ block: "nearest" });
}

export const clearReport = () => $("#result").replaceChildren();

// Good news that goes away, as it lies over a list.
export function notice(title) {
  report("good", title);
  const shown = $("#result").firstChild;
  setTimeout(() => shown.isConnected && clearReport(), NOTICE_MS);
}

// Bad news of something that the user has turned away from. It stays in every view, until it is dismissed.
export function missed(text) {
  const line = element("p", {}, `${text} `, button("Dismiss", () => line.remove()));
  $("#missed").append(line);
  line.scrollIntoView({ block: "nearest" });
}

let opening;

// Awaits all that a dialog shows, so that it is filled in one step. If the user asks for another dialog meanwhile,
// this one is given up: a late answer must not put one person in the place of another.
export async function readForDialog(...requests) {
  opening?.abort();
  const { signal } = (opening = new AbortController());
  return Promise.all(requests).finally(() => signal.throwIfAborted());
}

// Rows that have not changed stay, so that a list which follows the server loses no click and no focus.
export function fill(body, rows, otherwise) {
  const kept = new Map([...body.children].map((old) => [old.outerHTML, old]));
  const next = (rows.length ? rows : [noRows(otherwise)]).map((made) => kept.get(made.outerHTML) ?? made);
  for (const old of [...body.children]) if (!next.includes(old)) old.remove();
  next.forEach((each, place) => body.children[place] === each || body.insertBefore(each, body.children[place] ?? null));
}

// An event handler that shows the failure of `action`.
export function reporting(action) {
  return async (event) => {
    event?.preventDefault();
    try {
      await action(event);
    } catch (error) {
      if (error.name === "AbortError") return;
      const again = () => (clearReport(), action(event));
      const title = { 413: "Too large", 422: "Capture refused", 429: "Locked" }[error.status] ?? "Not done";
      const tone = error.passing || error.status === 413 ? "open" : "bad";
      report(tone, title, sentence(error.message), error.passing && [button("Try again", again)]);
    }
  };
}

// The same, for an action that must not be started again while it runs.
export function once(action) {
  let running = false;
  return reporting(async (event) => {
    if (running) return;
    running = true;
    try {
      await action(event);
    } finally {
      running = false;
    }
  });
}
