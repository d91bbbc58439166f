// The event log and the shifts that follow from it, with their filters and their sheets.

import { call, download } from "./api.js";
import { $, clearReport, element, fill, noRows, once, options, reporting, row, save, showOnly } from "./common.js";
import { DENIALS } from "./rules.js";
import { localTime, site, zoneName } from "./site.js";

const PAGE = 50;
const SUGGESTIONS = 20;
const TONES = { match: "good", sound: "good", clean: "good", done: "" };

const fields = $("#filters").elements;

let listing; // the filters of the rows that are shown, and how far these have come

const chosenList = () => $("#lists").elements.list.value;
const filters = () => Object.fromEntries(new FormData($("#filters")));

// A reason is a code, but that of a change says in words what changed.
function eventRow({ time, name, holder, action, outcome, reason }) {
  const why = reason && (/^\w+$/.test(reason) ? (DENIALS[reason] ?? reason.replaceAll("_", " ")) : reason);
  const className = reason === "forced" ? "bad" : (TONES[outcome] ?? "bad");
  const what = [`${action}: `, element("span", { className }, outcome, why && ` (${why})`)];
  return row(name ?? "–", what, localTime(time), holder ?? "–");
}

async function addEvents(mine) {
  const { before } = mine;
  const { events } = await call("GET", "events", { query: { ...mine.filters, limit: PAGE + 1, ...(before && { before }) } });
  if (mine !== listing) return;
  const shown = events.slice(0, PAGE);
  if (!before) $("#events").replaceChildren(...(shown.length ? [] : [noRows("No event fits.")]));
  $("#events").append(...shown.map(eventRow));
  mine.before = shown.at(-1)?.id;
  $("#older").hidden = events.length <= PAGE;
}

function shiftRow({ date, name, first, last, first_door, last_door, entries, hours, note }) {
  const at = (time, door) => (door ? `${time.slice(0, 5)} at ${door}` : time.slice(0, 5));
  const times = [at(first, first_door), entries > 1 && ` to ${at(last, last_door)}`, note && element("small", {}, note)];
  return row(name, times, date, hours === null ? "–" : `${hours.toFixed(2)} h`);
}

async function addShifts(mine) {
  mine.shifts ??= (await call("GET", "attendance", { query: mine.filters })).attendance.reverse();
  if (mine !== listing) return;
  mine.shown = (mine.shown ?? 0) + PAGE;
  fill($("#shifts"), mine.shifts.slice(0, mine.shown).map(shiftRow), "No shift fits.");
  $("#older").hidden = mine.shifts.length <= mine.shown;
}

const addRows = () => ({ events: addEvents, attendance: addShifts })[chosenList()](listing);

export async function showLog() {
  showOnly("list", chosenList());
  fields.outcome.disabled = chosenList() !== "events";
  listing = { filters: filters() };
  clearReport();
  $("#older").hidden = true;
  $("#log-zone").textContent = zoneName();
  $("#door-names").replaceChildren(...options(site.doors.map(({ name }) => name)));
  await addRows();
}

$("#filters").onsubmit = reporting(showLog);
$("#filters").onchange = $("#lists").onchange = () => $("#filters").checkValidity() && $("#filters").requestSubmit();
$("#filters").onreset = () => setTimeout(() => $("#filters").requestSubmit());
fields.search.oninput = reporting(async () => {
  const { people } = await call("GET", "people", { query: { search: fields.search.value, limit: SUGGESTIONS } });
  $("#person-names").replaceChildren(...options(people.map(({ name }) => name)));
});
$("#older").onclick = once(addRows);
$("#export").onclick = once(async () => {
  if (!$("#filters").reportValidity()) return;
  const sheet = `${chosenList()}.csv`;
  save(await download("GET", sheet, { query: { ...filters(), separator: $("#separator").value } }), sheet);
});
