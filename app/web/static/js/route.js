// A plan's route, drawn from the places' coordinates alone. No map is fetched.

import { svg } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN, RADIUS] = [400, 210, 32, 10];
const KM_A_DEGREE = 111.2;
const SMALLEST_SPAN_KM = 0.6;
const SCALES_KM = [1000, 500, 200, 100, 50, 20, 10, 5, 2, 1, 0.5, 0.2, 0.1];
const [CHAR_WIDTH, LONGEST_LABEL] = [6.2, 24];

/** Null where there are no coordinates. With no plan, it shows the places. */
export function routeMap(places, plan) {
  if (!places.length || places.some((place) => place.lat == null || place.lon == null)) return null;
  const stops = (plan?.stops ?? []).map((stop) => places.find((place) => place.id === stop.place));
  const { locate, pixelsAKm } = projection(stops.length > 1 ? stops : places);
  const points = stops.map(locate);
  const km = SCALES_KM.find((step) => step * pixelsAKm <= 90) ?? SCALES_KM.at(-1);
  const title = stops.length ? `Route: ${stops.map((stop) => stop.name).join(", ")}` : "The places to choose from";
  return svg("svg.route", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title },
    places.filter((place) => !stops.includes(place)).map((place) => {
      const [cx, cy] = locate(place);
      return svg("circle.other", { cx, cy, r: 3 }, svg("title", place.name));
    }),
    svg("polyline", { points: points.join(" ") }),
    labels(stops.length ? stops : places, locate, stops.length ? RADIUS : 3),
    points.map(([x, y], at) =>
      svg("g.marker", svg("title", stops[at].name), svg("circle", { cx: x, cy: y, r: RADIUS }), svg("text", { x, y }, at + 1))),
    svg("path.scale", { d: `M10 ${HEIGHT - 12}v4h${km * pixelsAKm}v-4` }),
    svg("text.caption", { x: 16 + km * pixelsAKm, y: HEIGHT - 7 }, km < 1 ? `${km * 1000} m` : `${km} km`),
    svg("text.caption", { x: WIDTH - 26, y: 16 }, "N ↑"));
}

/** Flat, which is near enough over one day's travel, and fitted round `framed`. */
function projection(framed) {
  const [first] = framed;
  const inKm = ({ lat, lon }) => [
    (((lon - first.lon + 540) % 360) - 180) * KM_A_DEGREE * Math.cos((first.lat * Math.PI) / 180),
    (first.lat - lat) * KM_A_DEGREE,
  ];
  const [across, down] = [0, 1].map((axis) => {
    const values = framed.map((place) => inKm(place)[axis]);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    return { middle: (least + most) / 2, span: Math.max(most - least, SMALLEST_SPAN_KM) };
  });
  const pixelsAKm = Math.min((WIDTH - 2 * MARGIN) / across.span, (HEIGHT - 2 * MARGIN) / down.span);
  function locate(place) {
    const [x, y] = inKm(place);
    return [WIDTH / 2 + (x - across.middle) * pixelsAKm, HEIGHT / 2 + (y - down.middle) * pixelsAKm];
  }
  return { locate, pixelsAKm };
}

/** Each name goes on the first side where it covers nothing. One that fits nowhere is left out. */
function labels(named, locate, radius) {
  const taken = named.map(locate).map(([x, y]) => [x - radius, y - radius, x + radius, y + radius]);
  const isFree = ([left, top, right, bottom]) =>
    left > 2 && right < WIDTH - 2 && taken.every((box) => right < box[0] || left > box[2] || bottom < box[1] || top > box[3]);
  return named.map((place) => {
    const name = place.name.length > LONGEST_LABEL ? `${place.name.slice(0, LONGEST_LABEL - 1)}…` : place.name;
    const [[x, y], width, gap] = [locate(place), name.length * CHAR_WIDTH, radius + 4];
    const box = [[x + gap, y], [x - gap - width, y], [x - width / 2, y - gap - 5], [x - width / 2, y + gap + 5]]
      .map(([left, middle]) => [left, middle - 6, left + width, middle + 6])
      .find(isFree);
    if (!box) return null;
    taken.push(box);
    const [anchor, at] = box[2] < x ? ["end", box[2]] : box[0] > x ? ["start", box[0]] : ["middle", x];
    return svg("text.name", { x: at, y: box[1] + 10, "text-anchor": anchor }, name);
  });
}
