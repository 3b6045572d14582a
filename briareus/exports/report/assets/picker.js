// Lists in which one item is chosen at a time.

/** The list is one stop for Tab; the arrow keys, Home and End move within it. */
function moveByKeys(event) {
  const [item, list] = [event.target, event.currentTarget];
  const next = {
    ArrowDown: item.nextElementSibling,
    ArrowUp: item.previousElementSibling,
    Home: list.firstElementChild,
    End: list.lastElementChild,
  }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  next?.focus();
  next?.click();
}

/** `items` are the things that the list's children stand for, in order. */
function markChosen(list, items, chosen) {
  const place = items.indexOf(chosen);
  [...list.children].forEach((child, i) => {
    child.setAttribute("aria-current", i === place);
    child.tabIndex = i === Math.max(place, 0) ? 0 : -1;
  });
}

const matches = (text, query) => text.toLowerCase().includes(query.trim().toLowerCase());

/** A list of names beside the chosen item's details, which are all that is built. Returns a way to choose. */
function picker(section, noun, items, { name, badge, details, first = items[0] }) {
  const list = h("div.choices.scroll", { role: "group", "aria-label": `Choose a ${noun}`, onkeydown: moveByKeys });
  const panel = h("div.card.padded.stack");
  let [shown, chosen] = [items, first];

  function choose(item) {
    chosen = item;
    markChosen(list, shown, chosen);
    refill(panel, details(item));
  }

  function filter(query) {
    shown = items.filter((item) => matches(name(item), query));
    const button = (item) =>
      h("button", { onclick: () => choose(item), title: name(item) }, h("span", name(item)), badge(item));
    fill(list, shown.map(button));
    markChosen(list, shown, chosen);
    none.hidden = shown.length > 0;
  }

  const label = `Find a ${noun}`;
  const search = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    oninput: () => filter(search.value),
  });
  const none = h("p.empty", `No ${noun} matches.`);
  section.append(h("div.picker", h("div.card", items.length > 12 && h("div.tools.row", search), list, none), panel));
  filter("");
  choose(first);
  list.scrollTop = list.children[items.indexOf(first)].offsetTop - 100;
  return choose;
}
