// Building elements. Text is only ever added as text, so nothing from a table can become markup.

/** `tag` may carry classes, as in "p.note". `on…` attributes are listeners; false and null leave a thing out. */
function h(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(key, value);
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

/** A heading that starts with "#" is of a column of numbers. */
function table(headings, rows) {
  const cells = headings.map((text) => (text[0] === "#" ? h("th.number", text.slice(1)) : h("th", text)));
  return h("table", h("thead", h("tr", cells)), h("tbody", rows));
}

function select(label, choices, chosen, onchange) {
  const options = choices.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { "aria-label": label, onchange: (event) => onchange(event.target.value) }, options);
}

const byId = (id) => document.getElementById(id);
const whole = (n) => n.toLocaleString("en");
const count = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
