// Each model: its rules, and how it does.

const LEARNERS = {
  tree: "A tree",
  linear: "A linear formula",
  lav: "A linear formula of least absolute errors",
  additive: "A sum of curves",
  thin_plate: "A thin-plate spline",
  mars: "Adaptive regression splines",
  bmars: "Adaptive B-splines",
  rbf: "Radial basis functions",
};
const [OPEN_LEAVES, OPEN_DEPTH] = [10, 3];
const MOST_CLASSES = 12;
const bySkill = data.models.toSorted((a, b) => (b.skill ?? -1) - (a.skill ?? -1));
const SHARE_AXIS = { tickformat: ".3~%", rangemode: "tozero" };

function showModels() {
  if (!bySkill.length) return void byId("models").append(h("p.card.empty", "No column was modelled from the others."));
  return picker(byId("models"), "model", bySkill, {
    name: (model) => model.column,
    badge: (model) => meter(model.skill),
    details: modelDetails,
  });
}

function modelDetails(model) {
  const { classification, pulls } = model;
  const inputs = pulls
    .slice(0, 8)
    .map(([name]) => name)
    .concat(pulls.length > 8 ? [`${pulls.length - 8} more`] : []);
  const from = inputs.length ? `, from ${new Intl.ListFormat("en-GB").format(inputs)}.` : " that uses no input.";
  const text = h("pre", { tabindex: 0 }, model.text);
  const charts = classification
    ? [model.order && orderFigure(model)]
    : [
        model.predicted && predictedFigure(model),
        model.rows > 0 && percentileFigure(model),
        model.order && orderFigure(model),
      ];
  return [
    h("div", h("h3", model.column), h("p.soft", LEARNERS[model.learner], from)),
    facts([
      classification && ["Right", percent(classification.accuracy)],
      !classification && ["Median error", percent(model.median_quantile_error)],
      !classification && ["… on held-out rows", percent(model.held_out)],
      !classification && ["… with no model", percent(model.baseline)],
      model.skill != null && ["Overall error removed", percent(model.skill)],
      ["Rows", whole(model.rows)],
    ]),
    model.trees
      ? h("div.part.stack", treePart(model.trees), h("details", h("summary.note", "The rules as text"), text))
      : h("div.part", h("h4", "Formula"), text),
    model.curves?.length > 0 && curvesPart(model),
    classification && h("div.part", confusion(classification)),
    !classification && charts.some(Boolean) && h("div.part.pair", charts[0], charts[1]),
    charts.at(-1) && h("div.part", charts.at(-1)),
  ];
}

function treePart(trees) {
  const holder = h("div.tree.scroll", { tabindex: 0 });
  const show = (i) =>
    fill(
      holder,
      treeNode(trees[i].root, trees[i].output, leaves(trees[i].root) <= OPEN_LEAVES ? Infinity : OPEN_DEPTH),
    );
  show(0);
  const choices = trees.map((tree, i) => [i, shorten(tree.output, 50)]);
  const title =
    trees.length > 1
      ? h("label.row.against", "The tree for the", select("Tree", choices, 0, show))
      : h("h4", "The tree");
  return [h("div", title, trees.length > 1 && h("p.note", "The label with the highest share is predicted.")), holder];
}

const leaves = (node) => (node.question ? leaves(node.yes) + leaves(node.no) : 1);

/** `depth` is how many levels start open. */
function treeNode(node, output, depth) {
  const rows = h("span.note", count(node.rows, "row"));
  if (!node.question)
    return h("div.leaf", node.formula ? `${output} = ${node.formula}` : "Further rules, left out for room", " ", rows);
  const branch = (answer) => h("li", h("span.answer", answer), treeNode(node[answer], output, depth - 1));
  return h(
    "details",
    { open: depth > 0 },
    h("summary", `${node.question}?`, " ", rows),
    h("ul", branch("yes"), branch("no")),
  );
}

function curvesPart(model) {
  const output = columns.get(model.column);
  const everyY = model.curves.flatMap((curve) => curve.y);
  const curveFigure = (curve) =>
    figure(`By ${curve.input}`, null, () => {
      const [x, y] = [axisOf(columns.get(curve.input), curve.x), axisOf(output, everyY)];
      const trace = line(curve.x.map(x.at), curve.y.map(y.at));
      if (x.spread || y.spread) Object.assign(trace, { mode: "markers", marker: { color: theme("blue"), size: 8 } });
      // One range for all, so that a weak input looks weak.
      const include = [Math.min(...everyY), Math.max(...everyY)].map(y.at);
      return { traces: [trace], x: x.layout, y: { ...y.layout, autorangeoptions: { include } } };
    });
  return h(
    "div.part.stack",
    h("p.note", "The prediction as one input varies, with the others at their usual values."),
    h("div.pair", model.curves.map(curveFigure), model.surface && surfaceFigure(output, model.surface)),
  );
}

