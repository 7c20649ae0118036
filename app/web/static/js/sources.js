// The four ways to a scenario: shipped, imported, blank, or drafted by a model.

import { get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { modelSelect } from "./fields.js";
import { attempt, labelled, options, problemBox, segments, workButton } from "./widgets.js";
import { label } from "./words.js";

export const DEMO = { set: "demo", id: "lisbon" };

export async function fromShelf(shelved) {
  const { scenario, sealed } = await get("shelf/scenario", shelved);
  return { scenario, source: "shipped", shelved, sealed };
}

const blank = () => ({
  title: "",
  constraints: {},
  participants: [{ name: "", role: "facilitator" }, { name: "" }],
});

/** `use` is called with each scenario that is chosen. */
export function sourcePicker(form, draft, use) {
  const problem = problemBox();
  const panel = h("div.stack");
  const panels = { shipped, file, blank: blankForm, model: drafted };

  function shipped() {
    const scenarios = h("select", { oninput: () => attempt(problem, choose) });
    const sets = h("select", { value: (draft.shelved ?? DEMO).set }, options(form.sets.map((set) => [set])));
    const choose = async () => use(await fromShelf({ set: sets.value, id: scenarios.value }));
    async function list() {
      const found = await get("shelf", { set: sets.value });
      fill(scenarios, options(found.map(({ id, title }) => [id, `${title} (${id})`])));
    }
    sets.addEventListener("input", () => attempt(problem, () => list().then(choose)));
    attempt(problem, async () => {
      await list();
      if (draft.shelved) scenarios.value = draft.shelved.id;
      else scenarios.prepend(h("option", { selected: true, disabled: true }, "Choose one…"));
    });
    return h("div.grid.two",
      labelled("Set", sets, "In the v1-open sets, the travellers think of the places themselves."),
      labelled("Scenario", scenarios));
  }

  function file() {
    const several = h("div");
    const input = h("input", { type: "file", accept: ".json,.jsonl,.ndjson,.yaml,.yml" });
    input.addEventListener("change", () => attempt(problem, async () => {
      const [chosen] = input.files;
      if (!chosen) return;
      const found = await post(`import?${new URLSearchParams({ name: chosen.name })}`, chosen)
        .finally(() => (input.value = "")); // so that the same file, mended, can be chosen again
      const take = (at) => use({ scenario: structuredClone(found[at]), source: "file" });
      const choices = options(found.map(({ id, title }, at) => [at, `${title} (${id})`]));
      const select = h("select", { oninput: () => take(select.value) }, choices);
      fill(several, labelled(`Scenario in ${chosen.name}`, select));
      take(0);
    }));
    return h("div.grid.two",
      labelled("Scenario file", input, "JSON, JSON Lines or YAML, as the command line reads."), several);
  }

  function blankForm() {
    const clear = () => use({ scenario: blank(), source: "blank" });
    return h("div.row",
      h("p.soft.grow", "Describe the day and the people yourself. The travellers think of the places."),
      h("button", { type: "button", onclick: clear }, "Clear the form"));
  }

  function drafted() {
    const brief = h("textarea", { rows: 2, maxlength: 2000, placeholder: "Three old friends have one rainy day in Porto" });
    const seats = h("input", { type: "number", min: 2, max: form.max_seats, value: 3 });
    const condition = h("select", { value: "mixed" },
      options(["aligned", "mixed", "conflicting"].map((name) => [name, label(name)])));
    const model = modelSelect(form.models, form.models[0], () => {});
    const write = workButton("", "Draft the scenario", problem, async () => {
      const scenario = await post("draft", {
        brief: brief.value, seats: seats.value, condition: condition.value, model: model.value,
        constraints: draft.scenario.constraints,
      });
      use({ scenario, source: "model" });
    });
    return [
      labelled("The trip, in a sentence", brief),
      h("div.grid", labelled("People", seats), labelled("Their wishes", condition), labelled("Written by", model)),
      h("div.row", write, h("small", "It replaces the form below. An embedded model takes a minute or more.")),
    ];
  }

  function show(source) {
    fill(problem);
    fill(panel, panels[source]());
  }

  show(draft.source);
  const choices = [["shipped", "Shipped"], ["file", "File"], ["blank", "Blank"], ["model", "Draft with AI"]];
  return [segments("Start from", choices, draft.source, show), panel, problem];
}
