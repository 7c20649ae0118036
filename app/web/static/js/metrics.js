// The dashboard's tables: how the plan changed, who did what, and what it cost.

import { h } from "./dom.js";
import { card, facts, pill, table } from "./widgets.js";
import { figure, holder, label, signed } from "./words.js";

export function proposalsCard({ scenario }, { proposals }) {
  const names = new Map(scenario.places.map((place) => [place.id, place.name]));
  const chips = (stops, sign, tone) => stops.map((stop) => h("span.chip", { class: tone }, `${sign} ${names.get(stop) ?? stop}`));
  const rows = proposals.map((made) => [
    made.number,
    h("strong", made.seat),
    h("div.wishes", chips(made.added, "+", "good"), chips(made.removed, "−", "bad"),
      made.reordered && h("span.chip", "Reordered"), !made.valid && h("span.chip.bad", "Invalid")),
    made.cost_change ? signed(made.cost_change) : "–",
    made.passed === null ? pill("Unsettled") : made.passed ? pill("Passed", "good") : pill("Failed", "bad"),
  ]);
  return card("How the plan changed", rows.length
    ? table("Proposals", ["No.", "By", "Against the plan that stood", ">Cost", ">Vote"], rows)
    : h("p.soft", "Nobody made a valid proposal."));
}

export function conductCard({ seats }, { by_seat }) {
  const kinds = { proposed: "Proposals", asked: "Questions", searched: "Searches", reflected: "Reflections", failed: "Failed" };
  const rows = seats.map(({ name }) => {
    const { turns, steps, actions, accepts, rejects, scores } = by_seat[name];
    const votes = scores.length ? scores.join(", ") : `${accepts} for, ${rejects} against`;
    return [h("strong", name), turns, steps, ...Object.keys(kinds).map((kind) => actions[kind] ?? 0), votes];
  });
  const headings = ["Turns", "Actions", ...Object.values(kinds), "Votes"].map((heading) => `>${heading}`);
  return card("Who did what", table("Conduct", ["Person", ...headings], rows));
}

export function systemCard({ seats }, { system, outcome, dynamics }) {
  const rows = seats.map(({ name, model }) => {
    const spent = system.by_seat[name];
    const figures = [spent.calls, spent.input_tokens, spent.cached_tokens, spent.output_tokens, spent.seconds, spent.slowest_seconds];
    return [h("strong", name), holder(model), ...figures.map(figure)];
  });
  const retries = Object.entries(system.retries).map(([cause, times]) => `${times} ${label(cause).toLowerCase()}`);
  return card("System",
    table("Spending", ["Person", "Played by", ">Calls", ">Tokens in", ">Cached", ">Tokens out", ">Seconds", ">Slowest"], rows),
    h("dl.meters", facts([
      ["Retries", retries.join(", ") || "0"],
      ["Failed actions", system.failed_actions],
      outcome.proposals !== null && ["Invalid proposals", `${outcome.invalid_proposals} of ${outcome.proposals}`],
      ["Time violations", system.time_violations],
      ["Fallbacks", system.fallbacks],
      ["Deadlocks", dynamics.deadlocks],
    ].filter(Boolean))));
}
