// Rules in words, and the dialog in which those of a person or a group are edited.

import { call } from "./api.js";
import { $, button, clause, clearReport, element, missed, notice, once, readForDialog, report, sentence, showOnly } from "./common.js";
import { zoneName } from "./site.js";

export const DENIALS = {
  disabled: "the person is disabled",
  before_first_day: "their first day has not come",
  after_last_day: "their last day is over",
  wrong_door: "they may not use this door",
  outside_hours: "it is outside their hours",
  card_required: "this door needs a card",
};

const NO_RULES = { disabled: false, first_day: null, last_day: null, doors: [], hours: [] };

const form = $("#rules form");
const fields = form.elements;

export function summary({ disabled, first_day, last_day, doors, hours }) {
  const parts = [
    disabled && "disabled",
    first_day && `from ${first_day}`,
    last_day && `until ${last_day}`,
    doors.length && `only at ${doors.join(", ")}`,
    ...hours,
  ];
  return parts.filter(Boolean).join("; ");
}

function doorBox(door, checked) {
  const box = element("input", { type: "checkbox", name: "door", value: door, checked });
  return element("label", { className: "check" }, box, door);
}

function showRules(rules, knownDoors) {
  fields.disabled.checked = rules.disabled;
  fields.first_day.value = rules.first_day ?? "";
  fields.last_day.value = rules.last_day ?? "";
  fields.hours.value = rules.hours.join("\n");
  const doors = new Set([...rules.doors, ...knownDoors.map(({ name }) => name)]); // so a save keeps their order
  $("#rules-doors").replaceChildren(...[...doors].map((door) => doorBox(door, rules.doors.includes(door))));
}

function enteredRules() {
  const data = new FormData(form);
  const filled = (texts) => texts.filter((text) => text.trim());
  return {
    disabled: fields.disabled.checked,
    first_day: data.get("first_day") || null,
    last_day: data.get("last_day") || null,
    doors: filled(data.getAll("door")),
    hours: filled(data.get("hours").split(/[\n;]/)),
  };
}

const showProblem = (...parts) => $("#rules-error").replaceChildren(...parts.filter(Boolean));

// `kind` is "person" or "group", and `read` gives what is stored of the one to edit. Without it, one is added.
// `prepare` fills in the fields that only this kind has, with what `readChoices` gave.
// `save` sends the rules with those fields, and gives the answer.
export async function editRules(editor) {
  const { kind, read, readChoices, prepare, save, onSaved } = editor;
  const [stored, choices, { doors }] = await readForDialog(read?.(), readChoices?.(), call("GET", "door-marks"));
  form.reset();
  prepare(fields, stored, choices);
  clearReport();
  showOnly("for", kind);
  showRules(stored?.rules ?? NO_RULES, doors);
  showProblem();
  fields.subject.value = stored?.name ?? "";
  fields.subject.parentNode.hidden = Boolean(stored) && kind === "person";
  $("#rules h2").textContent = stored ? `Rules of ${stored.name}` : `Add a ${kind}`;
  $("#rules-zone").textContent = zoneName();

  const submit = once(() => send(false));
  const stillShown = () => $("#rules").open && form.onsubmit === submit;

  async function send(force) {
    const query = { name: stored?.name ?? fields.subject.value, force, ...(stored && { version: stored.version }) };
    const saved = await save(fields, stored ? "PATCH" : "POST", query, enteredRules()).catch((failure) =>
      stillShown() ? showFailure(failure) : missed(`The rules of ${query.name} were not saved: ${clause(failure.message)}`),
    );
    if (!saved) return;
    if (stillShown()) $("#rules").close();
    await onSaved();
    const news = stored ? `Saved the rules of ${saved.name}` : `Added ${saved.name}`;
    saved.warnings.length ? report("open", news, ...saved.warnings.map(sentence)) : notice(news);
  }

  function showFailure({ code, message }) {
    const ways = {
      changed: button("Start again from that", () => editRules(editor)),
      doubtful: button("Save it anyway", () => send(true)),
    };
    showProblem(`Not saved: ${clause(message)} `, ways[code]);
    form.scrollIntoView({ block: "end" });
  }

  form.onsubmit = submit;
  $("#rules").showModal();
}

form.oninput = () => showProblem(); // "Save it anyway" holds only for what was questioned
