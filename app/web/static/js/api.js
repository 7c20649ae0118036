// Talking to the server.

import { h } from "./dom.js";

async function send(method, path, body, signal) {
  const payload = body === undefined || body instanceof Blob ? body : JSON.stringify(body);
  let response;
  try {
    response = await fetch(`/api/${path}`, { method, body: payload, signal });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("The server cannot be reached. Is tourbench serve still running?");
  }
  if (response.ok) return response;
  if (response.status === 413) throw new Error("That is larger than the server's limit of 8 MB.");
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `The server failed (${response.status}).`);
}

const answer = (response) => (response.status === 204 ? null : response.json());

export const get = (path, query = {}, signal = undefined) =>
  send("GET", `${path}?${new URLSearchParams(query)}`, undefined, signal).then(answer);

export const post = (path, body) => send("POST", path, body).then(answer);

export const remove = (path) => send("DELETE", path);

/** Save an answer under the name that the server gives it. */
export async function download(path, body) {
  const response = await send(body ? "POST" : "GET", path, body);
  const name = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
