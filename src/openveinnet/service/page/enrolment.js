// Enrol the captures in hand. The API takes a name on trust, so the questions that keep people apart are asked here.
// `then` turns a further step into a button's action.

import { call } from "./api.js";
import { captures, mark, setCaptures, title, usable } from "./captures.js";
import { $, button, clause, clearReport, counted, missed, report, sentence } from "./common.js";

let confirmed = {}; // the name and the captures of which the user has said that they are one person's

const images = () => usable().map(({ file }) => ["image", file]);

// The server numbers the captures that it was sent, and the cards count the refused ones too.
function renumber(error) {
  error.message = error.message.replace(/^capture (\d+)/, (_, number) => title(usable()[number - 1]));
  throw error;
}

// If the user has moved on before the answer comes, they must still learn that nobody was enrolled.
async function ask(path, fields, signal) {
  const name = $("#name").value;
  const turnedAway = (why) => {
    if (signal.aborted) missed(`${name.trim()} was not enrolled: ${clause(why)}`);
    signal.throwIfAborted();
  };
  const form = [["name", name], ...fields, ...images()];
  const answer = await call("POST", path, { form }).catch((error) => (turnedAway(error.message), renumber(error)));
  if (path !== "enroll") turnedAway("the form changed before the captures were sent");
  return answer;
}

function askFor(field, heading, text) {
  report("open", heading, text);
  $(field).focus();
  $(field).select();
}

export async function enroll(signal, then) {
  const typed = $("#finger").value.trim().normalize();
  const { name, labels, label } = await ask("enroll/check", [], signal);
  if (!labels.length) return store(typed, { samePerson: false })(signal, then);
  if (label && (!typed || typed === label)) return store(label)(signal, then);
  if (label) {
    const text = `${name} has it under the label ${label}, so it needs no second one.`;
    return report("open", "This finger is already there", text, [button(`Add the captures to ${label}`, then(store(label)))]);
  }
  const samePerson = (...step) => {
    confirmed = { name, captures };
    if (typed) return store(typed)(...step);
    askFor("#finger", "Give this finger a label", `${name} already has: ${labels.join(", ")}.`);
  };
  if (confirmed.name === name && confirmed.captures === captures) return samePerson(signal, then);
  report(
    "open",
    "Is this the same person?",
    `${name} is already enrolled (${labels.join(", ")}), and these captures show another finger.`,
    `If you say yes, it will open every door that ${name} may open.`,
    [
      button("No, someone else", () => askFor("#name", "Give another name", "Each person needs a name of their own.")),
      button("Yes, the same person", then(samePerson)),
    ],
  );
}

const store = (label, { force = false, samePerson = true } = {}) =>
  async function (signal, then) {
    let enrolment;
    try {
      enrolment = await ask("enroll", [["finger", label], ["force", force], ["same_person", samePerson]], signal);
    } catch (error) {
      if (error.code === "name_taken") return enroll(signal, then); // by someone else, just now
      if (!(error.code in CONSEQUENCES)) throw error;
      return showConflict(error, then(store(label, { force: true, samePerson })));
    }
    const { name, finger, added, captures: total } = enrolment;
    const leftOut = !signal.aborted && captures.length - usable().length;
    if (!signal.aborted) {
      $("#name").value = $("#finger").value = "";
      setCaptures([]);
    }
    report(
      "good",
      added ? `Enrolled ${name}` : `Already enrolled for ${name}`,
      `Finger ${finger}: ${counted(added, "new capture")}, ${total} in all.`,
      leftOut && `${counted(leftOut, "capture")} could not be used.`,
      force && "The log shows that this was forced.",
    );
  };

const mixed = (name) =>
  `Each of these captures will open the doors of ${name}, whoever's finger it shows. None is checked against other people.`;

// What follows from forcing, for each conflict that can be forced.
const CONSEQUENCES = {
  finger_taken: (name) =>
    `One finger will stand for two people. It will open the doors of both, and the log and attendance may name either. ` +
    `Removing or disabling ${name} alone will not keep it out.`,
  captures_disagree: mixed,
  not_this_finger: mixed,
};

function showConflict({ code, message, captures: places }, force) {
  const odd = places.map((place) => usable()[place]);
  mark(odd);
  const disagreement = odd.length
    ? `Discard ${odd.map(title).join(" and ")}: the others show another finger.`
    : "The captures do not all show one finger. Add another, to see which is the odd one.";
  const warn = () =>
    report("open", "Enrol it anyway?", CONSEQUENCES[code]($("#name").value.trim()), "The log will show that you forced it.", [
      button("Cancel", clearReport),
      button("Yes, force it", force),
    ]);
  report("bad", "Not enrolled", code === "captures_disagree" ? disagreement : sentence(message), [button("Enrol anyway", warn)]);
}