function surfaceFigure(output, { inputs, x: xs, y: ys, z }) {
  return figure(`${output.name} by ${inputs.join(" and ")}`, null, () => {
    const [x, y] = [axisOf(columns.get(inputs[0]), xs), axisOf(columns.get(inputs[1]), ys)];
    const trace = {
      type: "contour",
      x: xs.map(x.at),
      y: ys.map(y.at),
      z,
      text: z.map((row) => row.map((cell) => plain(`${output.name}: ${cellText(output, cell)}`))),
      hoverinfo: "text",
      colorscale: [
        [0, theme("blue-wash")],
        [1, theme("dot")],
      ],
      line: { color: theme("card"), width: 0.5 },
      showscale: false,
      ncontours: 9,
      contours: { showlabels: !isDate(output), labelfont: { color: theme("ink"), size: 11 } },
    };
    return { traces: [trace], x: x.layout, y: y.layout };
  });
}

function predictedFigure(model) {
  const [column, { worst }] = [columns.get(model.column), model];
  return figure("Actual against predicted", `The worst rows are named. ${sampleNote()}`, (size) => {
    const predicted = { column, title: `predicted ${titleOf(column)}`, cells: model.predicted, named: worst.predicted };
    const actual = { column, cells: column.cells, named: worst.cells[0] };
    const both = [predicted, actual].flatMap((side) => [...side.cells, ...side.named]);
    const plan = scatter(predicted, actual, worst.labels, size, (_, __, title) => roomyAxisOf(column, both, title));
    plan.traces.unshift(diagonal(axisOf(column, []), model.predicted));
    return plan;
  });
}

function percentileFigure({ percentiles }) {
  const note = `Nine rows in ten ${percentiles[90] ? `are within ${percent(percentiles[90])}` : "have none"}.`;
  return figure("Errors, from least to worst", note, () => ({
    traces: [
      line(
        percentiles.map((_, i) => i / 100),
        percentiles,
      ),
    ],
    x: { title: "share of rows", ...SHARE_AXIS, range: [0, 1.01], dtick: 0.25 },
    y: { title: "error", ...SHARE_AXIS },
  }));
}

function orderFigure({ order, worst, classification }) {
  const firsts = order.mean.map((_, i) => i * order.rows + 1);
  const stretches = order.rows > 1 ? `Each step is ${count(order.rows, "row")}. ` : "";
  return figure(
    "Errors in the order of the rows",
    `${stretches}A raised run points to one batch or period.`,
    (size) => {
      const steps = (ys, color, name, more) => line(firsts, ys, color, { width: 1.3, shape: "hvh" }, { name, ...more });
      const [x, y] = [numberAxis("row number"), numberAxis(classification ? "wrong" : "error")];
      const plan = {
        traces: [steps(order.mean, "blue", "mean")],
        x: { ...x.layout, showgrid: false },
        y: { ...y.layout, ...SHARE_AXIS },
      };
      if (classification) return plan;
      if (order.rows > 1)
        plan.traces.unshift(steps(order.largest, "rule", "largest", { fill: "tozeroy", fillcolor: theme("rule") }));
      plan.traces.push({ ...marked(worst.rows, worst.errors, worst.labels), showlegend: false });
      const points = worst.labels.map((label, i) => ({ label, x: worst.rows[i], y: worst.errors[i] }));
      return {
        ...plan,
        showlegend: order.rows > 1,
        annotations: callouts(points, [x, [1, data.rows, ...worst.rows]], [y, [0, 0, ...worst.errors]], size),
      };
    },
  );
}

function confusion({ classes, confusion: counts }) {
  const total = (i) => counts[i].reduce((sum, n) => sum + n);
  const shown = classes
    .map((_, i) => i)
    .sort((a, b) => total(b) - total(a))
    .slice(0, MOST_CLASSES);
  const actual = total(classes.length) ? [...shown, classes.length] : shown;
  const cell = (i, j) => h(i === j ? "td.right" : counts[i][j] ? "td" : "td.soft", whole(counts[i][j]));
  const rows = actual.map((i) =>
    h(
      "tr",
      h("th", classes[i] ?? "any other"),
      shown.map((j) => cell(i, j)),
    ),
  );
  const cut = classes.length > shown.length ? ` These are the ${shown.length} commonest labels.` : "";
  return [
    h("h4", "Actual against predicted"),
    h("p.note", `A row for each actual label, and a column for each predicted one.${cut}`),
    h(
      "div.scroll.confusion",
      { tabindex: 0 },
      table(["Actual", ...shown.map((i) => `#${shorten(classes[i], 20)}`)], rows),
    ),
  ];
}
