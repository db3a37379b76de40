// Names from the data enter the page as text nodes only, never as markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { classes, images } = data;
const TILE = 56;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function tile(className, number) {
  const rows = Math.ceil(Object.keys(images).length / data.columns);
  const [x, y] = [number % data.columns, Math.floor(number / data.columns)];
  const node = element("div", { className });
  node.style.backgroundSize = `${data.columns * TILE}px ${rows * TILE}px`;
  node.style.backgroundPosition = `${-x * TILE}px ${-y * TILE}px`;
  return node;
}

function card(number, suspected) {
  const image = images[number];
  const line = (text, className = "") => element("span", { className }, text);
  const lines = [
    line(`${image.split} ${image.index}`, "place"),
    line(`label ${classes[image.label]}: ${image.labelScore.toFixed(3)}`),
    line(
      `answer ${classes[image.predicted]}: ${image.score.toFixed(3)}`,
      image.predicted === image.label ? "" : "wrong",
    ),
    line(`error ${image.error.toFixed(4)}`),
  ];
  if (image.file) lines.push(line(image.file));
  if (image.twin) lines.push(line("has a twin", "alert"));
  if (image.flagged) lines.push(line(`flagged: ${classes[image.suggested]}?`, "alert"));
  else if (suspected) lines.push(line("not flagged"));
  const pictures = [tile("original", image.tile), tile("input", image.tile)];
  return element("figure", { className: "card" }, ...pictures, element("figcaption", {}, ...lines));
}

const cards = (numbers) => element("div", { className: "cards" }, ...numbers.map((n) => card(n)));
const pair = (label, predicted) => `${classes[label]} read as ${classes[predicted]}`;

function showCell(label, predicted) {
  const split = byId("confusion-split").value;
  const count = data.confusion[split][label][predicted];
  const shown = data.cells.filter((number) => {
    const image = images[number];
    return image.split === split && image.label === label && image.predicted === predicted;
  });
  const part = shown.length < count ? `, of which the worst ${shown.length} are shown` : "";
  const noun = count === 1 ? "image" : "images";
  byId("cell-title").textContent = `${pair(label, predicted)}: ${count} ${split} ${noun}${part}`;
  byId("cell-images").replaceChildren(...shown.map((number) => card(number)));
  for (const button of byId("matrix").querySelectorAll("button")) {
    button.ariaPressed = button.id === `cell-${label}-${predicted}`;
  }
}

function showConfusion() {
  const counts = data.confusion[byId("confusion-split").value];
  const mistakes = counts
    .flatMap((row, label) => row.map((count, predicted) => ({ label, predicted, count })))
    .filter(({ label, predicted, count }) => count && label !== predicted)
    .sort((a, b) => b.count - a.count);
  const opener = (label, predicted, text, properties) =>
    element("button", { onclick: () => showCell(label, predicted), ...properties }, text);

  const cell = (count, label, predicted) => {
    const id = `cell-${label}-${predicted}`;
    const button = opener(label, predicted, count, { id, disabled: !count, title: pair(label, predicted) });
    const node = element("td", {}, button);
    if (label === predicted) node.style.background = "#cfe0f3";
    else if (count) node.style.background = `rgb(240 130 30 / ${0.1 + (0.7 * count) / mistakes[0].count})`;
    return node;
  };
  byId("matrix").replaceChildren(
    element("tr", {}, element("td", {}), ...classes.map((name) => element("th", { scope: "col" }, name))),
    ...counts.map((row, label) =>
      element("tr", {}, element("th", { scope: "row" }, classes[label]),
        ...row.map((count, predicted) => cell(count, label, predicted)))),
  );
  byId("pairs").replaceChildren(
    ...mistakes.slice(0, data.pairs).map(({ label, predicted, count }) =>
      element("li", {}, opener(label, predicted, `${pair(label, predicted)} (×${count})`))),
  );
  showCell(mistakes[0]?.label ?? 0, mistakes[0]?.predicted ?? 0);
}

function showGallery() {
  const [split, chosen] = [byId("gallery-split").value, byId("gallery-class").value];
  const labels = chosen === "all" ? [...classes.keys()] : [Number(chosen)];
  const most = chosen === "all" ? 4 : Infinity;
  const group = (title, numbers) =>
    element("div", {}, element("h4", {}, title), cards(numbers.slice(0, most)));
  byId("gallery-images").replaceChildren(
    ...labels.flatMap((label) => [
      element("h3", {}, `Class ${classes[label]}`),
      element("div", { className: "beside" },
        group("Hardest", data.hardest[split][label]), group("Most ideal", data.ideal[split][label])),
    ]),
  );
}

byId("confusion-split").onchange = showConfusion;
byId("gallery-split").onchange = byId("gallery-class").onchange = showGallery;
showConfusion();
showGallery();
byId("twin-images").append(...data.twins.map(cards));
byId("suspect-images").append(...data.suspects.map((number) => card(number, true)));
