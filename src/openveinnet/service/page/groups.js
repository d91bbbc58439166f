// The list of groups, whose rules hold for all their members.

import { call } from "./api.js";
import { $, button, counted, element, fill, notice, once, row } from "./common.js";
import { editRules, summary } from "./rules.js";

export const readGroups = async () => (await call("GET", "groups")).groups;

export const showGroups = async () => fill($("#groups"), (await readGroups()).map(groupRow), "There is no group yet.");

async function readGroup(name) {
  const group = (await readGroups()).find((each) => each.name === name);
  if (!group) throw new Error(`The group ${name} has been renamed or removed.`);
  return group;
}

const editGroup = (name) =>
  editRules({
    kind: "group",
    read: name && (() => readGroup(name)),
    prepare: (fields, group) => (fields.default.checked = Boolean(group?.default)),
    save(fields, method, query, rules) {
      const json = { ...rules, default: fields.default.checked, ...(name && { new_name: fields.subject.value }) };
      return call(method, "groups", { query, json });
    },
    onSaved: showGroups,
  });

function groupRow({ name, rules, members, default: isDefault }) {
  async function remove() {
    if (!confirm(`Remove the group ${name}?`)) return;
    await call("DELETE", "groups", { query: { name } });
    await showGroups();
    notice(`Removed the group ${name}`);
  }
  return row(
    [name, element("small", {}, summary(rules) || "no limits")],
    [counted(members, "member"), isDefault && element("small", {}, "The default, for everyone who is in no group")],
    [button("Rules", () => editGroup(name), `Rules of ${name}`), " ", button("Remove", remove, `Remove ${name}`)],
  );
}

$("#add-group").onclick = once(() => editGroup());
