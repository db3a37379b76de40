// The confusion matrix, the gallery, the list of mistakes, and one image in detail.
const PAIRS = 6;
const MOST_FOUND = 24;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

function chooseCell(label, predicted) {
  go({ cell: `${label}-${predicted}` });
  byId("cell-images").firstElementChild?.scrollIntoView({ block: "nearest" });
}

function showConfusion({ split, cell }) {
  const counts = data.confusion[split];
  const mistakes = counts
    .flatMap((row, label) => row.map((size, predicted) => ({ label, predicted, size })))
    .filter(({ label, predicted, size }) => size && label !== predicted)
    .sort((a, b) => b.size - a.size);
  let [label, predicted] = cell.split("-").map(Number);
  if (counts[label]?.[predicted] === undefined) {
    // No cell is chosen, so the commonest mistake is shown.
    label = mistakes[0]?.label ?? 0;
    predicted = mistakes[0]?.predicted ?? 0;
  }

  const hadFocus = byId("matrix").contains(document.activeElement);
  const entry = (size, row, column) => {
    const chosen = row === label && column === predicted;
    const properties = { id: `cell-${row}-${column}`, title: pair(row, column), tabIndex: chosen ? 0 : -1 };
    const node = element("td", {}, button(size, () => chooseCell(row, column), { ...properties, ariaPressed: chosen }));
    if (row === column) node.className = "right";
    else if (size === 0) node.className = "none";
    else node.style.background = `rgb(240 130 30 / ${0.1 + (0.6 * size) / mistakes[0].size})`;
    return node;
  };
  byId("matrix").replaceChildren(
    element("tr", {}, element("td", {}), ...classes.map((name) => element("th", { scope: "col" }, name))),
    ...counts.map((sizes, row) => element("tr", {}, element("th", { scope: "row" }, classes[row]),
      ...sizes.map((size, column) => entry(size, row, column)))),
  );
  if (hadFocus) byId(`cell-${label}-${predicted}`).focus({ preventScroll: true });
  byId("most-confused").hidden = !mistakes.length;
  byId("pairs").replaceChildren(...mistakes.slice(0, PAIRS).map((each) => element("li", {},
    button(`${pair(each.label, each.predicted)} (×${each.size})`, () => chooseCell(each.label, each.predicted), { className: "link" }))));

  const size = counts[label][predicted];
  const shown = data.cells.filter((n) =>
    data.splits[images.split[n]] === split && images.label[n] === label && images.predicted[n] === predicted);
  const part = shown.length < size ? `, of which the worst ${shown.length} are shown` : "";
  byId("cell-title").textContent = `${pair(label, predicted)}: ${plural(size, `${split} image`)}${part}`;
  byId("cell-images").replaceChildren(...cardList(shown));
}

function moveInMatrix(event) {
  if (!ARROWS[event.key] || !event.target.id) return;
  const [, row, column] = event.target.id.split("-").map(Number);
  const [down, across] = ARROWS[event.key];
  byId(`cell-${row + down}-${column + across}`)?.focus();
  event.preventDefault();
}

function showGallery({ split, class: chosen }) {
  const labels = classes[chosen] === undefined ? [...classes.keys()] : [Number(chosen)];
  const group = (title, numbers) =>
    element("div", {}, element("h4", {}, title), cards(labels.length > 1 ? numbers.slice(0, 4) : numbers));
  byId("gallery-images").replaceChildren(...labels.flatMap((label) => [
    element("h3", {}, `Class ${classes[label]}`),
    element("div", { className: "beside" },
      group("Hardest", data.hardest[split][label]), group("Most ideal", data.ideal[split][label])),
  ]));
}

const MISTAKE_COLUMNS = ["split", "index", "id", "label", "answer", "error", ...(images.file ? ["file"] : [])];
const mistakeCells = (n) => [
  data.splits[images.split[n]], images.index[n], images.id[n], classes[images.label[n]],
  classes[images.predicted[n]], images.error[n].toFixed(4), ...(images.file ? [images.file[n]] : []),
];

