// The list of people, with their fingers, rules, groups and cards.

import { call } from "./api.js";
import { $, button, clearReport, counted, element, noRows, notice, once, reporting, row } from "./common.js";
import { readGroups } from "./groups.js";
import { askToRemove } from "./removal.js";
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
    const profiles = new Map(Object.entries(page.profiles));
    rows.push(...page.people.map((person) => personRow(person, profiles.get(person.name))));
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

const editPerson = (name) =>
  editRules({
    kind: "person",
    read: name && (() => call("GET", "profile", { query: { name } })),
    readChoices: readGroups,
    prepare(fields, profile, groups) {
      const usual = groups.find((group) => group.default);
      fields.group.replaceChildren(
        element("option", { value: "" }, usual ? `the default (${usual.name})` : "none"),
        ...groups.map((group) => element("option", { value: group.name }, group.name)),
      );
      fields.group.value = profile?.group ?? "";
      fields.group.onchange = () => {
        const chosen = groups.find((group) => group.name === fields.group.value) ?? usual;
        $("#group-rules").textContent = chosen ? `${chosen.name}: ${summary(chosen.rules) || "no limits"}` : "";
      };
      fields.group.onchange();
      fields.card.value = profile?.card ?? "";
    },
    save: (fields, method, query, rules) =>
      call(method, "profile", { query, json: { ...rules, group: fields.group.value, card: fields.card.value.trim() } }),
    onSaved: showPeople,
  });

// The rules that are shown are those that doors go by, so they include the group's.
function profileLine({ group, card, effective }) {
  const parts = [group && `group ${group}`, card && `card ${card}`, summary(effective)];
  return element("small", { className: effective.disabled ? "bad" : "" }, parts.filter(Boolean).join("; "));
}

function personRow({ name, fingers }, profile) {
  const fingerLine = ({ label, captures }) =>
    element("div", {}, `${label}, ${counted(captures, "capture")} `, fingers.length > 1 && fingerActions(name, label));
  return row([name, profile && profileLine(profile)], fingers.length ? fingers.map(fingerLine) : noFinger(name), [
    button("Rules", () => editPerson(name), `Rules of ${name}`),
    " ",
    button("Rename", () => rename(name, name, { name }), `Rename ${name}`),
    " ",
    button("Remove", () => askToRemove(name, changed), `Remove ${name}`),
  ]);
}

function noFinger(name) {
  function enrol() {
    $("nav [data-view=enroll]").click();
    $("#name").value = name;
  }
  return element("div", {}, "No finger ", button("Enrol", enrol, `Enrol ${name}`));
}

async function rename(subject, present, query) {
  const new_name = prompt(`Rename ${subject} to:`, present);
  if (new_name === null) return;
  await call("PATCH", "people", { query: { ...query, new_name } });
  await changed(`Renamed to ${new_name}`);
}

function fingerActions(name, finger) {
  const subject = `finger ${finger} of ${name}`;
  async function remove() {
    if (!confirm(`Erase ${subject}? This cannot be undone.`)) return;
    await call("DELETE", "people", { query: { name, finger } });
    await changed(`Erased ${subject}`);
  }
  const relabel = button("Relabel", () => rename(subject, finger, { name, finger }), `Rename ${subject}`);
  return element("span", { className: "together" }, relabel, " ", button("Remove finger", remove, `Remove ${subject}`));
}

$("#add-person").onclick = once(() => editPerson());
$("#search").oninput = reporting(() => (clearReport(), showPeople(PAGE)));
$("#more-people").onclick = once(() => showPeople(shown + PAGE));
