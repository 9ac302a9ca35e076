// Elements are only ever built here, from text nodes, so that no name or comment becomes markup.

export const RIGHT_BUTTON = 2;

export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElement(tag || "div"), classes, attributes, children);
}

export function svgElement(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return filled(node, classes, attributes, children);
}

function filled(node, classes, attributes, children) {
  if (classes.length) node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  fill(node, children);
  return node;
}

/** Replace a node's children. Lists are flattened, and false, null and "" are left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
}

export const chip = (colour) => element("span.chip", { style: { background: colour } });

export const button = (text, onclick, attributes = {}) =>
  element("button", { type: "button", onclick, ...attributes }, text);

/** Buttons of which one is pressed. `choose(index)` presses one from outside. */
export function switcher(names, onChoice) {
  const buttons = names.map((name, index) => button(name, () => node.choose(index)));
  const node = element(".switcher", { role: "group" }, buttons);
  const press = (index) =>
    buttons.forEach((one, at) => one.setAttribute("aria-pressed", at === index));
  node.choose = (index) => {
    press(index);
    onChoice(index);
  };
  press(0);
  return node;
}

export function menu(label, names, chosen, onChoice) {
  const options = names.map((name, value) => element("option", { value }, name));
  const onchange = () => onChoice(Number(node.value));
  const node = element("select", { "aria-label": label, onchange }, options);
  node.value = chosen;
  return node;
}

export const heading = (title, subtitle, ...extras) =>
  element(
    "header",
    {},
    element("span.brand", {}, "Playout"),
    element("h1", {}, title),
    element("span.subtitle", {}, subtitle),
    element(".spacer"),
    extras,
  );

export const errorBox = (text) => element(".error", { role: "alert" }, text);

/** Keep a shortcut from the browser, and from a focused button, which Space would press too. */
export function claimKey(event) {
  event.preventDefault();
  if (event.target.tagName === "BUTTON") event.target.blur();
}

/** Whether a key press is the page's to handle, and not that of the browser or of a menu. */
export function isShortcut({ ctrlKey, metaKey, altKey, key, target }) {
  const isInMenu = target.tagName === "SELECT" && ["ArrowUp", "ArrowDown"].includes(key);
  return !(ctrlKey || metaKey || altKey || isInMenu);
}
