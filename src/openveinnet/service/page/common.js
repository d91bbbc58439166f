// Calls to the service, and building blocks for the page. Text only ever becomes text nodes.

export const $ = (selector) => document.querySelector(selector);

export const session = { key: "" }; // in memory only, so that closing or reloading the page signs out

export class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function call(method, path, { query = {}, form } = {}) {
  const headers = { Authorization: `Bearer ${session.key}` };
  const body = form && new FormData();
  for (const [field, value] of form ?? []) body.append(field, value);
  const response = await fetch(`v1/${path}?${new URLSearchParams(query)}`, { method, headers, body }).catch(() => {
    throw new Failure("The server does not answer.");
  });
  if (response.status === 401) throw new Failure("This access key is not valid.", 401);
  if (response.status === 413) throw new Failure("This is larger than the server accepts.", 413);
  const content = await response.json().catch(() => ({}));
  if (!response.ok) throw new Failure(content.detail ?? response.statusText, response.status);
  return content;
}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const row = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, ...[cell].flat())));

export const button = (text, ariaLabel, action) =>
  element("button", { type: "button", ariaLabel, onclick: reporting(action) }, text);

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function report(good, title, ...details) {
  const paragraphs = details.filter(Boolean).map((d) => (typeof d === "string" ? element("p", {}, d) : d));
  $("#result").className = good ? "good" : "bad";
  $("#result").replaceChildren(element("strong", {}, title), ...paragraphs);
  $("#result").scrollIntoView({ block: "nearest" });
}

export const clearReport = () => $("#result").replaceChildren();

// An event handler that shows the failure of `action`.
export function reporting(action) {
  return async (event) => {
    event?.preventDefault();
    try {
      await action(event);
    } catch (error) {
      report(false, error.status === 422 ? "Capture refused" : "Not done", error.message);
    }
  };
}
