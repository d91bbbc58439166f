// Enrol a dataset's folder. The server reads the list of its files, and then gets one finger at a time.

import { call, fits } from "./api.js";
import { $, button, clearReport, counted, element, once, report, reporting, row, sentence } from "./common.js";

const MOST_CAPTURES = 32; // of a finger, and of those that vote on the sensor
const HEADER_BYTES = 8192;

let files = new Map(); // by path
let fingers = []; // each has a `name`, a `label`, `paths`, and the `settings` that a manifest gives its person
let unused = [];
let taken = []; // the names that the box asks about
let running = null; // a controller

export const bulkIsRunning = () => Boolean(running);

export function stopBulk() {
  running?.abort();
  running = null;
}

async function plan(force = false) {
  [fingers, unused] = [[], []];
  clearReport();
  askAbout([]);
  listUnused();
  $("#bulk-start").disabled = true;
  $("#plan").textContent = $("#bulk-state").textContent = "";
  const manifest = $("#manifest").value;
  const form = [["paths", new Blob([[...files.keys()].join("\0")])], ["force", force]];
  if (manifest) form.push(["manifest_path", manifest], ["manifest", files.get(manifest)]);
  $("#bulk-choices").disabled = true;
  try {
    showPlan(await call("POST", "bulk/plan", { form }));
  } catch (error) {
    if (error.code !== "doubtful") throw error;
    report("open", "Check the manifest", sentence(error.message), [button("Use it anyway", () => plan(true))]);
  } finally {
    $("#bulk-choices").disabled = false;
  }
}

function showPlan({ people, left_out, ignored_columns, warnings }) {
  fingers = people.flatMap(({ name, settings, fingers }) => fingers.map((finger) => ({ ...finger, name, settings })));
  unused = left_out;
  const ruled = people.filter(({ settings }) => Object.keys(settings).length).length;
  const captures = fingers.flatMap((finger) => finger.paths).length;
  const findings = [
    `Found ${counted(captures, "capture")} of ${counted(fingers.length, "finger")}, under ${counted(people.length, "name")}:`,
    `${some(people.map(({ name }) => name), 3)}.`,
    ruled && `The manifest sets rules, a group or a card for ${counted(ruled, "name")}.`,
    ignored_columns.length && `These columns are not used: ${ignored_columns.join(", ")}.`,
    ...warnings.map(sentence),
  ];
  $("#plan").textContent = findings.filter(Boolean).join(" ");
  askAbout(people.filter((person) => person.enrolled).map(({ name }) => name));
  listUnused();
  $("#bulk-start").disabled = false;
}

// A tick counts only for the names that stood beside the box.
function askAbout(names) {
  taken = names;
  $("#same-people").checked = false;
  $("#taken").hidden = !names.length;
  $("#taken span").textContent = `Those already enrolled (${some(names, 20)}) are the same people, and their new fingers may open their doors.`;
}

function listUnused() {
  $("#left-out").replaceChildren();
  $("#left-out").parentNode.hidden = true;
  for (const { path, reason } of unused) leaveOut(path, "", reason);
}

const some = (names, most) => [...names.slice(0, most), ...(names.length > most ? [`and ${names.length - most} more`] : [])].join(", ");

const imagesOf = (paths) => paths.map((path) => ["image", files.get(path)]);

// Gives what stays out. It takes several requests if the finger is too large for one.
async function enrollFinger({ name, label, paths, settings }, proven, tally) {
  const fields = [["name", name], ["finger", label], ["settings", JSON.stringify(settings)]];
  const formOf = (part) => [...fields, ["same_person", proven.has(name)], ...imagesOf(part)];
  const outcome = { enrolled: false, nameTaken: false, reasons: [] };
  for (const waiting = [...paths]; waiting.length; ) {
    let count = Math.min(waiting.length, MOST_CAPTURES);
    while (count > 1 && !fits(formOf(waiting.slice(0, count)))) count--;
    const sent = waiting.splice(0, count);
    const { added, refused, name_taken } = await call("POST", "bulk/finger", { form: formOf(sent) }).catch((error) => {
      if (![400, 413].includes(error.status)) throw error;
      return { added: null, refused: { ...sent.map(() => error.message) } };
    });
    outcome.reasons.push(...Object.entries(refused).map(([place, why]) => [sent[place], unnumbered(why)]));
    outcome.nameTaken ||= name_taken;
    outcome.enrolled ||= added !== null;
    tally.added += added ?? 0;
  }
  if (outcome.enrolled) {
    proven.add(name);
    tally.fingers++;
  }
  return outcome;
}

