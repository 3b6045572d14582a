// The findings: a table to sort and filter, and the chosen one among its peers.

const FINDINGS_AT_ONCE = 100;
const labelOf = (finding) => finding.key ?? `line ${whole(finding.line)}`;
const compare = (a, b) =>
  typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(String(b), "en", { numeric: true });

function showFindings() {
  const keyed = data.findings.some((finding) => finding.key);
  const fields = [
    {
      title: keyed ? "Row" : "Line",
      kind: "",
      of: (finding) => (keyed ? labelOf(finding) : finding.line),
      text: whole,
    },
    { title: "Column", kind: "", of: (finding) => finding.column },
    { title: "Value", kind: ".number", tone: ".alert", of: (finding) => finding.value },
    { title: "Expected", kind: ".number", of: (finding) => finding.expected, digits: 6 },
    { title: "Score", kind: ".number.roomy", tone: ".soft", of: (finding) => finding.score, text: (n) => n.toFixed(1) },
  ];
  const view = { query: "", column: "", field: fields.at(-1), sign: -1, room: FINDINGS_AT_ONCE };
  const body = h("tbody", { onkeydown: moveByKeys });
  const [tally, panel] = [h("p.tally.note", { role: "status" }), h("div.card.padded.stack", { id: "finding" })];
  const headings = fields.map((field) =>
    h(`th${field.kind}`, h("button", { onclick: () => sortBy(field) }, field.title)),
  );
  const row = h("div.card.whole");
  let shown, chosen;

  function sortBy(field) {
    update({ field, sign: view.field === field ? -view.sign : 1 });
  }

  function choose(finding) {
    if (finding !== chosen) {
      refill(panel, findingDetails(finding));
      fill(row, wholeRow(finding));
    }
    markChosen(body, shown, (chosen = finding));
  }

  function rowOf(finding) {
    const cells = fields.map(({ kind, tone = "", of, digits, text = (value) => written(value, digits) }) =>
      h(`td${kind}${tone}`, { title: text(of(finding)) }, text(of(finding))),
    );
    return h("tr", { onclick: () => choose(finding) }, cells);
  }

  function update(change) {
    const { query, column, field, sign, room } = Object.assign(view, change);
    const found = data.findings
      .filter(
        (finding) => (!column || finding.column === column) && matches(`${labelOf(finding)} ${finding.reason}`, query),
      )
      .sort((a, b) => sign * compare(field.of(a), field.of(b)));
    shown = found.slice(0, room);
    fill(body, shown.map(rowOf));
    headings.forEach(
      (heading, i) => (heading.ariaSort = fields[i] !== field ? null : sign > 0 ? "ascending" : "descending"),
    );
    const rest = h("button.link", { onclick: () => update({ room: Infinity }) }, "Show all");
    if (!found.length) fill(tally, "No finding matches.");
    else
      fill(
        tally,
        found.length > room ? [`${room} of ${count(found.length, "finding")}. `, rest] : count(found.length, "finding"),
      );
    if (shown.length) choose(shown.includes(chosen) ? chosen : shown[0]);
  }

  const names = [...new Set(data.findings.map((finding) => finding.column))].sort(compare);
  const choices = [["", "All columns"], ...names.map((name) => [name, shorten(name, 40)])];
  const oninput = (event) => update({ query: event.target.value });
  const tools = h(
    "div.tools.row",
    h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the findings", oninput }),
    select("Column", choices, "", (column) => update({ column })),
  );
  const list = h("div.findings.scroll", h("table", h("thead", h("tr", headings)), body));
  byId("findings").append(h("div.split", h("div.card.listing", tools, list, tally), panel, row));
  update({});
}

function findingDetails(finding) {
  const column = columns.get(finding.column);
  const place = data.suspect.rows.indexOf(finding.row);
  const cells = new Map(data.suspect.cells.map(([name, values]) => [name, values[place]]));
  const views = column.given.map((name) => ({ title: name, column: columns.get(name), own: cells.get(name) }));
  if (views.length) {
    const expected = {
      title: "what is expected",
      column,
      cells: column.expected,
      own: cellOf(column, finding.expected),
    };
    views.splice(isLabel(column) ? views.length : 0, 0, { ...expected, expected: true });
  }
  views.push({ title: "row number", column: { name: "row number" }, cells: data.drawn.rows, own: finding.row });
  const usable = views.filter((view) => view.own != null);
  const holder = h("div");
  const show = (i) => refill(holder, peersFigure(finding, usable[i], cells.get(column.name)));
  show(0);
  const choices = usable.map((view, i) => [i, shorten(view.title, 40)]);
  return [
    h(
      "div",
      h("p.note", `Line ${whole(finding.line)} of the file · score ${finding.score.toFixed(1)}`),
      h("h3", `${finding.column} in ${labelOf(finding)}`),
      h("p.reason", finding.reason),
    ),
    h("div.part", h("label.row.against", "Among its peers, by", select("Compare by", choices, 0, show)), holder),
  ];
}

