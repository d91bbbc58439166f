// The event log, its filters, and the attendance sheet.

import { call, download } from "./api.js";
import { $, clearReport, element, noRows, once, options, reporting, row, save } from "./common.js";
import { DENIALS } from "./rules.js";
import { localTime, readSite, zoneName } from "./site.js";

const PAGE = 50;
const SUGGESTIONS = 20;

const fields = $("#filters").elements;

let listing; // the filters of the rows that are shown, and the oldest of their ids

const namesLike = async (search) =>
  (await call("GET", "people", { query: { search, limit: SUGGESTIONS } })).people.map(({ name }) => name);

// The log wants a name as it is enrolled, so other letter case or accents are put right if only one person fits.
async function filters() {
  const given = Object.fromEntries(new FormData($("#filters")));
  const typed = given.name.trim();
  const alike = typed ? await namesLike(typed) : [];
  const fitting = alike.filter((name) => !name.localeCompare(typed, "en", { sensitivity: "base" }));
  return fitting.length === 1 ? { ...given, name: fitting[0] } : given;
}

function eventRow({ time, name, holder, action, outcome, reason }) {
  const why = reason && ` (${DENIALS[reason] ?? reason.replaceAll("_", " ")})`;
  const className = outcome === "match" ? "good" : outcome === "done" && !reason ? "" : "bad";
  return row(name ?? "–", [`${action}: `, element("span", { className }, outcome, why)], localTime(time), holder ?? "–");
}

async function addEvents(mine) {
  const { before } = mine;
  const { events } = await call("GET", "events", { query: { ...mine.filters, limit: PAGE + 1, ...(before && { before }) } });
  if (mine !== listing) return;
  const shown = events.slice(0, PAGE);
  if (!before) $("#events").replaceChildren(...(shown.length ? [] : [noRows("No event fits.")]));
  $("#events").append(...shown.map(eventRow));
  mine.before = shown.at(-1)?.id;
  $("#more-events").hidden = events.length <= PAGE;
}

export async function showEvents() {
  const mine = (listing = {});
  clearReport();
  $("#more-events").hidden = true;
  [mine.filters] = await Promise.all([filters(), readSite()]);
  $("#log-zone").textContent = zoneName();
  await addEvents(mine);
}

$("#filters").onsubmit = reporting(showEvents);
$("#filters").onchange = () => $("#filters").checkValidity() && $("#filters").requestSubmit();
$("#filters").onreset = () => setTimeout(() => $("#filters").requestSubmit());
fields.name.oninput = reporting(async () => $("#person-names").replaceChildren(...options(await namesLike(fields.name.value))));
$("#more-events").onclick = once(() => addEvents(listing));
$("#export").onclick = once(async () => {
  if (!$("#filters").reportValidity()) return;
  const { outcome, ...query } = { ...(await filters()), separator: $("#separator").value };
  save(await download("GET", "attendance.csv", { query }), "attendance.csv");
});
