// What an administrator's views share: the site's doors, their health and its clock.

import { call } from "./api.js";
import { $, element } from "./common.js";

const PARTS = ["camera", "hook", "replica", "outputs"];
// The other codes speak for themselves after their part's name.
const FAULTS = {
  broker: "MQTT broker out of reach",
  card_reader: "card reader gone",
  card_not_sent: "a card did not reach the panel",
  panel: "access panel silent",
  clock: "clock set back",
  offline: "replica cut off from the server",
  behind: "replica not being renewed",
};

export const site = {};

export const zoneName = () => site.time_zone ?? `${site.server_zone}, the server's own time zone`;

export const readerName = (reader) => reader ?? "without a key";

// In the zone by which the server counts days, which is named, and never in the browser's.
export function localTime(time) {
  const format = (timeZone) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "long", timeZone });
  try {
    return format(site.time_zone ?? site.server_zone);
  } catch {
    return format("UTC"); // a browser that is older than the zone
  }
}

// What is wrong with a door, as phrases such as "camera frozen".
export function faults(door) {
  if (door.state === "silent") return ["not heard from"];
  const inWords = (part, code) => (Object.hasOwn(FAULTS, code) ? FAULTS[code] : `${part} ${code.replaceAll("_", " ")}`);
  return PARTS.flatMap((part) => door[part]?.split(",").map((code) => inWords(part, code)) ?? []);
}

// The warnings above every view are read aloud, so they are replaced only when they change.
export async function readSite() {
  const [overview, { doors }] = await Promise.all([call("GET", "site"), call("GET", "doors")]);
  Object.assign(site, overview, { doors });
  const warnings = [
    ...doors.filter((door) => faults(door).length).map((door) => `The door ${door.name}: ${faults(door).join("; ")}.`),
    ...site.needs_cleaning.map(({ reader, since }) => `The reader ${readerName(reader)} has needed cleaning since ${localTime(since)}.`),
  ];
  if (warnings.join("") !== $("#health").textContent) $("#health").replaceChildren(...warnings.map((text) => element("p", {}, text)));
}
