// A plan as a timetable.

import { h } from "./dom.js";
import { money } from "./words.js";

export function way(stop, currency) {
  const parts = [
    stop.transport_minutes > 0 && `${stop.transport_minutes} min ${stop.transport_mode}`.trim(),
    stop.transport_cost !== 0 && money(stop.transport_cost, currency),
    stop.arrival !== stop.start && `wait from ${stop.arrival}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

export function timeline(plan, currency) {
  return [
    h("ol.timeline", plan.stops.map((stop, at) =>
      h("li",
        way(stop, currency) && h("small.way", way(stop, currency)),
        h("div.stop",
          h("span.number-dot", at + 1),
          h("div.grow",
            h("strong", stop.name), " ", h("span.price", money(stop.cost, currency)),
            stop.description && h("small", stop.description)),
          h("time.when", `${stop.start}–${stop.end}`))))),
    plan.violations.map(({ detail }) => h("p.bad", `Invalid: ${detail}`)),
    h("p.total", h("span.soft", "For one person"), h("strong", money(plan.cost, currency))),
  ];
}