// A capture's number in a request means nothing to the user.
const unnumbered = (why) => why.replace(/^capture \d+/, "a capture").replace(/ as capture \d+/, " as the others");

function leaveOut(path, whose, why) {
  $("#left-out").append(row(path, whose, why));
  $("#left-out").parentNode.hidden = false;
}

// A gallery's first finger decides its sensor, so those of the folder's usual sensor go first.
async function majorityFirst() {
  const spread = (step) => fingers.filter((_, place) => place % step === 0);
  const formOf = (voters) => imagesOf(voters.map(({ paths }) => paths[0]));
  let step = Math.ceil(fingers.length / MOST_CAPTURES);
  while (step < fingers.length && !fits(formOf(spread(step)))) step++;
  const voters = spread(step);
  if (voters.length < 3) return fingers;
  const { first } = await call("POST", "bulk/sensor", { form: formOf(voters) });
  return [...new Set([...first.map((place) => voters[place]), ...fingers])];
}

// A name that is taken gets new fingers only once one of the folder's proves it to be the same person.
async function enrollAll(signal, tally) {
  const proven = new Set($("#same-people").checked ? taken : []);
  const list = ({ name, label }, { reasons, nameTaken }) => {
    const advice = nameTaken ? "; if this is the same person, tick the box above" : "";
    for (const [path, why] of reasons) leaveOut(path, `${name}, ${label}`, why + advice);
  };
  const doubtful = new Map();
  for (const finger of await majorityFirst()) {
    signal.throwIfAborted();
    const outcome = await enrollFinger(finger, proven, tally);
    if (outcome.nameTaken && !outcome.enrolled) doubtful.set(finger, outcome);
    else list(finger, outcome);
    $("progress").value++;
    showState("Working", tally);
  }
  for (const [finger, outcome] of doubtful) {
    signal.throwIfAborted();
    list(finger, proven.has(finger.name) ? await enrollFinger(finger, proven, tally) : outcome);
  }
  askAbout([...new Set([...doubtful.keys()].map(({ name }) => name))].filter((name) => !proven.has(name)));
}

function showState(word, { fingers, added }) {
  const done = `${fingers} of ${counted($("progress").max, "finger")} enrolled`;
  $("#bulk-state").textContent = `${word}: ${done}, ${counted(added, "new capture")}, ${$("#left-out").rows.length} left out.`;
}

function setRunning(controller) {
  running = controller;
  $("#bulk-choices").disabled = $("#bulk-start").disabled = Boolean(running);
  $("#bulk-stop").hidden = $("progress").hidden = !running;
}

// Of the sheets at the folder's top, so that no rules are passed over for their file's name.
async function likelyManifest(sheets) {
  const top = sheets.filter((path) => path.split("/").length === 2);
  const starts = await Promise.all(top.map((path) => files.get(path).slice(0, HEADER_BYTES).text()));
  const hasHeader = (_, place) => /^(?=.*\bpath\b)(?=.*\bfinger\b)/im.test(starts[place]);
  return top.find((path) => /\/manifest\.csv$/i.test(path)) ?? top.find(hasHeader);
}

$("#bulk-start").onclick = once(async () => {
  const tally = { fingers: 0, added: 0 };
  clearReport();
  listUnused();
  Object.assign($("progress"), { value: 0, max: fingers.length });
  setRunning(new AbortController());
  showState("Working", tally);
  try {
    await enrollAll(running.signal, tally);
    showState("Done", tally);
  } catch (error) {
    showState("Stopped", tally);
    throw error;
  } finally {
    setRunning(null);
  }
});
$("#bulk-stop").onclick = () => running.abort();
$("#choose-folder").onclick = () => $("#folder").click();
$("#folder").onchange = reporting(async ({ target }) => {
  if (target.files.length) files = new Map([...target.files].map((file) => [file.webkitRelativePath, file]));
  target.value = "";
  const manifests = [...files.keys()].filter((path) => /\/[^./][^/]*\.[ct]sv$/i.test(path)).sort();
  const likely = await likelyManifest(manifests);
  const choices = manifests.map((value) => element("option", { value, selected: value === likely }, value));
  $("#manifest").replaceChildren(element("option", { value: "" }, "the names of folders and files"), ...choices);
  $("#naming").hidden = !manifests.length;
  return plan();
});
$("#manifest").onchange = reporting(() => plan());
