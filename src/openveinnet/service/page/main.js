// Signing in, and moving between views. An element shows in the views that its `data-in` lists.

import { call, session } from "./api.js";
import { startAttempt } from "./attempt.js";
import { bulkIsRunning, stopBulk } from "./bulk.js";
import { stopCamera } from "./camera.js";
import { $, once, reporting, showOnly } from "./common.js";
import { followDoors, leaveDoors, showDoors } from "./doors.js";
import { showGroups } from "./groups.js";
import { showLog } from "./log.js";
import { showPeople } from "./people.js";
import { readSite } from "./site.js";

const FOLLOW_MS = 2000;
const LISTS = { people: showPeople, groups: showGroups, log: showLog, doors: showDoors };

const links = [...document.querySelectorAll("[data-view]")];
const signedIn = () => !$("#account").hidden;

// Keeps the doors' state fresh, and notices a revoked key.
async function follow() {
  if (signedIn() && !document.hidden) {
    const read = document.body.dataset.showing === "doors" ? followDoors : readSite;
    const answered = await (session.admin ? read() : call("GET", "me")).then(() => true, () => false);
    $("#stale").hidden = answered;
  }
  setTimeout(follow, FOLLOW_MS);
}

// A reload leaves nothing of the session in the page.
function signOut(state) {
  stopBulk();
  history.replaceState(state, "");
  location.reload();
}

async function show(view) {
  if (document.body.dataset.showing === "doors") leaveDoors();
  document.body.dataset.showing = view;
  showOnly("in", view);
  for (const link of links) link.ariaCurrent = String(link.dataset.view === view);
  if (view !== "sign-in") history.replaceState({ view }, ""); // outlasts a reload
  startAttempt(view);
  if ($("#attempt").hidden) stopCamera();
  if (session.admin) await readSite();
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
$("#sign-out").onclick = () => signOut(null);
addEventListener("keyrefused", () => signedIn() && signOut({ ...history.state, revoked: true }));
for (const link of links) link.onclick = reporting(() => show(link.dataset.view));
for (const cancel of document.querySelectorAll("dialog .cancel")) cancel.onclick = () => cancel.closest("dialog").close();
addEventListener("beforeunload", (event) => bulkIsRunning() && event.preventDefault());
// A double click's second half would land on whatever the first has put there, such as a "Yes".
addEventListener(
  "click",
  (event) => event.detail > 1 && event.target.closest("button") && (event.preventDefault(), event.stopPropagation()),
  { capture: true },
);

$("#revoked").hidden = !history.state?.revoked;
$("#reloaded").hidden = !history.state || history.state.revoked;
follow();
show("sign-in");
