// Signing in, and moving between views. An element shows in the views that its `data-in` lists.

import { startAttempt } from "./attempt.js";
import { stopCamera } from "./camera.js";
import { $, call, clearReport, reporting, session } from "./common.js";
import { showHealth } from "./health.js";
import { showEvents, showPeople } from "./records.js";

const tabs = [...document.querySelectorAll("nav button")];

async function show(view) {
  for (const part of document.querySelectorAll("[data-in]")) part.hidden = !part.dataset.in.split(" ").includes(view);
  for (const tab of tabs) tab.ariaCurrent = String(tab.dataset.view === view);
  clearReport();
  startAttempt(view);
  if ($("#attempt").hidden) stopCamera();
  if (view !== "sign-in" && tabs.every((tab) => !tab.hidden)) showHealth();
  if (view === "people") await showPeople();
  if (view === "log") await showEvents();
}

$("#sign-in").onsubmit = reporting(async () => {
  session.key = encodeURIComponent($("#key").value.trim());
  const { holder, role } = await call("GET", "me");
  $("#key").value = "";
  $("#holder").textContent = holder === role ? role : `${holder} (${role})`;
  $("nav").hidden = $("#account").hidden = false;
  for (const tab of tabs) tab.hidden = "admin" in tab.dataset && role !== "admin";
  await show(tabs.find((tab) => !tab.hidden).dataset.view);
});
$("#sign-out").onclick = () => location.reload();
for (const tab of tabs) tab.onclick = reporting(() => show(tab.dataset.view));

show("sign-in");
