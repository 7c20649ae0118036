// Form controls drawn from the server's declarations, and bound to an object.

import { h } from "./dom.js";
import { labelled, options } from "./widgets.js";
import { holder, isEmbedded, isScripted, label } from "./words.js";

/** A control for `target[spec.name]`. An empty one leaves the field out, so its default holds. */
export function field(spec, target, { fallback = spec.default, title = label(spec.name), help = spec.help, long = false } = {}) {
  const value = target[spec.name] ?? fallback;
  const set = (given) => (given === "" ? delete target[spec.name] : (target[spec.name] = given));
  const common = { "data-key": spec.name, oninput: (event) => set(event.target.value) };
  if (spec.type === "boolean") {
    const box = h("input", { type: "checkbox", checked: value, oninput: () => set(box.checked) });
    const row = labelled(title, box, help);
    row.classList.add("check");
    return row;
  }
  if (spec.choices) {
    const choices = spec.choices.map((choice) => [choice, label(choice)]);
    if (fallback === null) choices.unshift(["", "Not set"]);
    return labelled(title, h("select", { ...common, value }, options(choices)), help);
  }
  if (long) return labelled(title, h("textarea", { ...common, value, rows: 2 }), help);
  // Numbers go to the server as typed, since a number box would drop a slip without a word.
  const inputmode = { integer: "numeric", number: "decimal" }[spec.type];
  const type = spec.type === "date" ? "date" : "text";
  const placeholder = inputmode && (fallback ?? "Not set");
  return labelled(title, h("input", { ...common, type, inputmode, placeholder, value }), help);
}

/** A choice among models, in groups. */
export function modelSelect(models, value, onChoose) {
  const groups = Map.groupBy(models, (model) => {
    if (model === "human") return "A person";
    if (isScripted(model)) return "Scripted baselines";
    return isEmbedded(model) ? "Embedded: no key, downloaded on first use" : "Offered by this server";
  });
  return h("select", { value, oninput: (event) => onChoose(event.target.value) },
    [...groups].map(([label, names]) =>
      h("optgroup", { label }, options(names.map((name) => [name, holder(name)])))));
}
