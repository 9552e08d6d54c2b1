// Lets the reader choose what charts show, and save them. The page reads the same without it.
// Text from the report is only ever handled as text.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// A plan has the same name in every chart, so choosing it once chooses it everywhere.
function show(name, isShown) {
  for (const element of all("[data-series]")) {
    if (element.dataset.series !== name) continue;
    element.classList.toggle("off", !isShown);
    for (const box of all("input", element)) box.checked = isShown;
  }
}

function add(parent, tag, attributes, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// The chart as it is shown, with the title and the legend that the page has beside it.
function standalone(figure) {
  const [MARGIN, LINE, FONT] = [10, 20, 13];
  const chart = figure.querySelector("svg");
  const { width, height } = chart.viewBox.baseVal;
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = `bold ${FONT}px sans-serif`;

  const svg = chart.cloneNode(false);
  svg.setAttribute("font-family", "sans-serif");
  svg.setAttribute("font-size", FONT);
  add(svg, "rect", { width: "100%", height: "100%", fill: "#fff" });
  const title = figure.querySelector("figcaption").textContent;
  add(svg, "text", { x: MARGIN, y: LINE, "font-weight": "bold" }, title);
  const plot = add(svg, "g", { transform: `translate(0 ${LINE + MARGIN})` });
  plot.append(...all(":scope > :not(.off)", chart).map((part) => part.cloneNode(true)));

  let [x, y, right] = [MARGIN, height + 2 * LINE + MARGIN, width];
  for (const entry of all(".legend li:not(.off)", figure)) {
    const length = LINE + ruler.measureText(entry.dataset.series).width + MARGIN;
    if (x > MARGIN && x + length > width) [x, y] = [MARGIN, y + LINE];
    const fill = entry.querySelector("i").style.backgroundColor;
    add(svg, "rect", { x, y: y - 7, width: LINE - 5, height: 5, fill });
    add(svg, "text", { x: x + LINE, y }, entry.dataset.series);
    x += length;
    right = Math.max(right, x);
  }
  right = Math.ceil(Math.max(right, ruler.measureText(title).width + 2 * MARGIN));
  svg.setAttribute("width", right);
  svg.setAttribute("height", y + MARGIN);
  svg.setAttribute("viewBox", `0 0 ${right} ${y + MARGIN}`);
  return [title, new XMLSerializer().serializeToString(svg)];
}

function save(figure) {
  const [title, svg] = standalone(figure);
  const link = document.createElement("a");
  link.download = `${(title.toLowerCase().match(/[a-z0-9]+/g) ?? ["chart"]).join("-")}.svg`;
  link.href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
  link.click();
}

for (const figure of all("figure")) {
  const entries = all(".legend li", figure);
  const showAll = (isShown) => entries.forEach((entry) => show(entry.dataset.series, isShown));
  const actions = { all: () => showAll(true), none: () => showAll(false), save: () => save(figure) };
  for (const button of all("button", figure)) button.addEventListener("click", actions[button.value]);
  figure.addEventListener("change", ({ target }) => {
    show(target.closest("li").dataset.series, target.checked);
  });
  for (const control of all("[hidden]", figure)) control.hidden = false;
}
