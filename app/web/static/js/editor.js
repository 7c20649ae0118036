// The itinerary editor. The server checks the draft at every change.

import { post } from "./api.js";
import { fill, h, refill } from "./dom.js";
import { modelSelect } from "./fields.js";
import { forget, keep, recall } from "./kept.js";
import { catalogueStops, writtenStops } from "./stops.js";
import { labelled, problemBox, workButton } from "./widgets.js";
import { figure, percent, sentence } from "./words.js";

export function editor({ meeting, form, me, adopted, path, suggest }) {
  const { scenario } = meeting;
  const kind = scenario.places.length ? catalogueStops(scenario, me.utility) : writtenStops(scenario);
  const key = `plan/${meeting.id}/${adopted?.number}`; // a new current plan is a new starting point
  let stops = recall(key) ?? (adopted ? structuredClone(kind.of(adopted)) : []);
  let checks = 0;
  let end;
  const draft = () => ({ action: "propose", [kind.field]: stops });
  const rows = h("div.stack");
  const verdict = h("div.verdict", { role: "status", "aria-label": "Check of your plan" });

  async function check() {
    const mine = ++checks;
    const plan = await post(`meetings/${meeting.id}/check`, draft())
      .catch((error) => ({ stops: [], violations: [{ detail: error.message }] }));
    if (mine !== checks) return; // a later edit has overtaken this one
    rows.querySelectorAll(".timing").forEach((timing, at) => fill(timing, plan.stops[at] && kind.timing(plan.stops[at])));
    const [worth] = plan.worth ?? [];
    if (plan.worth) end = plan.stops.at(-1)?.end;
    verdict.className = `verdict ${stops.length < 2 ? "" : plan.violations.length ? "bad" : "good"}`;
    fill(verdict, plan.violations.length
      ? plan.violations.map(({ detail }) => h("p", sentence(kind.explain(detail))))
      : h("p", `Valid: it ends at ${end} and costs ${figure(plan.cost)} ${scenario.constraints.currency}.`,
        worth && ` It gives you ${figure(worth.points)} points, ${percent(worth.share)} of your best day.`));
  }

  function edited() {
    keep(key, stops);
    check();
  }

  function replace(next, focus) {
    stops = next;
    draw();
    edited();
    if (focus) rows.querySelector(`[data-key="${focus}"]`).focus();
  }

  function row(stop, at) {
    const tool = (name, sign, label, onclick) =>
      h("button.tool", { type: "button", "data-key": `${name}-${at}`, "aria-label": label, title: label, onclick }, sign);
    const move = (name, sign, words, to) => {
      const fits = to >= 0 && to < stops.length;
      const button = tool(name, sign, `Move ${kind.name(stop, at)} ${words}`,
        () => fits && replace(stops.with(at, stops[to]).with(to, stop), `${name}-${to}`));
      button.ariaDisabled = String(!fits); // `disabled` would drop the keyboard's focus
      return button;
    };
    return h("li",
      h("span.number-dot", at + 1),
      h("div.grow", kind.body(stop, at, edited), h("small.timing")),
      h("div.tools",
        move("up", "↑", "earlier", at - 1),
        move("down", "↓", "later", at + 1),
        tool("remove", "×", `Remove ${kind.name(stop, at)}`, () => replace(stops.toSpliced(at, 1), "add"))));
  }

  function draw() {
    refill(rows,
      stops.length > 0 && h("ol.stops", { "aria-label": "Your stops" }, stops.map(row)),
      kind.adder(stops, (stop) => replace([...stops, stop]), () => end));
  }

  function ghostwriter() {
    const problem = problemBox();
    const instruction = h("input", { type: "text", maxlength: 2000, placeholder: "Make it cheaper, and end with a view" });
    const seated = meeting.seats.map((seat) => seat.model).find((model) => form.models.includes(model));
    const model = modelSelect(form.models, seated ?? form.models[0], () => {});
    let before;
    const undo = h("button.quiet", { type: "button", hidden: true }, "Undo");
    undo.addEventListener("click", () => {
      replace(before);
      undo.hidden = true;
    });
    const generate = workButton("", "Generate", problem, async () => {
      const ready = { action: "propose", [kind.field]: stops.filter(kind.isBegun) };
      const written = await post(`${path}/draft`, { model: model.value, instruction: instruction.value, draft: ready })
        .catch((error) => Promise.reject(new Error(kind.explain(error.message))));
      [before, undo.hidden] = [stops, false];
      suggest(written.message);
      replace(written[kind.field]);
    });
    return h("details",
      h("summary", "Generate with AI"),
      h("div.grid.two", labelled("Instruction", instruction), labelled("Model", model)),
      problem,
      h("div.row", generate, undo, h("small.grow", "It sees only what you see. Nothing is proposed until you say so.")));
  }

  draw();
  check();
  return { element: h("div.stack", rows, verdict, ghostwriter()), draft, forget: () => forget(key) };
}
