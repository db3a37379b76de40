// Pictures and cards. Names from the data enter the page as text nodes only, never as markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { classes, images, sprites } = data;
const count = (number) => number.toLocaleString("en");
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

// A canvas, since browsers leave backgrounds out when they print.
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

function card(n) {
  const open = () => go({ image: n });
  const [label, predicted] = [images.label[n], images.predicted[n]];
  const lines = [
    line(place(n), "place"),
    line(`label ${classes[label]}: ${images.labelScore[n].toFixed(3)}`),
    line(`answer ${classes[predicted]}: ${images.score[n].toFixed(3)}`, predicted === label ? "" : "wrong"),
    line(`error ${images.error[n].toFixed(4)}`),
  ];
  if (images.file) lines.push(line(images.file[n]));
  if (images.flagged[n]) lines.push(line(`flagged: ${classes[images.suggested[n]]}?`, "alert"), line(evidence(n)));
  if (images.twin[n] >= 0) lines.push(button("see its twin", open, { className: "link twin" }));
  const pictures = n < sprites.original.count ? [tile("original", n), tile("input", n)] : ["No room for its picture"];
  const opener = element("button", { className: "bare", onclick: open, ariaLabel: `Open ${place(n)}` }, ...pictures);
  return element("figure", { className: "card" }, opener, element("figcaption", {}, ...lines));
}

const cards = (numbers) => element("div", { className: "cards" }, ...numbers.map(card));
