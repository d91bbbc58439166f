// Signing in, and moving between views. An element shows in the views that its `data-in` lists.

import { call, session } from "./api.js";
import { startAttempt } from "./attempt.js";
import { bulkIsRunning } from "./bulk.js";
import { stopCamera } from "./camera.js";
import { $, once, reporting } from "./common.js";
import { showDoors } from "./doors.js";
import { showEvents } from "./log.js";
import { showPeople } from "./people.js";
import { readSite } from "./site.js";

const HEALTH_MS = 60_000;
const LISTS = { people: showPeople, log: showEvents, doors: showDoors };

const links = [...document.querySelectorAll("[data-view]")];
const watchHealth = () => session.admin && readSite().catch(() => {}); // the next action reports a server that is down

async function show(view) {
  document.body.dataset.showing = view;
  for (const part of document.querySelectorAll("[data-in]")) part.hidden = !part.dataset.in.split(" ").includes(view);
  for (const link of links) link.ariaCurrent = String(link.dataset.view === view);
  if (view !== "sign-in") history.replaceState({ view }, ""); // outlasts a reload
  startAttempt(view);
  if ($("#attempt").hidden) stopCamera();
  watchHealth();
  await LISTS[view]?.();
}

$("#sign-in").onsubmit = once(async () => {
  session.key = encodeURIComponent($("#key").value.trim());
  const [{ holder, role }, limits] = await Promise.all([call("GET", "me"), call("GET", "limits")]);
  Object.assign(session, { admin: role === "admin", maxBytes: limits.max_upload_bytes });
  $("#key").value = "";
  $("#holder").textContent = holder === role ? role : `${holder} (${role})`;
  $("nav").hidden = $("#account").hidden = false;
  for (const link of links) link.hidden = "admin" in link.dataset && !session.admin;
  const views = links.filter((link) => !link.hidden).map((link) => link.dataset.view);
  await show(views.find((view) => view === history.state?.view) ?? views[0]);
});
$("#sign-out").onclick = () => {
  history.replaceState(null, "");
  location.reload();
};
for (const link of links) link.onclick = reporting(() => show(link.dataset.view));
addEventListener("beforeunload", (event) => bulkIsRunning() && event.preventDefault());
// A double click's second half would land on whatever the first has put there, such as a "Yes".
addEventListener(
  "click",
  (event) => event.detail > 1 && event.target.closest("button") && (event.preventDefault(), event.stopPropagation()),
  { capture: true },
);
setInterval(watchHealth, HEALTH_MS);

$("#reloaded").hidden = !history.state;
show("sign-in");
