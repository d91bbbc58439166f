// What is locked, each reader's health, and the site's time zone.

import { call } from "./api.js";
import { $, button, counted, element, fill, notice, once, options, row } from "./common.js";
import { showKeys } from "./keys.js";
import { localTime, readSite, readerName, site } from "./site.js";

export async function showDoors() {
  await Promise.all([followDoors(), showKeys()]);
  $("#zone").value = site.time_zone ?? "";
}

// Leaves alone what the user may be typing.
export async function followDoors() {
  const [{ locks }] = await Promise.all([call("GET", "locks"), readSite()]);
  fill($("#locks"), locks.map(lockRow), "Nothing is locked.");
  const dirty = new Map(site.needs_cleaning.map(({ reader, since }) => [reader, since]));
  const readers = [...new Set([...dirty.keys(), ...site.doors])].map((reader) => readerRow(reader, dirty.get(reader)));
  fill($("#readers"), readers, "No door has an access key yet.");
  $("#uncalibrated").hidden = site.calibrated;
  $("#unchecked").hidden = site.impostor_check;
  $("#no-zone").textContent = site.time_zone ? "" : `Until you set one, each machine goes by its own. The server's is ${site.server_zone}.`;
}

async function change(method, path, query, news) {
  await call(method, path, { query });
  await showDoors();
  notice(news);
}

function lockRow({ name, door, seconds }) {
  const [subject, query] = door === null ? [`the name ${name}`, { name }] : [`the door ${door}`, { door }];
  const lift = button("Unlock", () => change("DELETE", "locks", query, `Unlocked ${subject}`), `Unlock ${subject}`);
  return row(subject, seconds > 60 ? `for ${counted(Math.ceil(seconds / 60), "more minute")}` : "for a minute at most", lift);
}

async function reset(subject, query, more = "") {
  const question = `Forget what was learned of ${subject}? Wipe it first: until dirt is learned again, more people are turned away.`;
  if (confirm(question + more)) await change("DELETE", "sensor", query, `Reset ${subject}`);
}

function readerRow(reader, since) {
  const state = since ? element("b", { className: "bad" }, `Needs cleaning since ${localTime(since)}`) : "No dirt seen";
  const action = reader && button("Reset", () => reset(`the reader ${reader}`, { reader }), `Reset ${reader}`);
  return row(readerName(reader), state, action);
}

$("#reset-all").onclick = once(() => reset("every reader", {}, " The camera's shape is forgotten too, as a new camera needs."));
$("#zones").replaceChildren(...options(Intl.supportedValuesOf("timeZone")));
$("#zone-form").onsubmit = once(() => change("PUT", "time-zone", { name: $("#zone").value }, "Saved the time zone"));
