// Enrol a dataset's folder. The server reads the list of its files, and then gets one finger at a time.

import { call, fits } from "./api.js";
import { $, clearReport, counted, element, once, reporting, row } from "./common.js";

const MOST_CAPTURES = 32; // of a finger

let files = new Map(); // by path
let people = [];
let running = null; // a controller

export const bulkIsRunning = () => Boolean(running);

async function plan() {
  people = [];
  clearReport();
  $("#bulk-start").disabled = $("#taken").hidden = $("#left-out").parentNode.hidden = true;
  $("#plan").textContent = $("#bulk-state").textContent = "";
  $("#same-people").checked = false;
  const manifest = $("#manifest").value;
  const form = [["paths", new Blob([[...files.keys()].join("\0")])]];
  if (manifest) form.push(["manifest_path", manifest], ["manifest", files.get(manifest)]);
  $("#bulk-choices").disabled = true;
  const found = await call("POST", "bulk/plan", { form }).finally(() => ($("#bulk-choices").disabled = false));
  ({ people } = found);
  const fingers = people.flatMap((person) => person.fingers);
  const captures = fingers.flatMap((finger) => finger.paths).length;
  $("#plan").textContent =
    `Found ${counted(captures, "capture")} of ${counted(fingers.length, "finger")}, under ${counted(people.length, "name")}: ` +
    `${some(people)}.${found.unused ? ` Not part of it: ${counted(found.unused, "other image")}.` : ""}`;
  const taken = people.filter((person) => person.enrolled);
  $("#taken").hidden = !taken.length;
  $("#taken span").textContent = `Those already enrolled (${some(taken)}) are the same people, and their new fingers may open their doors.`;
  $("#bulk-start").disabled = false;
}

const some = (named) => [...named.slice(0, 3).map(({ name }) => name), ...(named.length > 3 ? ["…"] : [])].join(", ");

const formOf = (name, label, paths) => [["name", name], ["finger", label], ...paths.map((path) => ["image", files.get(path)])];

// Whether the finger is now enrolled. It takes several requests if it is too large for one.
async function enrollFinger(name, { label, paths }, tally) {
  let enrolled = false;
  for (const waiting = [...paths]; waiting.length; ) {
    let count = Math.min(waiting.length, MOST_CAPTURES);
    while (count > 1 && !fits(formOf(name, label, waiting.slice(0, count)))) count--;
    const sent = waiting.splice(0, count);
    const { added, refused } = await call("POST", "bulk/finger", { form: formOf(name, label, sent) }).catch((error) => {
      if (![400, 413].includes(error.status)) throw error;
      return { added: null, refused: { ...sent.map(() => error.message) } };
    });
    for (const [place, why] of Object.entries(refused)) leaveOut(sent[place], name, label, unnumbered(why));
    tally.added += added ?? 0;
    enrolled ||= added !== null;
  }
  return enrolled;
}

// A capture's number in a request means nothing to the user.
const unnumbered = (why) => why.replace(/^capture \d+/, "a capture").replace(/ as capture \d+/, " as the others");

function leaveOut(path, name, label, why) {
  $("#left-out").append(row(path, `${name}, ${label}`, why));
  $("#left-out").parentNode.hidden = false;
}

// A name that is taken gets new fingers only once a finger that it has proves it to be the same person.
async function enrollAll(signal, tally) {
  for (const { name, enrolled, fingers } of people) {
    let proven = !enrolled || $("#same-people").checked;
    for (const finger of fingers.toSorted((a, b) => b.enrolled - a.enrolled)) {
      signal.throwIfAborted();
      if (!proven && !finger.enrolled) {
        const why = `${name} is enrolled with other fingers; if this is the same person, tick the box above`;
        for (const path of finger.paths) leaveOut(path, name, finger.label, why);
      } else if (await enrollFinger(name, finger, tally)) {
        proven = true;
        tally.fingers++;
      }
      $("progress").value++;
      showState("Working", tally);
    }
  }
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

$("#bulk-start").onclick = once(async () => {
  const tally = { fingers: 0, added: 0 };
  clearReport();
  $("#left-out").replaceChildren();
  $("#left-out").parentNode.hidden = true;
  Object.assign($("progress"), { value: 0, max: people.flatMap((person) => person.fingers).length });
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
$("#folder").onchange = reporting(({ target }) => {
  if (target.files.length) files = new Map([...target.files].map((file) => [file.webkitRelativePath, file]));
  target.value = "";
  const manifests = [...files.keys()].filter((path) => /\/[^./][^/]*\.[ct]sv$/i.test(path)).sort();
  const choices = manifests.map((value) => element("option", { value, selected: /^[^/]+\/manifest\.csv$/i.test(value) }, value));
  $("#manifest").replaceChildren(element("option", { value: "" }, "the names of folders and files"), ...choices);
  $("#naming").hidden = !manifests.length;
  return plan();
});
$("#manifest").onchange = reporting(plan);