function peersFigure(finding, view, own) {
  const column = columns.get(finding.column);
  const [low, expected, high] = [finding.low, finding.expected, finding.high].map((value) => cellOf(column, value));
  const xs = view.cells ?? view.column.cells;
  const plan = (size) => {
    const [allX, allY] = [
      [...xs, view.own],
      [...column.cells, own, low, expected, high],
    ];
    const both = [...allX, ...allY];
    const x = view.expected ? roomyAxisOf(column, both, `expected ${titleOf(column)}`) : roomyAxisOf(view.column, allX);
    const y = roomyAxisOf(column, view.expected ? both : allY);
    const hover = (i) => [
      `${view.title}: ${cellText(view.column, xs[i])}`,
      `${column.name}: ${cellText(column, column.cells[i])}`,
    ];
    const here = x.at(view.own);
    const caps = { symbol: "line-ew", size: 14, line: { color: theme("ink"), width: 2 } };
    const ring = { size: 9, color: theme("card"), line: { color: theme("ink"), width: 2 } };
    const traces = [
      view.expected && !isLabel(column) && diagonal(x, xs),
      cloud(
        x,
        xs,
        y,
        column.cells.map((cell, i) => (data.drawn.rows[i] === finding.row ? null : cell)),
        hover,
      ),
      line([here, here], [expected, own].map(y.at), "alert", { width: 1, dash: "dot" }, { hoverinfo: "skip" }),
      high !== low &&
        line(
          [here, here],
          [low, high].map(y.at),
          "ink",
          {},
          { mode: "lines+markers", marker: caps, hoverinfo: "skip" },
        ),
      { ...marked([here], [y.at(expected)], [`expected: ${written(finding.expected, 6)}`]), marker: ring },
      marked([here], [y.at(own)], [`${labelOf(finding)}: ${written(finding.value)}`], 11),
    ];
    const points = [
      { label: written(finding.value), x: view.own, y: own },
      { label: "expected", x: view.own, y: expected },
    ];
    const annotations = callouts(points, [x, allX], [y, allY], size);
    if (expected != null)
      Object.assign(annotations.at(-1), { font: { color: theme("ink"), size: 11 }, arrowcolor: theme("ink") });
    return { traces: traces.filter(Boolean), x: x.layout, y: y.layout, annotations };
  };
  const chart = figure(null, null, plan, "div.chart.tall");
  chart.lastChild.ariaLabel = `${column.name} against ${view.title}, with this row marked`;
  const range = `${written(finding.low, 6)} to ${written(finding.high, 6)}`;
  chart.append(
    h("p.note", low != null && high !== low && `The bar, ${range}, holds 99% of right values. `, sampleNote()),
  );
  return chart;
}

function wholeRow(finding) {
  const place = data.suspect.rows.indexOf(finding.row);
  const suspects = data.findings.filter((other) => other.row === finding.row).map((other) => other.column);
  const given = [...columns.get(finding.column).given, ...finding.alternatives];
  const kind = (name) => (suspects.includes(name) ? ".suspect" : given.includes(name) ? ".given" : "");
  const cells = data.suspect.texts.map(([name, texts]) =>
    h(`div${kind(name)}`, h("dt", name), texts[place] ? h("dd", texts[place]) : h("dd.soft", "empty")),
  );
  // In a row too long to see at once, the cells that matter come first.
  const rank = (cell) => ["suspect", "given", ""].indexOf(cell.className);
  if (cells.length > 20) cells.sort((a, b) => rank(a) - rank(b));
  return [
    h(
      "div.row",
      h("h4", "The whole row"),
      given.length > 0 && h("p.note", "The cells in blue say most about what is expected."),
    ),
    h("dl.cells.scroll", { tabindex: 0, "aria-label": "The whole row" }, cells),
  ];
}
