// The form that enrols, verifies and identifies, from files or from the camera.

import { cameraIsOn, takeFrame } from "./camera.js";
import { addFiles, captures, mark, setCaptures, usable } from "./captures.js";
import { $, clearReport, reporting } from "./common.js";
import { identify, verify } from "./decisions.js";
import { enroll } from "./enrolment.js";
import { presentation, prompt, untilLifted, untilNextFinger } from "./presentations.js";

const TASKS = {
  enroll: { label: "Enrol", presentations: 3, send: enroll },
  verify: { label: "Verify", presentations: 1, send: verify },
  identify: { label: "Identify", presentations: 1, send: identify },
};

let task = TASKS.verify;
let asking = new AbortController(); // aborted when the form changes, as an answer must not stand beside another capture
let watching = null; // a controller, while the camera is watched for a finger
let busy = false;

export function startAttempt(view) {
  watching?.abort();
  task = TASKS[view] ?? task;
  $("#files").multiple = task === TASKS.enroll;
  $("#choose").textContent = task === TASKS.enroll ? "Choose images" : "Choose image";
  $("#name").required = task !== TASKS.identify;
  setCaptures([]);
}

const wantsPresentation = () =>
  cameraIsOn() && captures.length < task.presentations && captures.every((capture) => capture.thumbnail);

function draw() {
  const live = wantsPresentation();
  $("#submit").textContent = live && task === TASKS.enroll ? "Enrol from camera" : task.label;
  $("#submit").disabled = busy || !(live || usable().length) || captures.some((capture) => capture.checking);
  $("#submit").hidden = Boolean(watching);
  $("#cancel").hidden = !watching;
  $("#choose").disabled = $("#shoot").disabled = Boolean(watching);
}

function changed() {
  asking.abort();
  asking = new AbortController();
  clearReport();
  mark([]);
  draw();
}

async function present() {
  const { signal } = (watching = new AbortController());
  changed();
  try {
    while (wantsPresentation()) {
      const step = task.presentations > 1 ? ` (${captures.length + 1} of ${task.presentations})` : "";
      if (captures.length) await untilLifted(captures.at(-1), ` (${captures.length} taken)`, signal);
      const capture = await presentation(step, signal);
      setCaptures([...captures, capture]);
    }
  } catch (error) {
    setCaptures([]); // or they would be taken for the next person's
    throw error;
  } finally {
    watching = null;
    prompt();
    draw();
  }
}

// An answer must not stand beside another finger. If the camera cannot tell, the answer goes too.
async function clearAtNextFinger(thumbnail) {
  const { signal } = asking;
  await untilNextFinger(thumbnail, signal).catch(() => {});
  if (!signal.aborted) clearReport();
}

// Runs one step towards the answer. It is handed a signal, and a way to make the next step a button's action.
async function run(step) {
  if (busy) return;
  busy = true;
  changed();
  const [{ signal }, seen] = [asking, usable()[0]?.thumbnail];
  try {
    await step(signal, (next) => () => run(next));
    if (task !== TASKS.enroll && cameraIsOn()) clearAtNextFinger(seen);
  } finally {
    busy = false;
    draw();
  }
}

const add = (files) => addFiles(files, task === TASKS.enroll ? captures : []);

$("#attempt").onsubmit = reporting(async () => {
  if (watching) return;
  if (wantsPresentation()) await present();
  if ($("#attempt").reportValidity()) await run(task.send);
});
$("#cancel").onclick = () => watching.abort();
$("#choose").onclick = () => $("#files").click();
$("#files").onchange = reporting(({ target }) => {
  const files = [...target.files];
  target.value = "";
  return add(files);
});
$("#shoot").onclick = reporting(async () => add([await takeFrame()]));
$("#name").oninput = $("#finger").oninput = $("#captures").onchange = changed;
$("#captures").addEventListener("checked", draw);
$("#camera").onchange = () => {
  watching?.abort();
  draw();
};
