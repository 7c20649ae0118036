// Unsent work, kept in the tab so that a reload does not lose it.

const FORMAT = "tourbench-1";

export const recall = (key) => JSON.parse(sessionStorage.getItem(`${FORMAT}/${key}`));

export const keep = (key, value) => sessionStorage.setItem(`${FORMAT}/${key}`, JSON.stringify(value));

export const forget = (key) => sessionStorage.removeItem(`${FORMAT}/${key}`);
