// Access keys: who has one, and granting and revoking them.

import { call } from "./api.js";
import { $, button, element, fill, notice, once, row, save, sentence } from "./common.js";
import { showMarks } from "./marks.js";

export function forgetNewKey() {
  $("#new-key").replaceChildren();
  $("#new-key").hidden = true;
}

export const showKeys = async () => fill($("#keys"), (await call("GET", "keys")).keys.map(keyRow), "Nobody has a key.");

function keyRow({ holder, role }) {
  async function revoke() {
    if (!confirm(`Revoke the key of ${holder}? It stops working at once, and cannot be brought back.`)) return;
    await call("DELETE", "keys", { query: { holder } });
    forgetNewKey();
    await showKeys();
    notice(`Revoked the key of ${holder}`);
  }
  return row(holder, role, button("Revoke", revoke, `Revoke the key of ${holder}`));
}

$("#key-form").onsubmit = once(async () => {
  const { holder, key, warnings } = await call("POST", "keys", { json: Object.fromEntries(new FormData($("#key-form"))) });
  $("#key-form").reset();
  forgetNewKey();
  await Promise.all([showKeys(), showMarks()]).catch(() => {}); // the key must be shown even so
  $("#new-key").replaceChildren(
    element("p", {}, `This is the key of ${holder}. It cannot be shown again.`),
    element("code", {}, key),
    ...warnings.map((warning) => element("p", { className: "bad" }, sentence(warning))),
    element(
      "div",
      { className: "row" },
      button("Save as a file", () => save(new Blob([`${key}\n`]), `${holder}.key`)),
      button("Done", forgetNewKey),
    ),
  );
  $("#new-key").hidden = false;
  $("#new-key").scrollIntoView({ block: "nearest" });
});
