// The list of people.

import { call } from "./api.js";
import { $, button, clearReport, counted, element, noRows, notice, once, reporting, row } from "./common.js";
import { editRules, summary } from "./rules.js";

const PAGE = 50;
const MOST_AT_ONCE = 1000;

let shown = PAGE;
let latest;

// The whole list is read anew each time, so that no change elsewhere can repeat or hide a row.
export async function showPeople(count = shown) {
  const { search } = (latest = { search: $("#search").value });
  const [mine, rows] = [latest, []];
  let more = true;
  while (more && rows.length < count) {
    const query = { search, offset: rows.length, limit: Math.min(count - rows.length, MOST_AT_ONCE) };
    const page = await call("GET", "people", { query });
    if (mine !== latest) return;
    const rules = new Map(Object.entries(page.rules));
    rows.push(...page.people.map((person) => personRow(person, rules.get(person.name))));
    more = page.more;
  }
  const [place, focus] = [scrollY, buttons().indexOf(document.activeElement)];
  $("#people").replaceChildren(...(rows.length ? rows : [noRows(search ? "No name matches." : "Nobody yet.")]));
  $("#more-people").hidden = !more;
  shown = count;
  buttons()[focus]?.focus({ preventScroll: true });
  scrollTo(0, place);
}

const buttons = () => [...$("#people").querySelectorAll("button")];

async function changed(news) {
  await showPeople();
  notice(news);
}

function personRow({ name, fingers }, rules) {
  const lines = fingers.map(({ label, captures }) =>
    element(
      "div",
      {},
      `${label}, ${counted(captures, "capture")} `,
      ...(fingers.length > 1 ? actions(`finger ${label} of ${name}`, label, { name, finger: label }) : []),
    ),
  );
  const edit = button("Rules", () => editRules(name, () => changed(`Saved the rules of ${name}`)), `Rules of ${name}`);
  const limits = rules && element("small", {}, summary(rules));
  return row([name, limits], lines, [edit, " ", ...actions(name, name, { name })]);
}

function actions(subject, present, query) {
  async function rename() {
    const new_name = prompt(`Rename ${subject} to:`, present);
    if (new_name === null) return;
    await call("PATCH", "people", { query: { ...query, new_name } });
    await changed(`Renamed to ${new_name}`);
  }
  async function remove() {
    if (!confirm(`Erase ${subject}? This cannot be undone.`)) return;
    await call("DELETE", "people", { query });
    await changed(`Erased ${subject}`);
  }
  return [
    button(query.finger ? "Relabel" : "Rename", rename, `Rename ${subject}`),
    " ",
    button(query.finger ? "Remove finger" : "Remove person", remove, `Remove ${subject}`),
  ];
}

$("#search").oninput = reporting(() => (clearReport(), showPeople(PAGE)));
$("#more-people").onclick = once(() => showPeople(shown + PAGE));
