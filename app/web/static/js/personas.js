// The set-up form's people: who they are, what they want, and who plays them.

import { fill, h, refill } from "./dom.js";
import { field, modelSelect } from "./fields.js";
import { avatar, labelled } from "./widgets.js";

const PROSE = ["background", "personality", "preferences", "personal_goals"];

const isGrounded = (scenario) => scenario.places?.length > 0;

/** Scripted seats need a catalogue, so without one the first embedded model plays. */
export const usualSeat = (form, scenario) => ({
  model: form.offered[0] ?? (isGrounded(scenario) ? "scripted/negotiator" : form.models[0]),
});

/** `onChange` is for changes that fire no input event. */
export function personaEditor(form, draft, onChange) {
  const { scenario, seats, sealed } = draft;
  const people = scenario.participants;
  const players = [...form.models, ...(isGrounded(scenario) ? form.scripted : [])];
  const root = h("div.stack");

  function redraw() {
    const add = { type: "button", "data-key": "add", disabled: people.length >= form.max_seats, onclick: addPerson };
    const all = modelSelect(players, "", seatAll);
    all.prepend(h("option", { selected: true, disabled: true }, "Play every seat with…"));
    all.ariaLabel = "Play every seat with";
    all.dataset.key = "all";
    refill(root,
      sealed && h("p.notice", "You hold a seat in an unfinished meeting on this scenario, so these people's wishes stay on the server."),
      people.map(person),
      h("div.row.apart", !sealed && h("button", add, "Add a person"), all));
  }

  function seatAll(model) {
    for (const seat of seats) if (seat.model !== "human") seat.model = model;
    redraw();
  }

  function addPerson() {
    people.push({ name: "", ...(isGrounded(scenario) && { utility: { places: {} } }) });
    seats.push(usualSeat(form, scenario));
    redraw();
    onChange();
    [...root.querySelectorAll("[data-key=name]")].at(-1).focus();
  }

  function person(persona, at) {
    const face = h("span", avatar(persona.name, at));
    const name = field(form.persona.name, persona);
    name.addEventListener("input", () => fill(face, avatar(persona.name, at)));
    const role = field(form.persona.role, persona);
    for (const fixed of sealed ? [name, role] : []) fixed.querySelector("[id]").disabled = true;
    const player = modelSelect(["human", ...players], seats[at].model, (model) => {
      const mine = seats.find((seat) => seat.model === "human");
      const moved = model === "human" && mine;
      if (moved) mine.model = seats[at].model;
      seats[at].model = model;
      if (moved) redraw();
    });
    player.dataset.key = `player-${at}`;
    const leave = () => {
      people.splice(at, 1);
      seats.splice(at, 1);
      redraw();
      onChange();
    };
    return h("div.persona", { role: "group", "aria-label": `Person ${at + 1}` },
      h("div.who", face, name, role, labelled("Played by", player)),
      !sealed && h("details", { open: !persona.name },
        h("summary", "Character and wishes"),
        h("div.grid.two", Object.values(form.persona)
          .filter((spec) => !["name", "role"].includes(spec.name))
          .map((spec) => field(spec, persona, { long: PROSE.includes(spec.name) }))),
        persona.utility && pointsCard(persona.utility),
        people.length > 2 && h("button", { type: "button", onclick: leave }, "Remove this person")),
      h("details",
        h("summary", "Model options"),
        h("div.grid", Object.values(form.seat).map((spec) => field(spec, seats[at], { fallback: null })))));
  }

  const pointsCard = (utility) => [
    h("h3", "Private points card"),
    h("div.points", scenario.places.map((place) =>
      field({ name: place.id, type: "string", default: 0 }, utility.places, { title: place.name }))),
    h("div.grid.four", Object.values(form.card).map((spec) => field(spec, utility))),
  ];

  redraw();
  return root;
}
