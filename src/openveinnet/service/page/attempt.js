// The form that enrols, verifies and identifies, with a crop or a refusal for each capture.

import { takeCapture } from "./camera.js";
import { $, button, call, clearReport, counted, element, report, reporting, row } from "./common.js";

const EXTRAPOLATED = "This threshold is extrapolated: its rate per comparison is below any that was measured.";
const LABELS = { enroll: "Enrol", verify: "Verify", identify: "Identify" };

let task;
let captures = [];
let busy = false;

export function startAttempt(view) {
  task = view;
  captures = [];
  $("#submit").textContent = LABELS[task];
  $("#files").multiple = task === "enroll";
  $("#choose").textContent = task === "enroll" ? "Choose images" : "Choose image";
  $("#name").required = task !== "identify";
  changed();
}

function changed() {
  clearReport();
  $("#force").hidden = true;
  draw();
}

const usable = () => captures.filter((capture) => capture.checked && !capture.refusal);

function draw() {
  $("#captures").replaceChildren(...captures.map(card));
  $("#submit").disabled = busy || !usable().length || captures.some((capture) => !capture.checked);
}

function card(capture) {
  const { file, crop, refusal, checked } = capture;
  const discard = button("Discard", `Discard ${file.name}`, () => {
    captures = captures.filter((other) => other !== capture);
    changed();
  });
  return element(
    "li",
    { className: refusal ? "bad" : "" },
    crop ? element("img", { src: crop, alt: `Crop of ${file.name}` }) : "",
    element("div", {}, element("span", {}, file.name), discard),
    element("p", {}, refusal ? `Refused: ${refusal}` : checked ? "Usable" : "Checking…"),
  );
}

async function add(files) {
  const added = files.map((file) => ({ file }));
  captures = task === "enroll" ? [...captures, ...added] : added;
  changed();
  for (const capture of added) {
    const asked = call("POST", "preview", { form: [["image", capture.file]] });
    Object.assign(capture, await asked.catch((error) => ({ refusal: error.message })), { checked: true });
    draw();
  }
}

const figures = (score, threshold) => `Score ${score.toFixed(4)}, threshold ${threshold.toFixed(4)}.`;

const SHOW = {
  enroll({ name, finger, added, captures: total }) {
    captures = [];
    report(true, `Enrolled ${name}`, `Finger ${finger}: ${counted(added, "new capture")}, ${total} in all.`);
  },
  verify({ match, score, threshold, extrapolated }) {
    const detail = score !== undefined && figures(score, threshold);
    report(match, match ? "Match" : "No match", detail, extrapolated && EXTRAPOLATED);
  },
  identify({ name, threshold, candidates = [], extrapolated }) {
    const heads = ["Nearest", "Finger", "Score"].map((head) => element("th", {}, head));
    const rows = candidates.map((c) => row(c.name, c.finger, c.score.toFixed(4)));
    const details = rows.length
      ? [figures(candidates[0].score, threshold), element("table", {}, element("tr", {}, ...heads), ...rows)]
      : [];
    report(name !== null, name === null ? "Unknown" : `Identified ${name}`, ...details, extrapolated && EXTRAPOLATED);
  },
};

async function submit(force) {
  const [asked, given] = [task, captures];
  const form = usable().map((capture) => ["image", capture.file]);
  if (task !== "identify") form.push(["name", $("#name").value]);
  if (task === "enroll") form.push(["finger", $("#finger").value], ["force", force]);
  busy = true;
  changed();
  try {
    const result = await call("POST", asked, { form });
    if (captures === given) SHOW[asked](result); // an answer must not stand beside another capture
  } catch (error) {
    $("#force").hidden = !(error.status === 409 && captures === given);
    throw error;
  } finally {
    busy = false;
    draw();
  }
}

$("#choose").onclick = () => $("#files").click();
$("#files").onchange = reporting(({ target }) => {
  const files = [...target.files];
  target.value = "";
  return add(files);
});
$("#shoot").onclick = reporting(async () => add([await takeCapture()]));
$("#name").oninput = $("#finger").oninput = () => {
  captures = [...captures];
  changed();
};
$("#attempt").onsubmit = reporting(() => submit(false));
$("#force").onclick = reporting(() => submit(true));