// A filter may start with a split, and go on with "4 read as 9" or with a part of an id or a name.
function filteredMistakes(filter) {
  const pattern = new RegExp(`^(?:(${data.splits.join("|")})(?:[\\s,]+|$))?(.*)$`, "s");
  const [, split, rest] = filter.trim().toLowerCase().match(pattern);
  const [label, answer] = rest.split(/\s*\bread as\b\s*/);
  const isNamed = (name, number) => name === "" || classes[number].toLowerCase() === name;
  return data.mistakes.filter((n) => {
    if (split && data.splits[images.split[n]] !== split) return false;
    if (answer !== undefined) return isNamed(label, images.label[n]) && isNamed(answer, images.predicted[n]);
    return String(images.index[n]) === rest || isNamed(rest, images.label[n]) || hasInName(n, rest);
  });
}

const hasInName = (n, text) => images.id[n].startsWith(text) || Boolean(images.file?.[n].toLowerCase().includes(text));
const rowsOf = ({ rows }) => Math.max(Number(rows) || 0, DEFAULTS.rows);

function showMistakes(shown) {
  const found = filteredMistakes(shown.filter);
  const row = (tag, first, cells) => element("tr", {}, element(tag, {}, first),
    ...cells.map((cell, column) => element(tag, { className: MISTAKE_COLUMNS[column] }, cell)));
  const opener = (n) => imageButton(n, n < sprites.original.count ? tile("original", n) : "open");
  byId("mistake-list").replaceChildren(row("th", "", MISTAKE_COLUMNS),
    ...found.slice(0, rowsOf(shown)).map((n) => row("td", opener(n), mistakeCells(n))));
  byId("mistake-list").hidden = !found.length;
  byId("no-mistakes").hidden = found.length > 0 || !shown.filter;
  byId("copy").textContent = `Copy ${plural(found.length, "row")}`;
  byId("more").hidden = found.length <= rowsOf(shown);
}

function showFound({ find }) {
  const text = find.trim().toLowerCase();
  const found = text ? [...images.id.keys()].filter((n) => hasInName(n, text)) : [];
  const listed = images.id.length < data.total ? ` among the ${count(images.id.length)} that this page lists` : "";
  byId("found-count").textContent = text ? `${plural(found.length, "image")} found${listed}` : "";
  byId("found").replaceChildren(...cardList(found.slice(0, MOST_FOUND)));
}

function showUnits() {
  const each = sprites.favourites.count / sprites.weights.count;
  const favourites = (unit) => Array.from({ length: each }, (_, n) => tile("favourites", unit * each + n));
  byId("weights").append(...Array.from({ length: sprites.weights.count }, (_, unit) =>
    element("div", {}, tile("weights", unit), ...favourites(unit))));
}

// An apostrophe keeps a spreadsheet from running text as a formula.
const asText = (cell) => String(cell).replace(/^[=+\-@\t\r]/, "'$&");

async function copyMistakes() {
  const rows = [MISTAKE_COLUMNS, ...filteredMistakes(view.filter).map(mistakeCells)];
  const text = rows.map((cells) => cells.map((cell) => asText(cell).replace(/[\t\r\n"]/g, " ")).join("\t"));
  await navigator.clipboard.writeText(text.join("\n"));
  byId("copy").textContent = "Copied";
}

function showDetail({ image }) {
  if (!/^\d+$/.test(image) || image >= images.id.length) return byId("detail").close();
  const n = Number(image);
  const part = (title, ...content) => element("div", {}, element("h4", {}, title), ...content);
  const why = n < sprites.saliency.count
    ? [tile("saliency", n), element("p", {}, "Blue ink spoke for the answer, and orange for the runner-up.")]
    : [`Only ${count(sprites.saliency.count)} of this page's images have this.`];
  const pictures = element("div", { className: "beside" }, part("The image", card(n, { isInDialog: true })), part("What decided it", ...why));
  if (images.collidesWith[n] >= 0) {
    pictures.append(part("The same input, in another class", card(images.collidesWith[n], { isInDialog: true })));
  }
  const content = byId("detail-content");
  content.replaceChildren(pictures);
  if (isReviewing()) content.append(choices(n));
  if (pad.network && n < sprites.input.count) {
    content.append(element("p", {}, button("Send to the pad", () => sendToPad(n), { id: "send" })));
  }
  if (!byId("detail").open) byId("detail").showModal();
}
