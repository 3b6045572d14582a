// Each column: its distribution, and its relation to others, before and after scaling.

const ROLES = { input: "input", output: "output", unused: "checked", key: "key", ignore: "set aside" };
const TYPES = { continuous: "Number", integer: "Whole number", nominal: "Label", datetime: "Date", text: "Text" };

function showColumns() {
  const pictured = data.columns.filter((column) => column.after);
  const mostFlagged = pictured.toSorted((a, b) => b.flagged - a.flagged)[0];
  picker(byId("columns"), "column", data.columns, {
    name: (column) => column.name,
    badge: (column) =>
      column.flagged ? h("span.alert", `${whole(column.flagged)} suspect`) : h("span.soft", ROLES[column.role]),
    details: columnDetails,
    first: mostFlagged ?? data.columns.find((column) => column.cells) ?? data.columns[0],
  });
}

function columnDetails(column) {
  const reason = `${column.reason[0].toUpperCase()}${column.reason.slice(1)}.`;
  return [
    h("div", h("h3", column.name), h("p.soft", reason)),
    facts([
      ["Type", TYPES[column.type]],
      ["Role", column.role === "unused" ? "checked, in no model" : ROLES[column.role]],
      column.minimum != null && ["Range", `${written(column.minimum, 6)} to ${written(column.maximum, 6)}`],
      column.distinct > 0 && ["Distinct", whole(column.distinct)],
      ["Empty", whole(column.missing)],
      column.unreadable > 0 && ["Unreadable", whole(column.unreadable)],
      column.flagged > 0 && ["Suspect", h("span.alert", whole(column.flagged))],
      column.scaling?.used && ["Scaling", column.scaling.text],
    ]),
    column.commonest?.codes.length > 0 && h("div.part", labelsFigure(column)),
    column.before && h(column.after ? "div.part.pair" : "div.part", histograms(column)),
    column.cells && scatterPair(column),
  ];
}

const countedNote = () => (data.counted < data.rows ? `In a sample of ${count(data.counted, "row")}.` : "");

function labelsFigure(column) {
  const { codes, counts } = column.commonest;
  const title = codes.length < column.levels.length ? `The ${codes.length} commonest labels` : "Labels";
  const places = codes.map((_, place) => place);
  const ticktext = codes.map((code) => plain(shorten(cellText(column, code), 24)));
  const chart = figure(title, countedNote(), () => ({
    traces: [{ type: "bar", orientation: "h", x: counts, y: places, marker: { color: theme("dot") }, hoverinfo: "x" }],
    x: { title: "rows" },
    y: { title: "", tickvals: places, ticktext, autorange: "reversed", showgrid: false, ticklabelstandoff: 6 },
    bargap: 0.3,
  }));
  chart.lastChild.style.height = `${60 + 28 * codes.length}px`;
  return chart;
}

function histograms(column) {
  const { fit, scaling, before, after } = column;
  const powered = fit?.power === 1 ? "" : fit?.power === 0 ? " of the logarithm" : " of a power";
  const fitNote = fit
    ? `The line is the fitted ${fit.family} distribution${powered}.`
    : "No standard distribution fits.";
  const afterNote = scaling?.used
    ? "The scaling that was chosen."
    : "By its best fit, though the column is used unscaled.";
  return [
    histogram(after ? "Before scaling" : "Distribution", `${fitNote} ${countedNote()}`, before, column),
    after && histogram("After scaling", afterNote, after, { name: scaling.text }),
  ];
}

function histogram(title, note, { start, width, counts, curve, beyond }, column) {
  const middles = counts.map((_, i) => start + (i + 0.5) * width);
  const left = beyond ? ` ${count(beyond, "far value")} not shown.` : "";
  const chart = figure(title, null, () => {
    const x = axisOf(column, middles);
    const bars = {
      type: "bar",
      x: middles.map(x.at),
      y: counts,
      marker: { color: theme("dot"), opacity: 0.65 },
      hoverinfo: "x+y",
    };
    const fitted =
      curve && line(bars.x, curve, "ink", { width: 1.5, shape: "spline", smoothing: 0.6 }, { hoverinfo: "skip" });
    return {
      traces: [bars, fitted].filter(Boolean),
      x: { ...x.layout, showgrid: false },
      y: { title: "rows", rangemode: "tozero" },
      bargap: 0.08,
    };
  });
  chart.append(h("p.note", note, left));
  return chart;
}

/** An output against its inputs; any other column against the outputs that lean on it, or what its check does. */
function pairsOf(column) {
  const own = models.get(column.name)?.partners.map((name) => ({ other: name, x: name, y: column.name })) ?? [];
  const pull = (model) => model.pulls.find(([name]) => name === column.name)[1] * (model.skill ?? 0);
  const users = data.models.filter((model) => model.partners.includes(column.name)).sort((a, b) => pull(b) - pull(a));
  const pairs = [...own, ...users.map((model) => ({ other: model.column, x: column.name, y: model.column }))];
  return pairs.length ? pairs : (column.given ?? []).map((name) => ({ other: name, x: name, y: column.name }));
}

function scatterPair(column) {
  const pairs = pairsOf(column);
  if (!pairs.length) return null;
  const holder = h("div.stack");

  function show(i) {
    const [x, y, model] = [columns.get(pairs[i].x), columns.get(pairs[i].y), models.get(pairs[i].y)];
    const own = model?.partners.includes(x.name) ? model : null;
    const worst = own?.worst;
    // A model lists its output and then its partners.
    const place = (side) => 1 + own.partners.indexOf(side.name);
    const raw = (side) => ({ column: side, cells: side.cells, named: worst?.cells[place(side)] ?? [] });
    const scaled = (side) => {
      const name = own ? own.scalings[place(side)] : side.scaling?.text;
      const cells = new Map(side.scaled).get(name);
      return cells ? { column: { name }, cells, named: worst?.scaled[place(side)] ?? [] } : raw(side);
    };
    const plot = (title, side) => figure(title, null, (size) => scatter(side(x), side(y), worst?.labels ?? [], size));
    refill(
      holder,
      [x, y].some((side) => scaled(side).column !== side)
        ? h("div.pair", plot("Before scaling", raw), plot("After scaling", scaled))
        : plot("As written", raw),
      h(
        "p.note",
        worst?.labels.length > 0 && `The named rows are those that the model of ${y.name} misses most. `,
        sampleNote(),
      ),
    );
  }

  show(0);
  const choices = pairs.map((pair, i) => [i, shorten(pair.other, 40)]);
  return h("div.part.stack", h("label.row.against", "Drawn with", select("Drawn with", choices, 0, show)), holder);
}
