// Saying which places one wants and avoids, in the form that scripted seats understand too.

import { h, refill } from "./dom.js";

/** Edits `said.wants` and `said.avoids`. Null without a catalogue. */
export function wishPicker(places, card, said, onChange) {
  if (!places.length) return null;
  const points = new Map(Object.entries(card.places));
  const valueOf = (id) => points.get(id) ?? 0;
  const chips = h("div.wishes");

  function set(wants, avoids) {
    said.wants = wants.toSorted((a, b) => valueOf(b) - valueOf(a));
    said.avoids = avoids.toSorted((a, b) => valueOf(a) - valueOf(b));
    onChange();
    draw();
  }

  function cycle(id) {
    const without = (ids) => ids.filter((other) => other !== id);
    if (said.wants.includes(id)) set(without(said.wants), [...said.avoids, id]);
    else if (said.avoids.includes(id)) set(said.wants, without(said.avoids));
    else set([...said.wants, id], said.avoids);
  }

  function draw() {
    refill(chips, places.map(({ id, name }) => {
      const [tone, word] = said.wants.includes(id) ? ["good", "Want: "] : said.avoids.includes(id) ? ["bad", "Avoid: "] : ["", ""];
      return h("button.chip", { type: "button", class: tone, "data-key": id, onclick: () => cycle(id) }, word + name);
    }));
  }

  const ids = places.map(({ id }) => id);
  const fromCard = () => set(ids.filter((id) => valueOf(id) > 0), ids.filter((id) => valueOf(id) < 0));
  draw();
  return h("details", { open: said.wants.length + said.avoids.length > 0 },
    h("summary", "Tell them which places you want and avoid"),
    h("small", "Press once to want, twice to avoid. Scripted seats read only this, never your words."),
    chips,
    h("button", { type: "button", onclick: fromCard }, "Fill in from my card"));
}
