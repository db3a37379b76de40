// Pictures and cards. Names from the data enter the page as text nodes only, never as markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { classes, images, sprites } = data;
const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const pair = (label, predicted) => `${classes[label]} read as ${classes[predicted]}`;
const place = (n) => `${data.splits[images.split[n]]} ${images.index[n]}`;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const line = (text, className = "") => element("span", { className }, text);
const button = (text, onclick, properties) => element("button", { onclick, ...properties }, text);

async function loadSprites() {
  for (const sprite of Object.values(sprites)) {
    const image = element("img", { src: sprite.uri });
    await image.decode();
    sprite.bitmap = await createImageBitmap(image);
  }
}

// Returns one picture of a sprite. It is a canvas, since browsers leave backgrounds out when they print.
function tile(kind, n) {
  const { bitmap, width, height, columns } = sprites[kind];
  const canvas = element("canvas", { className: kind, width, height });
  const [x, y] = [(n % columns) * width, Math.floor(n / columns) * height];
  canvas.getContext("2d").drawImage(bitmap, x, y, width, height, 0, 0, width, height);
  return canvas;
}

const evidence = (n) =>
  `Evidence: ${images.evidence[n].toFixed(2)} for ${classes[images.suggested[n]]}, ` +
  `${images.labelEvidence[n].toFixed(2)} for ${classes[images.label[n]]}`;

// Returns a button that opens an image's dialog.
function imageButton(n, ...content) {
  const node = element("button", { className: "bare", onclick: () => openImage(n), ariaLabel: `Open ${place(n)}` }, ...content);
  node.dataset.image = n;
  return node;
}

// In the dialog, the image that a card collides with stands beside it, and needs no link.
function card(n, { isInDialog = false } = {}) {
  const [label, predicted] = [images.label[n], images.predicted[n]];
  const lines = [
    line(place(n), "place"),
    line(`label ${classes[label]}: ${images.labelScore[n].toFixed(3)}`),
    line(`answer ${classes[predicted]}: ${images.score[n].toFixed(3)}`, predicted === label ? "" : "wrong"),
    line(`error ${images.error[n].toFixed(4)}`),
  ];
  if (images.file) lines.push(line(images.file[n]));
  if (images.flagged[n]) lines.push(line(`flagged: ${classes[images.suggested[n]]}?`, "alert"), line(evidence(n)));
  if (images.collidesWith[n] >= 0 && !isInDialog) {
    lines.push(button("see its collision", () => openImage(n), { className: "link collision" }));
  }
  const kinds = data.isUnchanged ? ["original"] : ["original", "input"];
  const pictures = n < sprites.original.count ? kinds.map((kind) => tile(kind, n)) : ["No room for its picture"];
  return element("figure", { className: "card" }, imageButton(n, ...pictures), element("figcaption", {}, ...lines));
}

const cardList = (numbers) => numbers.map((n) => card(n));
const cards = (numbers) => element("div", { className: "cards" }, ...cardList(numbers));
