// One job: its progress, what it found, and its columns to correct.

const POLL_SECONDS = 0.5;
const FINDINGS_SHOWN = 20;
const STAGES = {
  read: "Reading the table",
  scale: "Scaling the columns",
  select: "Choosing the inputs",
  check: "Learning the checks",
  calibrate: "Learning the checks",
  apply: "Checking every row",
  summarise: "Summing up",
  "compiling kernels": "Compiling, which happens once after an install",
};
const TYPES = { continuous: "number", integer: "whole number", nominal: "label", datetime: "date", text: "text" };
const ROLES = { input: "input", output: "output", key: "key", ignore: "set aside" };

function outcome({ status, summary }) {
  if (status !== "succeeded") return h(status === "failed" ? "span.fail" : "span.soft", status);
  if (summary.verdict)
    return h(
      `span.${summary.verdict}`,
      { pass: "passes", warn: "passes, with a warning", fail: "fails" }[summary.verdict],
    );
  if (summary.flagged_rows == null) return h("span.soft", "not checked");
  const cells = Object.values(summary.flagged_cells).reduce((sum, n) => sum + n, 0);
  return cells ? h("span.alert", count(cells, "suspect cell")) : h("span", "no suspect cells");
}

/** A card with a bar, and the way to move it. */
function progressCard(oncancel) {
  const [bar, stage] = [h("progress", { max: 1, value: 0, "aria-label": "Progress" }), h("p", { role: "status" })];
  const card = h("div.card.padded.stack", stage, bar, h("div", h("button.button", { onclick: oncancel }, "Cancel")));
  const move = (text, share) => {
    if (stage.textContent !== text) stage.textContent = text;
    bar.value = share;
  };
  return [card, move];
}

async function showJob(id, signal) {
  const path = `jobs/${encodeURIComponent(id)}`;
  let job = await get(path, { signal });
  if (!job.finished_at) {
    const [card, move] = progressCard(action(() => call(`${path}/cancel`, { method: "POST" })));
    show(job.filename, null, card);
    while (!job.finished_at) {
      move(job.stage ? (STAGES[job.stage] ?? "Fitting the models") : "Waiting for a worker", job.progress);
      job = await get(`${path}?wait=${POLL_SECONDS}`, { signal }).catch(async (problem) => {
        // The job outlives a restart of the service.
        if (signal.aborted || ![0, 502, 503].includes(problem.status)) throw problem;
        move("The service is not answering. Trying again", job.progress);
        return pause(2000).then(() => job);
      });
    }
  }
  if (job.status !== "succeeded") {
    const why = h("p.problem", { role: "alert" }, job.error?.detail ?? "The job was cancelled.");
    return show(job.filename, outcome(job), why, job.dataset_id && rerunForm(job, []));
  }

  const checked = job.dataset_id != null && job.summary.flagged_rows != null;
  const [columns, findings] = await Promise.all([
    get(`${path}/columns?limit=10000`, { signal }),
    checked ? get(`${path}/findings?limit=${FINDINGS_SHOWN}`, { signal }) : null,
  ]);
  show(
    job.filename,
    [
      job.summary.dialect.sheet != null && `Sheet “${job.summary.dialect.sheet}” · `,
      `${count(job.summary.rows, "row")} · ${count(columns.total, "column")} · `,
      outcome(job),
    ],
    job.summary.verdict_reason && h("p", job.summary.verdict_reason),
    downloads(job, path, checked, signal),
    !job.dataset_id && h("p.note", "This job has no table, so only its models can be shown."),
    findings?.total > 0 && findingsPart(findings),
    job.notices.length > 0 &&
      h(
        "details.note",
        h("summary", `${count(job.notices.length, "note")} on how the table was read and analysed`),
        h(
          "ul",
          job.notices.map((notice) => h("li", notice.message)),
        ),
      ),
    // A job that checks against an earlier one takes its columns from that one.
    job.dataset_id && !job.options.reference && rerunForm(job, columns.items),
  );
}

