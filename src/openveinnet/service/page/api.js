// Calls to the service. The window gets "keyrefused" when the server does not know the key.

// The key is in memory only, so that closing or reloading the page signs out.
export const session = { key: "", admin: false, maxBytes: Infinity };

const PATIENCE_MS = 120_000;
const PART_BYTES = 400; // what a form adds to each field, at most

export class Failure extends Error {
  constructor(message, { status, code, captures = [] } = {}) {
    super(message);
    Object.assign(this, { status, code, captures });
    this.passing = !status || status >= 500; // the same request may work later
  }
}

const megabytes = (bytes, round) => `${round((100 * bytes) / 2 ** 20) / 100} MB`;

const bytesOf = (form) => form.reduce((sum, [, value]) => sum + PART_BYTES + (value.size ?? 0), 0);

export const fits = (form) => bytesOf(form) <= session.maxBytes;

function encoded(form) {
  if (!fits(form)) {
    // Checked here, as a browser takes an upload that is cut off for a server that is down.
    const [size, limit] = [megabytes(bytesOf(form), Math.ceil), megabytes(session.maxBytes, Math.round)];
    throw new Failure(`This is ${size}, and the server takes up to ${limit} at a time.`, { status: 413 });
  }
  const body = new FormData();
  for (const [field, value] of form) body.append(field, value);
  return body;
}

function unanswered() {
  throw new Failure("The server does not answer.");
}

// `form` is a list of fields and values. The answer is a Blob.
export async function download(method, path, { query = {}, form, json } = {}) {
  const response = await fetch(`v1/${path}?${new URLSearchParams(query)}`, {
    method,
    headers: { Authorization: `Bearer ${session.key}`, ...(json && { "Content-Type": "application/json" }) },
    body: form ? encoded(form) : JSON.stringify(json),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(unanswered);
  if (response.ok) return response.blob().catch(unanswered);
  const { status } = response;
  if (status === 401) dispatchEvent(new Event("keyrefused"));
  const content = await response.json().catch(() => ({}));
  const ours = { 401: "This access key is not valid.", 413: "The server, or a proxy before it, takes nothing so large." };
  throw new Failure(ours[status] ?? content.detail ?? `The server answers with error ${status}.`, { ...content, status });
}

export const call = async (...request) => JSON.parse((await (await download(...request)).text()) || "null");
