// The captures in hand, each as a card with its crop or with what is wrong. `#captures` sends "change" when the
// user adds or discards one, and "checked" when the server has judged one.

import { call } from "./api.js";
import { $, button, clause, element } from "./common.js";

// Each has a `file`. The server adds `crop` and `refusal`, or there is a `failure` to ask it.
export let captures = [];

export const usable = () => captures.filter(({ checking, refusal, failure }) => !checking && !refusal && !failure);

export const title = (capture) => `capture ${captures.indexOf(capture) + 1}`;

export function setCaptures(next) {
  captures = next;
  mark([]);
  $("#captures").dispatchEvent(new Event("change"));
}

// Marks the captures that do not show the same finger as the rest.
export function mark(odd) {
  for (const capture of captures) capture.odd = odd.includes(capture);
  draw();
}

export async function addFiles(files, kept) {
  const added = files.map((file) => ({ file, checking: true }));
  setCaptures([...kept, ...added]);
  for (const capture of added) await check(capture);
}

async function check(capture) {
  Object.assign(capture, { checking: true, failure: null });
  draw();
  const asked = call("POST", "preview", { form: [["image", capture.file]] });
  Object.assign(capture, await asked.catch((failure) => ({ failure })), { checking: false });
  draw();
  $("#captures").dispatchEvent(new Event("checked"));
}

function verdict({ checking, failure, refusal, odd }) {
  if (checking) return ["", "Checking…"];
  if (failure?.status === 413) return ["open", `Too large. ${failure.message}`];
  if (failure?.status === 400) return ["open", `Cannot be read: ${clause(failure.message.replace(/^the capture: /, ""))}`];
  if (failure) return ["open", `Not checked. ${clause(failure.message)}`];
  if (refusal) return ["bad", `Refused: ${clause(refusal)}`];
  return odd ? ["bad", "The odd one: this shows another finger."] : ["", "Usable"];
}

function card(capture, place) {
  const { file, crop, failure } = capture;
  const [className, text] = verdict(capture);
  const discard = () => setCaptures(captures.filter((other) => other !== capture));
  const again = failure?.passing
    ? button("Try again", () => check(capture), `Try ${file.name} again`)
    : button("Choose another", () => (discard(), $("#files").click()), `Choose another for ${file.name}`);
  return element(
    "li",
    { className },
    crop && element("img", { src: crop, alt: `Crop of ${file.name}` }),
    element("span", {}, `${place + 1}. ${file.name}`),
    element("p", {}, text),
    element("div", { className: "row" }, failure && again, button("Discard", discard, `Discard ${file.name}`)),
  );
}

const draw = () => $("#captures").replaceChildren(...captures.map(card));
