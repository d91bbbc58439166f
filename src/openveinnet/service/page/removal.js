// The dialog that says what a removal erases, and offers to keep a leaver's hours.

import { call } from "./api.js";
import { $, counted, once, readForDialog } from "./common.js";

const listed = (parts) => new Intl.ListFormat("en-GB").format(parts);

export async function askToRemove(name, onRemoved) {
  const remove = (options) => call("DELETE", "people", { query: { name, ...options } });
  const ways = [
    ["#keep-hours", true, `Erased the fingers of ${name}`],
    ["#erase-all", false, `Erased ${name}`],
  ];
  const previews = await readForDialog(...ways.map(([, keep_hours]) => remove({ keep_hours, dry_run: true })));
  for (const [place, [way, keep_hours, news]] of ways.entries()) {
    const { removed, also } = previews[place];
    $(`${way} + p`).textContent = `This erases ${listed([counted(removed, "capture"), ...also])}.`;
    $(way).onclick = once(async () => {
      $("#removal").close();
      await remove({ keep_hours });
      await onRemoved(news);
    });
  }
  $("#removal h2").textContent = `Remove ${name}?`;
  $("#removal").showModal();
}
