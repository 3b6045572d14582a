// The map of which columns predict which, the choice of inputs, and the start of it all.

const MAP_ROWS = 30;

function showMap(chooseModel) {
  const card = h("div.card");

  function show(shown) {
    const pulled = shown.flatMap((model) => model.pulls.filter(([, pull]) => pull >= 0.01));
    const inputs = [...new Set(pulled.map(([name]) => name))];
    const dot = (model, name, pull) => {
      const [size, label] = [
        `${4 + 18 * Math.sqrt(pull)}px`,
        `${name}: ${percent(pull)} of the pull on ${model.column}`,
      ];
      return h("i", {
        role: "img",
        title: label,
        style: { width: size, height: size, opacity: 0.3 + 0.7 * (model.skill ?? 0.5) },
      });
    };
    const rows = shown.map((model) => {
      const pulls = new Map(model.pulls);
      const cells = inputs.map((name) => h("td.pull", pulls.get(name) >= 0.01 && dot(model, name, pulls.get(name))));
      const link = h(
        "button.link",
        { onclick: () => (chooseModel(model), byId("models").scrollIntoView()) },
        model.column,
      );
      return h("tr", h("th", { scope: "row" }, link), h("td.skill", meter(model.skill), percent(model.skill)), cells);
    });
    const headings = [
      h("th", "Output"),
      h("th.skill", "Error removed"),
      inputs.map((name) => h("th.input", { title: name }, h("span", name))),
    ];
    const crowded = inputs.reduce((sum, name) => sum + Math.min(name.length, 18) + 2, 0) > 110 ? ".crowded" : "";
    const more = h("button.link", { onclick: () => show(bySkill.slice(0, 2 * shown.length)) }, "Show more");
    fill(
      card,
      h(`div.map.scroll${crowded}`, { tabindex: 0 }, h("table", h("thead", h("tr", headings)), h("tbody", rows))),
      h(
        "p.tally.note",
        "The larger a dot, the more that input moves the output’s prediction. Error removed is a share of the error of always guessing the usual value. ",
        shown.length < bySkill.length && [
          `These are the best ${shown.length} of ${count(bySkill.length, "model")}. `,
          more,
        ],
      ),
    );
  }

  show(bySkill.slice(0, MAP_ROWS));
  byId("relations").querySelector(".stack").append(card);
}

function dimensionFigure({ points, fractal_dimension: dimension }) {
  const title =
    dimension == null ? "The inputs have no one fractal dimension" : `Fractal dimension ${dimension.toFixed(2)}`;
  const note = "The slope of this line: roughly how many independent quantities the numeric inputs hold.";
  return figure(title, dimension == null ? "These points are not near enough to a straight line." : note, () => {
    const [xs, ys] = [points.map((point) => 2 ** point.log2_radius), points.map((point) => 2 ** point.log2_pairs)];
    const color = points.map((point) => theme(point.fitted ? "blue" : "card"));
    const traces = [
      {
        mode: "markers",
        x: xs,
        y: ys,
        marker: { size: 8, color, line: { color: theme("blue"), width: 1.5 } },
        hoverinfo: "y",
      },
    ];
    const fitted = points.filter((point) => point.fitted);
    if (dimension != null && fitted.length) {
      const offset =
        fitted.reduce((sum, point) => sum + point.log2_pairs - dimension * point.log2_radius, 0) / fitted.length;
      const ends = [fitted[0], fitted.at(-1)].map((point) => point.log2_radius);
      traces.unshift(
        line(
          ends.map((x) => 2 ** x),
          ends.map((x) => 2 ** (offset + dimension * x)),
          "dot",
          { width: 1.5 },
          { hoverinfo: "skip" },
        ),
      );
    }
    const ticks = xs.filter((x) => xs.length < 8 || Math.log2(x) % 2 === 0);
    return {
      traces,
      x: {
        title: "box size, as a share of the range",
        type: "log",
        tickvals: ticks,
        ticktext: ticks.map((x) => (x < 1 ? `1/${1 / x}` : "1")),
      },
      y: { title: "pairs of rows in one box", type: "log", dtick: 1 },
    };
  });
}

function stepsTable(steps) {
  const said = (step) =>
    ({ add: `Add ${step.column}`, drop: `Drop ${step.column}`, swap: `Swap ${step.replaced} for ${step.column}` })[
      step.action
    ];
  const measures = [
    ["#Dimension", (step) => step.fractal_dimension?.toFixed(2)],
    ["#Unexplained", (step) => (step.error == null ? null : percent(step.error))],
  ].filter(([, of]) => steps.some(of));
  const rows = steps.map((step, i) =>
    h(
      "tr",
      h("td.soft", i + 1),
      h("td", said(step)),
      measures.map(([, of]) => h("td.number", of(step))),
    ),
  );
  return h(
    "div.card.scroll.steps",
    { tabindex: 0 },
    table(["Step", "Change", ...measures.map(([title]) => title)], rows),
  );
}

function showSelection({ inputs, points, steps }) {
  const chosen = inputs.length ? `${count(inputs.length, "input")}: ${inputs.join(", ")}.` : "There are no inputs.";
  const parts = [
    points.length > 0 && h("div.card.padded", dimensionFigure(data.selection)),
    steps.length > 0 && stepsTable(steps),
  ];
  byId("inputs").append(
    h("div.stack", h("p", { title: chosen }, shorten(chosen, 600)), parts.some(Boolean) && h("div.split", parts)),
  );
}

try {
  if (data.findings.length) showFindings();
  showColumns();
  const chooseModel = showModels();
  if (chooseModel) showMap(chooseModel);
  showSelection(data.selection);
} catch (error) {
  trouble(error);
}
