// The lists of people and of events.

import { $, button, call, counted, element, report, reporting, row } from "./common.js";

const PAGE = 50;

let latestSearch;
let oldestEvent;

export async function showPeople(offset = 0) {
  const query = (latestSearch = { search: $("#search").value, offset, limit: PAGE });
  const { people, more } = await call("GET", "people", { query });
  if (query !== latestSearch) return;
  if (!offset) $("#people").replaceChildren();
  $("#people").append(...people.map(personRow));
  if (!offset && !people.length) $("#people").append(row(query.search ? "No name matches." : "Nobody yet.", "", ""));
  $("#more-people").hidden = !more;
}

function personRow({ name, fingers }) {
  const lines = fingers.map(({ label, captures }) =>
    element(
      "div",
      {},
      `${label}, ${counted(captures, "capture")} `,
      ...(fingers.length > 1 ? actions(`finger ${label} of ${name}`, label, { name, finger: label }) : []),
    ),
  );
  return row(name, lines, actions(name, name, { name }));
}

function actions(subject, present, query) {
  const rename = button(query.finger ? "Relabel" : "Rename", `Rename ${subject}`, async () => {
    const new_name = prompt(`Rename ${subject} to:`, present);
    if (new_name === null) return;
    await call("PATCH", "people", { query: { ...query, new_name } });
    await showPeople();
    report(true, `Renamed to ${new_name}`);
  });
  const remove = button(query.finger ? "Remove finger" : "Remove person", `Remove ${subject}`, async () => {
    if (!confirm(`Erase ${subject}? This cannot be undone.`)) return;
    await call("DELETE", "people", { query });
    await showPeople();
    report(true, `Erased ${subject}`);
  });
  return [rename, " ", remove];
}

export async function showEvents(before) {
  const { events } = await call("GET", "events", { query: { limit: PAGE, ...(before && { before }) } });
  if (!before) $("#events").replaceChildren();
  $("#events").append(
    ...events.map((e) => row(new Date(e.time).toLocaleString(), e.holder ?? "–", e.action, e.outcome, e.name ?? "–")),
  );
  oldestEvent = events.at(-1)?.id;
  $("#more-events").hidden = events.length < PAGE;
}

$("#search").oninput = reporting(() => showPeople());
$("#more-people").onclick = reporting(() => showPeople($("#people").rows.length));
$("#more-events").onclick = reporting(() => showEvents(oldestEvent));