function downloads(job, path, checked, signal) {
  const stem = job.filename.replace(/\.[^.]*$/, "") || "table";
  const save = (file, name) => async () =>
    h("a", { href: await builtFile(`${path}/${file}`, signal), download: `${stem}-${name}` }).click();

  async function openReport() {
    // A tab may only be opened during the click, and a plain link could not carry the key.
    const tab = open();
    if (!tab) throw new Problem(0, "The browser would not open a tab. Allow this page to, or save the report instead.");
    tab.document.title = tab.document.body.textContent = "Building the report…";
    try {
      tab.location = await builtFile(`${path}/report`);
    } catch (problem) {
      tab.close();
      throw problem;
    }
  }

  return h(
    "div.row",
    h("button.button.main", { onclick: action(openReport) }, "Open the report"),
    h("button.button", { onclick: action(save("report", "report.html")) }, "Save the report"),
    checked &&
      h("button.button", { onclick: action(save("findings.xlsx", "findings.xlsx")) }, "Save the highlighted workbook"),
  );
}

function findingsPart({ items, total }) {
  const keyed = items.some((finding) => finding.key != null);
  const rows = items.map(({ line, key, reason }) =>
    h("tr", h("th", { scope: "row" }, whole(line)), keyed && h("th", key ?? ""), h("td", reason)),
  );
  return [
    h("h2", total > items.length ? `The first ${items.length} of ${count(total, "finding")}` : "Findings"),
    h("div.card.scroll.found", table(["Line", ...(keyed ? ["Key"] : []), "What looks wrong"], rows)),
  ];
}

function rerunForm(job, columns) {
  const given = new Map(Object.entries(job.options.columns));
  const { columns: _, ...others } = job.options;
  const text = h(
    "textarea",
    { rows: 12, spellcheck: "false", "aria-label": "Other options, as JSON" },
    JSON.stringify(others, null, 2),
  );

  function choice(column, field, names, automatic) {
    const pinned = given.get(column.name)?.[field] ?? automatic;
    const found = pinned === automatic ? `${names[column[field]] ?? "checked"} (auto)` : "automatic";
    const change = (value) => given.set(column.name, { ...given.get(column.name), [field]: value || null });
    return h(
      "td",
      select(`The ${field} of ${column.name}`, [[automatic, found], ...Object.entries(names)], pinned, change),
    );
  }

  async function rerun() {
    let options;
    try {
      options = JSON.parse(text.value);
    } catch (error) {
      throw new Problem(0, `The other options are not valid JSON. ${error.message}`);
    }
    await start(job.dataset_id, { columns: Object.fromEntries(given), ...options });
  }

  const rows = columns.map((column) =>
    h(
      "tr",
      h("th", { scope: "row" }, column.name),
      choice(column, "type", TYPES, ""),
      choice(column, "role", ROLES, "auto"),
      h("td.note.roomy", column.reason),
    ),
  );
  const grid = table(["Column", "Type", "Role", "Why"], rows);
  grid.querySelector("thead th:last-child").className = "roomy";
  return [
    rows.length > 0 && [
      h("div", h("h2", "Columns"), h("p.soft", "If one was misread, correct its type or its role, and run again.")),
      h("div.card.scroll.columns", grid),
    ],
    h("details", h("summary.note", "Other options"), text),
    h(
      "div.row",
      h("button.button", { onclick: action(rerun) }, "Run again"),
      // A failed job lists no columns, and it may be a correction that made it fail.
      !rows.length &&
        given.size > 0 &&
        h("button.button", { onclick: action(() => (given.clear(), rerun())) }, "Run again without the corrections"),
    ),
  ];
}

async function start(dataset, options) {
  location.hash = (await get(`datasets/${dataset}/jobs`, { method: "POST", json: options })).id;
}
