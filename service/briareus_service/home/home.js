// The first view, the key, and moving between views. The address names the open job, after "#".

const JOBS_AT_ONCE = 15;
let leaving = new AbortController();

/** Ends whatever the last view was still waiting for. */
function newView() {
  leaving.abort();
  byId("problem").hidden = true;
  byId("forget").hidden = !sessionStorage.getItem(KEY);
  return (leaving = new AbortController()).signal;
}

function show(title, lead, ...parts) {
  const heading = h("h1", { tabindex: -1 }, title || "A table");
  fill(byId("view"), h("div", heading, lead && h("p.lead", lead)), parts.filter(Boolean));
  document.title = `${heading.textContent} · Briareus`;
  heading.focus();
}

function complain(problem) {
  if (problem.status === 401) return askForKey();
  fill(byId("problem"), problem.message).hidden = false;
  if (!(problem instanceof Problem)) throw problem;
}

/** A button's listener. The button is off until the work is done, and a problem is shown. */
function action(work) {
  return async ({ currentTarget: button }) => {
    const { signal } = leaving;
    [button.disabled, byId("problem").hidden] = [true, true];
    await work().catch((problem) => signal.aborted || complain(problem));
    button.disabled = false;
    if (document.activeElement === document.body) button.focus();
  };
}

function askForKey() {
  const refused = sessionStorage.getItem(KEY) != null;
  sessionStorage.removeItem(KEY);
  newView();
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    autocomplete: "off",
    "aria-label": "API key",
    placeholder: "briareus_…",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem(KEY, input.value.trim());
    route();
  };
  show(
    "This service needs a key",
    "Whoever runs it can make one for you. It is kept in this tab only, until you close it.",
    refused && h("p.problem", { role: "alert" }, "The service did not accept that key."),
    h("form.row.key", { onsubmit }, input, h("button.button.main", "Continue")),
  );
  input.focus();
}

async function send(file) {
  const signal = newView();
  const [card, move] = progressCard(route);
  show(file.name, null, card);
  move("Uploading", 0);
  try {
    await start((await upload(file, signal, (share) => move("Uploading", share))).id, {});
  } catch (problem) {
    if (signal.aborted) return;
    await route();
    complain(problem);
  }
}

async function showHome(signal) {
  const [rows, more] = [h("tbody"), h("button.button", { onclick: action(addJobs) }, "Show older ones")];
  let cursor;

  async function addJobs() {
    const page = await get(`jobs?${new URLSearchParams({ limit: JOBS_AT_ONCE, ...(cursor && { cursor }) })}`, {
      signal,
    });
    for (const job of page.items) {
      const when = new Date(job.created_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
      const link = h("a", { href: `#${job.id}` }, job.filename || "A table");
      rows.append(h("tr", h("td", link), h("td", outcome(job)), h("td.number.soft", when)));
    }
    more.hidden = !(cursor = page.next_cursor);
  }

  await addJobs();
  const list = table(["Table", "Result", "#Started"], []);
  list.tBodies[0].replaceWith(rows);
  const input = h("input.unseen", { type: "file", onchange: () => input.files[0] && send(input.files[0]) });
  show(
    "Find the cells that look wrong",
    "Briareus learns the rules that your table follows, and names the cells that break them.",
    h(
      "label.card.drop",
      input,
      h("b", "Drop a table here, or ", h("span.link", "choose a file")),
      h("span.soft", "CSV, Excel, Parquet or JSON"),
    ),
    h("h2", "Earlier jobs"),
    rows.children.length
      ? [h("div.card.scroll.jobs", list), h("div", more)]
      : h("p.card.empty", "None yet. Each table that you send will be listed here."),
  );
}

async function route() {
  const [signal, id] = [newView(), location.hash.slice(1)];
  try {
    await (id ? showJob(id, signal) : showHome(signal));
  } catch (problem) {
    if (signal.aborted) return;
    show("That did not work", null, h("div", h("button.button", { onclick: route }, "Try again")));
    complain(problem);
  }
}

addEventListener("hashchange", route);
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  send(event.dataTransfer.files[0]);
});
byId("forget").addEventListener("click", () => {
  sessionStorage.removeItem(KEY);
  route();
});
route();
