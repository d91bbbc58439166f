// Verify and identify. Only an administrator is sent scores.

import { call } from "./api.js";
import { cameraIsOn } from "./camera.js";
import { setCaptures, usable } from "./captures.js";
import { $, element, report, row } from "./common.js";
import { DENIALS } from "./rules.js";

async function decide(path, fields, signal) {
  const [capture] = usable();
  try {
    return await call("POST", path, { form: [["image", capture.file], ...fields] }).finally(() => signal.throwIfAborted());
  } finally {
    if (cameraIsOn() && usable()[0] === capture) setCaptures([]); // the next press must judge the finger that is there then
  }
}

const figures = (score, threshold) =>
  score !== undefined && `Score ${score.toFixed(4)}; a match needs ${threshold.toFixed(4)}.`;

const deny = (reason, name) =>
  report("bad", "Denied", `The finger is ${name ? `${name}'s` : "known"}, but entry is denied: ${DENIALS[reason] ?? reason}.`);

export async function verify(signal) {
  const { match, name, reason, score, threshold } = await decide("verify", [["name", $("#name").value]], signal);
  if (reason) return deny(reason, name);
  report(match ? "good" : "bad", match ? "Match" : "No match", figures(score, threshold));
}

export async function identify(signal) {
  const { name, reason, threshold, candidates = [] } = await decide("identify", [], signal);
  const [best] = candidates;
  if (reason) return deny(reason, best?.name);
  const heads = element("tr", {}, ...["Name", "Finger", "Score"].map((head) => element("th", {}, head)));
  const table = element("table", {}, heads, ...candidates.map((c) => row(c.name, c.finger, c.score.toFixed(4))));
  const nearest = best && element("details", {}, element("summary", {}, figures(best.score, threshold)), table);
  report(name === null ? "bad" : "good", name === null ? "Unknown" : `Identified ${name}`, nearest);
}
