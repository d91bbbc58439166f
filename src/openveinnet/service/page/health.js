// Tells an administrator which readers need cleaning.

import { $, call, element } from "./common.js";

export async function showHealth() {
  const { needs_cleaning } = await call("GET", "sensor").catch(() => ({ needs_cleaning: [] }));
  const lines = needs_cleaning.map(({ reader, since }) =>
    element("p", {}, `Clean the reader ${reader ?? "without a key"}: dirty since ${new Date(since).toLocaleString()}.`),
  );
  $("#health").replaceChildren(...lines);
  $("#health").hidden = !lines.length;
}
