// Which way each door leads, and whether it needs a card. A change is saved at once.

import { call } from "./api.js";
import { $, element, noRows, notice, reporting, row } from "./common.js";

const DIRECTIONS = { "": "neither in nor out", in: "leads in", out: "leads out" };

export async function showMarks() {
  const { doors } = await call("GET", "door-marks");
  $("#marks").replaceChildren(...(doors.length ? doors.map(markRow) : [noRows("No door is known yet.")]));
}

function markRow(stored) {
  const { name } = stored;
  const choices = Object.entries(DIRECTIONS).map(([value, text]) => element("option", { value }, text));
  const direction = element("select", { ariaLabel: `Direction of ${name}` }, ...choices);
  const card = element("input", { type: "checkbox", ariaLabel: `${name} needs a card` });
  const showStored = () => ([direction.value, card.checked] = [stored.direction ?? "", stored.needs_card]);
  async function save(json) {
    try {
      stored = await call("PATCH", "door-marks", { query: { name }, json });
    } finally {
      showStored();
    }
    notice(`Saved the door ${name}`);
  }
  showStored();
  direction.onchange = reporting(() => save({ direction: direction.value || null }));
  card.onchange = reporting(() => save({ needs_card: card.checked }));
  return row(name, direction, element("label", { className: "check" }, card, "needs a card"));
}
