// Each door's health, what is locked, and the site's time zone.

import { call } from "./api.js";
import { $, button, counted, element, fill, notice, once, options, row } from "./common.js";
import { forgetNewKey, showKeys } from "./keys.js";
import { showMarks } from "./marks.js";
import { faults, localTime, readSite, readerName, site } from "./site.js";

export async function showDoors() {
  await Promise.all([followDoors(), showMarks(), showKeys()]);
  $("#zone").defaultValue = site.time_zone ?? ""; // which the browser shows unless something has been typed
}

export function leaveDoors() {
  forgetNewKey();
  $("#zone-form").reset();
}

// Leaves alone what the user may be typing.
export async function followDoors() {
  const [{ locks }] = await Promise.all([call("GET", "locks"), readSite()]);
  fill($("#locks"), locks.map(lockRow), "Nothing is locked.");
  const dirty = new Map(site.needs_cleaning.map(({ reader, since }) => [reader, since]));
  const doors = new Map([...[...dirty.keys()].map((name) => [name, { name }]), ...site.doors.map((door) => [door.name, door])]);
  fill($("#readers"), [...doors.values()].map((door) => doorRow(door, dirty.get(door.name))), "No door has an access key yet.");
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

function stateOf(door) {
  if (faults(door).length) return element("b", { className: "bad" }, `Fault: ${faults(door).join("; ")}`);
  return door.state === "sound" ? element("b", { className: "good" }, "Sound") : "Has not reported its health";
}

function doorRow(door, dirtySince) {
  const { name, state, heard, replicates } = door;
  const dirt = dirtySince ? element("b", { className: "bad" }, `Needs cleaning since ${localTime(dirtySince)}`) : "No dirt seen";
  const forget = () =>
    confirm(`Stop listing ${name} as silent? Its key still works until you revoke it.`) && change("DELETE", "doors", { name }, `Forgot ${name}`);
  return row(
    [readerName(name), replicates && element("small", {}, "decides by itself")],
    [stateOf(door), element("small", {}, heard ? `Last heard ${localTime(heard)}` : "Never heard"), element("small", {}, dirt)],
    [
      state === "silent" && button("Forget", forget, `Forget ${name}`),
      " ",
      name && button("Reset", () => reset(`the reader ${name}`, { reader: name }), `Reset ${name}`),
    ],
  );
}

$("#reset-all").onclick = once(() => reset("every reader", {}, " The camera's shape is forgotten too, as a new camera needs."));
$("#zones").replaceChildren(...options(Intl.supportedValuesOf("timeZone")));
$("#zone-form").onsubmit = once(async () => {
  const name = $("#zone").value;
  await change("PUT", "time-zone", { name }, "Saved the time zone");
  if ($("#zone").value === name) $("#zone-form").reset(); // to the server's spelling
});
