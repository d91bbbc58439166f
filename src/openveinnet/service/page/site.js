// What an administrator's views share: the site's doors, their health and its clock.

import { call } from "./api.js";
import { $, element, options } from "./common.js";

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

export async function readSite() {
  const before = JSON.stringify(site);
  if (JSON.stringify(Object.assign(site, await call("GET", "site"))) === before) return;
  $("#door-names").replaceChildren(...options(site.doors));
  const warning = ({ reader, since }) =>
    element("p", {}, `The reader ${readerName(reader)} has needed cleaning since ${localTime(since)}.`);
  $("#health").replaceChildren(...site.needs_cleaning.map(warning));
}
