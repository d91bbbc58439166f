// The dialog in which a person's rules are edited.

import { call } from "./api.js";
import { $, clause, element, once } from "./common.js";
import { readSite, site, zoneName } from "./site.js";

export const DENIALS = {
  disabled: "the person is disabled",
  before_first_day: "their first day has not come",
  after_last_day: "their last day is over",
  wrong_door: "they may not use this door",
  outside_hours: "it is outside their hours",
};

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

function entered() {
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

export async function editRules(name, onSaved) {
  const query = { name };
  const [rules] = await Promise.all([call("GET", "rules", { query }), readSite()]);
  form.reset();
  $("#rules h2").textContent = `Rules of ${name}`;
  $("#rules-zone").textContent = zoneName();
  $("#rules-error").textContent = "";
  fields.disabled.checked = rules.disabled;
  fields.first_day.value = rules.first_day ?? "";
  fields.last_day.value = rules.last_day ?? "";
  fields.hours.value = rules.hours.join("\n");
  const doors = new Set([...site.doors, ...rules.doors]);
  $("#rules-doors").replaceChildren(...[...doors].map((door) => doorBox(door, rules.doors.includes(door))));
  form.onsubmit = once(async () => {
    try {
      await call("PUT", "rules", { query, json: entered() });
    } catch (error) {
      $("#rules-error").textContent = `Not saved: ${clause(error.message)}`;
      return form.scrollIntoView({ block: "end" });
    }
    $("#rules").close();
    await onSaved();
  });
  $("#rules").showModal();
}

$("#rules-cancel").onclick = () => $("#rules").close();
