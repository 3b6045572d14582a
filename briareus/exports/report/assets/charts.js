// Charts. The library is unpacked when the first one comes into view, and each is drawn only then.

let library;

async function loadLibrary() {
  const source = await unpack("library");
  // Unless it finds this element, it adds a style sheet for maps, which the policy would refuse.
  const mapStyles = source.match(/getElementById\("([0-9a-f]{64})"\)/)?.[1];
  document.head.append(h("template", { id: mapStyles }), h("script", source));
}

/** The library reads a few HTML tags in any text that it is given. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const plans = new WeakMap();
const inView = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
  { rootMargin: "200px" },
);

/** `plan` is given the chart's size, and returns its `traces`, its axes `x` and `y`, and any other layout. */
function figure(title, note, plan, kind = "div.chart") {
  const chart = h(kind, { role: "img", "aria-label": [title, note].filter(Boolean).join(". ") });
  plans.set(chart, plan);
  inView.observe(chart);
  return h("figure", h("figcaption", title && h("h4", title), note && h("p.note", note)), chart);
}

async function draw(chart) {
  inView.unobserve(chart);
  await (library ??= loadLibrary().catch(trouble));
  if (chart.isConnected) render(chart);
}

function render(chart) {
  const size = { width: chart.clientWidth, height: chart.clientHeight };
  const { traces, x, y, ...more } = plans.get(chart)(size);
  const styled = ({ title, ...axis }, room) => ({
    title: { text: plain(shorten(title, Math.floor(room / 7.5))), standoff: 10 },
    gridcolor: theme("wash"),
    linecolor: theme("rule"),
    showline: true,
    zeroline: false,
    automargin: true,
    fixedrange: true,
    exponentformat: "B",
    minorloglabels: "complete",
    nticks: 7,
    ticklabelstandoff: 4,
    ...axis,
  });
  const font = { family: theme("sans"), size: 12, color: theme("soft") };
  const layout = {
    ...size,
    font,
    xaxis: styled(x, size.width),
    yaxis: styled(y, size.height),
    margin: { l: 52, r: 12, t: 10, b: 44 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    dragmode: false,
    hovermode: "closest",
    hoverlabel: { bgcolor: theme("card"), bordercolor: theme("edge"), font: { ...font, color: theme("ink") } },
    ...more,
  };
  Plotly.react(chart, traces, layout, { displayModeBar: false });
}

/** Replace an element's content, and let go of the charts that it held. */
function refill(element, ...children) {
  for (const chart of element.querySelectorAll(".chart")) {
    inView.unobserve(chart);
    window.Plotly?.purge(chart);
  }
  return fill(element, children);
}

function redraw() {
  for (const chart of document.querySelectorAll(".chart")) inView.observe(chart);
}

addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
addEventListener("beforeprint", () => window.Plotly && document.querySelectorAll(".chart").forEach(render));

const MOST_TICKS = 14;

/** An axis for some of a column's cells: its layout, and `at`, which places a cell on it. */
function axisOf(column, cells, title = titleOf(column)) {
  const seen = cells.filter((cell) => cell != null).sort((a, b) => a - b);
  const or = (place) => (cell) => (cell == null || Number.isNaN(cell) ? null : place(cell));
  if (isDate(column)) return { layout: { title, type: "date" }, at: or((cell) => new Date(cell * DAY).toISOString()) };
  if (isLabel(column)) {
    const codes = [...new Set(seen)];
    const places = new Map(codes.map((code, place) => [code, place]));
    const named = codes.filter((_, place) => place % Math.ceil(codes.length / MOST_TICKS) === 0);
    const ticktext = named.map((code) => plain(shorten(cellText(column, code), 16)));
    const layout = { title, tickvals: named.map((code) => places.get(code)), ticktext, showgrid: false };
    return {
      layout: { ...layout, range: [-0.6, codes.length - 0.4] },
      at: or((cell) => places.get(cell)),
      spread: 0.6,
    };
  }
  return { layout: { title, type: "linear" }, at: (cell) => cell, seen };
}

/** The same, but logarithmic where most cells would otherwise be pressed against one end. */
function roomyAxisOf(column, cells, title) {
  const axis = axisOf(column, cells, title);
  const { seen = [], layout } = axis;
  if (!(seen[0] > 0 && seen.at(-1) > 25 * seen[seen.length >> 1])) return axis;
  const dtick = seen.at(-1) / seen[0] > 300 ? Math.ceil(Math.log10(seen.at(-1) / seen[0]) / 6) : "D2";
  return { ...axis, layout: { ...layout, type: "log", dtick, title: `${layout.title}, log scale` } };
}

const numberAxis = (title) => axisOf({ name: title }, []);

/** The ordinary rows. Those with the same label are spread out, the same way each time. */
function cloud(x, xs, y, ys, hover) {
  const placed = (axis, cells, stride) =>
    cells.map((cell, i) =>
      axis.spread && cell != null ? axis.at(cell) + axis.spread * (((i * stride) % 1) - 0.5) : axis.at(cell),
    );
  return {
    mode: "markers",
    x: placed(x, xs, 0.754878),
    y: placed(y, ys, 0.56984),
    marker: { color: theme("dot"), size: xs.length > 600 ? 4.5 : 6, opacity: xs.length > 600 ? 0.4 : 0.55 },
    text: data.drawn.labels.map((label, i) => [label, ...hover(i)].map(plain).join("<br>")),
    hoverinfo: "text",
  };
}

function marked(xs, ys, labels, size = 8) {
  const marker = { color: theme("alert"), size, line: { color: theme("card"), width: 1.5 } };
  return { mode: "markers", x: xs, y: ys, marker, text: labels.map(plain), hoverinfo: "text", cliponaxis: false };
}

function line(xs, ys, color = "blue", style = {}, more = {}) {
  return { mode: "lines", x: xs, y: ys, line: { color: theme(color), width: 2, ...style }, hoverinfo: "x+y", ...more };
}

/** Where a cell would lie if it were as predicted. */
function diagonal(axis, cells) {
  const seen = cells.filter((cell) => cell != null);
  const ends = [Math.min(...seen), Math.max(...seen)].map(axis.at);
  return line(ends, ends, "edge", { width: 1, dash: "dot" }, { hoverinfo: "skip" });
}

/** Labels for the marked points, each put where it covers no other and few dots, and stays inside the chart. */
function callouts(points, [x, xs], [y, ys], size) {
  const pixels = (axis, cells, length) => {
    const position = (cell) => (axis.spread ? axis.at(cell) : axis.layout.type === "log" ? Math.log10(cell) : cell);
    const all = cells.filter((cell) => cell != null).map(position);
    const [low, high] = [Math.min(...all), Math.max(...all)];
    return (cell) => length * (0.06 + (0.88 * (position(cell) - low)) / (high - low || 1));
  };
  const [width, height] = [size.width - 70, size.height - 56];
  const [across, up] = [pixels(x, xs, width), pixels(y, ys, height)];
  const shown = points.filter((point) => point.x != null && point.y != null);
  const taken = shown.map((point) => ({ x: across(point.x), y: up(point.y), half: 3 }));
  const dots = xs.flatMap((cell, i) => (cell == null || ys[i] == null ? [] : [{ x: across(cell), y: up(ys[i]) }]));
  const anchor = (axis, cell) => (axis.layout.type === "log" ? Math.log10(cell) : axis.at(cell));
  return shown.map((point, i) => {
    const text = shorten(point.label, 22);
    const [half, from] = [3.3 * text.length + 3, taken[i]];
    const spots = [0, 18, -18, 36, -36, 54, -54, 72, -72].flatMap((dy) =>
      [1, -1].map((side) => ({ x: from.x + side * (half + 13), y: from.y + dy, half })),
    );
    const inside = spots.filter((spot) => spot.x > half && spot.x < width - half && spot.y > 6 && spot.y < height);
    const clear = (spot) => taken.every((o) => Math.abs(o.x - spot.x) > o.half + half || Math.abs(o.y - spot.y) > 16);
    const covered = (spot) => dots.filter((o) => Math.abs(o.x - spot.x) < half && Math.abs(o.y - spot.y) < 10).length;
    const cost = (spot) => (clear(spot) ? 0 : 1e6) + 3 * covered(spot) + Math.abs(spot.y - from.y) / 6;
    const spot = inside.reduce((best, other) => (cost(other) < cost(best) ? other : best), inside[0] ?? spots[0]);
    taken.push(spot);
    return {
      text: plain(text),
      x: anchor(x, point.x),
      y: anchor(y, point.y),
      ax: spot.x - from.x,
      ay: from.y - spot.y,
      font: { color: theme("alert"), size: 11 },
      bgcolor: `${theme("card")}cc`,
      arrowcolor: theme("alert"),
      arrowwidth: 0.7,
      arrowhead: 0,
      standoff: 4,
    };
  });
}

/** A scatter plot of the drawn rows with some named. A side has a `column`, its `cells`, and the `named` rows' cells. */
function scatter(across, up, labels, size, makeAxis = axisOf) {
  const [xs, ys] = [across, up].map((side) => [...side.cells, ...side.named]);
  const [x, y] = [makeAxis(across.column, xs, across.title), makeAxis(up.column, ys, up.title)];
  const hover = (i) =>
    [across, up].map((side) => `${side.title ?? side.column.name}: ${cellText(side.column, side.cells[i])}`);
  const points = labels.map((label, i) => ({ label, x: across.named[i], y: up.named[i] }));
  return {
    traces: [cloud(x, across.cells, y, up.cells, hover), marked(across.named.map(x.at), up.named.map(y.at), labels)],
    x: x.layout,
    y: y.layout,
    annotations: callouts(points, [x, xs], [y, ys], size),
  };
}

const sampleNote = () =>
  data.drawn.rows.length < data.rows ? `A sample of ${count(data.drawn.rows.length, "row")}.` : "";
