// The job's data, and the words for it.

async function unpack(id) {
  const binary = atob(byId(id).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

function trouble(error) {
  fill(byId("trouble"), "Part of this report could not be shown. The file may be cut short, or the browser too old.");
  byId("trouble").hidden = false;
  throw error;
}

const data = await unpack("data").then(JSON.parse).catch(trouble);
const columns = new Map(data.columns.map((column) => [column.name, column]));
const models = new Map(data.models.map((model) => [model.column, model]));

const DAY = 86_400_000;
const isLabel = (column) => column.type === "nominal";
const isDate = (column) => column.type === "datetime";
const titleOf = (column) => (column.unit ? `${column.name} (${column.unit})` : column.name);
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const percent = (share) => (share == null ? "–" : `${Number((100 * share).toPrecision(share > 0.99 ? 3 : 2))}%`);

/** A value in the user's terms. Numbers of four digits are not grouped, since many are years. */
function written(value, digits = 12) {
  if (typeof value !== "number") return value ?? "–";
  const size = Math.abs(value);
  if (size && (size < 1e-6 || size >= 1e15)) return Number(value.toPrecision(Math.min(digits, 6))).toExponential();
  const maximumSignificantDigits = Math.max(digits, Math.ceil(Math.log10(size + 1)));
  return value.toLocaleString("en", { maximumSignificantDigits, useGrouping: size >= 1e4 }).replace("-", "−");
}

/** The same for a cell as charts hold it: a date as days since 1970, and a label as its place among the levels. */
function cellText(column, cell) {
  if (cell == null) return "empty";
  if (isLabel(column)) return column.levels[cell] ?? "a new label";
  if (!isDate(column)) return written(cell);
  return new Date(cell * DAY)
    .toISOString()
    .slice(0, column.step >= 1 ? 10 : 16)
    .replace("T", " ");
}

function cellOf(column, value) {
  if (value == null || typeof value === "number") return value;
  if (isLabel(column)) return column.levels.indexOf(shorten(value, 60));
  return Date.parse(value.includes("T") ? `${value}Z` : value) / DAY;
}

function facts(pairs) {
  return h(
    "dl.facts",
    pairs.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

function meter(share) {
  return h("span.meter", { "aria-hidden": true }, h("i", { style: { width: `${100 * (share ?? 0)}%` } }));
}
