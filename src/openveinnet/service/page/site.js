// What an administrator's views share: the site's doors, their health and its clock.

import { call } from "./api.js";
import { $, element, options } from "./common.js";

export const site = {};

export const zoneName = () => site.time_zone ?? "the server's own time zone";

export const readerName = (reader) => reader ?? "without a key";

// In the site's zone. Until it has one, or if the browser does not know it, in the browser's.
export function localTime(time) {
  const format = (timeZone) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "long", timeZone });
  try {
    return format(site.time_zone ?? undefined);
  } catch {
    return format();
  }
}

export async function readSite() {
  Object.assign(site, await call("GET", "site"));
  $("#door-names").replaceChildren(...options(site.doors));
  const warning = ({ reader, since }) =>
    element("p", {}, `The reader ${readerName(reader)} has needed cleaning since ${localTime(since)}.`);
  $("#health").replaceChildren(...site.needs_cleaning.map(warning));
}
