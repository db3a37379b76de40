// The drawing pad. It holds some strokes, and perhaps an image of the page beneath them.
const PAD_SIDE = 280;
const PEN = 0.125; // MNIST's usual stroke width, as a fraction of a digit's length.
const SHOWN_SCORES = 10;
const PAPER = 235; // This is the grey level of a sprite's background.
const pad = { network: null, strokes: [], image: null, zoom: 1, pixels: [], scores: [] };

const isColour = () => data.pad.shape[2] === 3;
const allPoints = (strokes) => strokes.flatMap((stroke) => stroke.points);

function blankCanvas() {
  const { width, height } = byId("pad-canvas");
  const context = element("canvas", { width, height }).getContext("2d", { willReadFrequently: true });
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  return context;
}

// `move` takes a point to its place on this canvas.
function paintStrokes(context, penWidth, move = (point) => point) {
  context.lineCap = context.lineJoin = "round";
  for (const { points, colour, isEraser } of pad.strokes) {
    context.strokeStyle = isEraser ? "white" : colour;
    context.lineWidth = isEraser ? 2 * penWidth : penWidth;
    context.beginPath();
    for (const point of points) context.lineTo(...move(point));
    const [x, y] = move(points.at(-1));
    context.lineTo(x + 0.01, y); // Without this, a single tap would leave no dot.
    context.stroke();
  }
  return context;
}

const padLength = () => pad.zoom * Math.max(...data.pad.shape.slice(0, 2));
const penWidth = () => PEN * data.pad.box * padLength();

function asDrawn() {
  const context = blankCanvas();
  context.imageSmoothingEnabled = false;
  if (pad.image) context.drawImage(pad.image, 0, 0, context.canvas.width, context.canvas.height);
  return paintStrokes(context, penWidth());
}

// Averages each block of the canvas, as the pipeline does. In grey, ink becomes 255.
function downsampled(context) {
  const [height, width, channels] = data.pad.shape;
  const rgba = context.getImageData(0, 0, width * pad.zoom, height * pad.zoom).data;
  const sums = new Float64Array(height * width * channels);
  for (let n = 0; n < rgba.length / 4; n++) {
    const row = Math.floor(n / (width * pad.zoom * pad.zoom));
    const column = Math.floor((n % (width * pad.zoom)) / pad.zoom);
    for (let channel = 0; channel < channels; channel++) {
      sums[(row * width + column) * channels + channel] += isColour() ? rgba[4 * n + channel] : 255 - rgba[4 * n];
    }
  }
  return sums.map((sum) => sum / pad.zoom ** 2);
}

// Writing is drawn again at the size and in the place that the training images have.
function asFitted() {
  const points = allPoints(pad.strokes.filter((stroke) => !stroke.isEraser));
  if (pad.image || !data.pad.handwriting || !points.length) return asDrawn();
  const [height, width] = data.pad.shape;
  const lows = [0, 1].map((axis) => Math.min(...points.map((point) => point[axis])));
  const highs = [0, 1].map((axis) => Math.max(...points.map((point) => point[axis])));
  const length = Math.max(highs[0] - lows[0], highs[1] - lows[1], penWidth());
  const scale = (data.pad.box * padLength() - penWidth()) / length;
  const around = (middle) => paintStrokes(blankCanvas(), penWidth(), (point) =>
    point.map((value, axis) => middle[axis] + scale * (value - (lows[axis] + highs[axis]) / 2)));

  const target = [data.pad.centre[0] * width * pad.zoom, data.pad.centre[1] * height * pad.zoom];
  let [total, x, y] = [1e-9, 0, 0];
  downsampled(around(target)).forEach((ink, n) => {
    total += ink;
    x += ink * ((n % width) + 0.5) * pad.zoom;
    y += ink * (Math.floor(n / width) + 0.5) * pad.zoom;
  });
  return around([2 * target[0] - x / total, 2 * target[1] - y / total]);
}

// Paints a canvas from a function that gives each pixel's red, green and blue.
function paint(canvas, width, height, colourAt) {
  Object.assign(canvas, { width, height });
  const image = new ImageData(width, height);
  for (let n = 0; n < width * height; n++) {
    const [red, green, blue] = colourAt(n % width, Math.floor(n / width));
    image.data[4 * n] = red;
    image.data[4 * n + 1] = green;
    image.data[4 * n + 2] = blue;
    image.data[4 * n + 3] = 255;
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

// A layer is a grid with a small picture for each channel. In a dense layer, each is one cell.
function layerPicture(layer, output, number) {
  const [height, width, channels] = layer.shape;
  const columns = Math.min(channels, Math.max(1, Math.floor(width === 1 ? 48 : 240 / (width + 1))));
  const gap = width === 1 ? 0 : 1;
  const largest = output.reduce((most, value) => Math.max(most, Math.abs(value)), 1e-9);
  const size = [columns * (width + gap), Math.ceil(channels / columns) * (height + gap)];
  const canvas = paint(element("canvas", {}), ...size, (x, y) => {
    const channel = Math.floor(y / (height + gap)) * columns + Math.floor(x / (width + gap));
    const [row, column] = [y % (height + gap), x % (width + gap)];
    if (channel >= channels || row === height || column === width) return [255, 255, 255];
    const value = output[(row * width + column) * channels + channel] / largest;
    return (value < 0 ? [205, 85, 0] : [15, 75, 170]).map((level) => PAPER + Math.abs(value) * (level - PAPER));
  });
  canvas.style.width = `${canvas.width * (width === 1 ? 10 : 2)}px`;
  const title = width * height === 1 ? plural(channels, "unit") : `${plural(channels, "channel")} of ${height} x ${width}`;
  return element("figure", {}, element("figcaption", {}, `Layer ${number}: ${title}`), canvas);
}

function showPad() {
  const [height, width] = data.pad.shape;
  const { threshold } = data.pad;
  byId("pad-canvas").getContext("2d").drawImage(asDrawn().canvas, 0, 0);
  pad.pixels = downsampled(asFitted()).map((mean) => (threshold === null ? Math.round(mean) : 255 * (mean >= threshold)));
  const { outputs, scores } = runNetwork(pad.network, pad.pixels);
  pad.scores = scores;

  paint(byId("pad-input"), width, height, (x, y) => {
    const n = y * width + x;
    return isColour() ? pad.pixels.slice(3 * n, 3 * n + 3) : Array(3).fill(PAPER * (1 - pad.pixels[n] / 255));
  });
  // The last layer is shown as the scores.
  const shown = [...pad.network.layers.keys()].slice(0, -1)
    .filter((n) => ["activation", "max_pool"].includes(pad.network.layers[n].kind));
  byId("pad-layers").replaceChildren(...shown.map((n, place) => layerPicture(pad.network.layers[n], outputs[n], place + 1)));

  const ranked = [...scores.keys()].sort((a, b) => scores[b] - scores[a]);
  const isBlank = !pad.image && !pad.strokes.length;
  byId("pad-answer").textContent = isBlank ? "Draw something" : `It reads ${classes[ranked[0]]}`;
  byId("pad-save").disabled = isBlank;
  byId("pad-scores").replaceChildren(...ranked.slice(0, SHOWN_SCORES).sort((a, b) => a - b).map((n) =>
    element("label", {}, line(classes[n]), element("meter", { value: scores[n] }), line(scores[n].toFixed(3)))));
}

function clearPad(image = null) {
  Object.assign(pad, { image, strokes: [] });
  showPad();
}

// The pad gets what the network got, with the sprite's grey paper made white.
function sendToPad(n) {
  const input = tile("input", n);
  const rgba = input.getContext("2d").getImageData(0, 0, input.width, input.height).data;
  const gain = isColour() ? 1 : 255 / PAPER;
  clearPad(paint(element("canvas", {}), input.width, input.height, (x, y) =>
    [0, 1, 2].map((channel) => gain * rgba[4 * (y * input.width + x) + channel])));
  byId("pad-label").value = images.label[n];
  lastOpened = null;
  go({ image: "", section: "pad" }, "replaceState");
  visitSection("pad");
}

// A file such as 7_1712345678.png tells `digitlab add` its class.
function saveDrawing() {
  const context = asDrawn();
  if (!data.pad.handwriting && !isColour()) {
    // Such pictures are read as they are, and the pad shows their bright parts as ink.
    context.globalCompositeOperation = "difference";
    context.fillRect(0, 0, context.canvas.width, context.canvas.height);
  }
  const download = `${classes[byId("pad-label").value]}_${Date.now()}.png`;
  element("a", { href: context.canvas.toDataURL(), download }).click();
}

function startPad() {
  const network = data.pad.layers && loadNetwork(data.pad);
  const problem = data.pad.problem ?? networkProblem(network, data.pad.probe);
  byId("pad-problem").textContent = problem ?? "";
  byId("pad-tools").hidden = Boolean(problem);
  if (problem) return;

  const canvas = byId("pad-canvas");
  const [height, width] = data.pad.shape;
  Object.assign(pad, { network, zoom: Math.ceil(PAD_SIDE / Math.max(height, width)) });
  Object.assign(canvas, { width: width * pad.zoom, height: height * pad.zoom });
  const pointOf = (event) => {
    const box = canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top].map((value) => (value * canvas.width) / box.width);
  };
  // A pointer may move many times between two frames, and the network runs once for each frame.
  let isWaiting = false;
  const showSoon = () => {
    if (isWaiting) return;
    isWaiting = true;
    requestAnimationFrame(() => {
      isWaiting = false;
      showPad();
    });
  };
  let pointer = null;
  canvas.onpointerdown = (event) => {
    if (event.button || !event.isPrimary) return;
    pointer = event.pointerId;
    canvas.setPointerCapture(pointer);
    const isEraser = byId("pad-eraser").checked;
    pad.strokes.push({ points: [pointOf(event)], colour: byId("pad-colour").value, isEraser });
    showSoon();
  };
  canvas.onpointermove = (event) => {
    if (event.pointerId !== pointer) return;
    pad.strokes.at(-1).points.push(pointOf(event));
    showSoon();
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    if (event.pointerId !== pointer) return;
    pointer = null;
    showPad();
  };

  byId("pad-colour").hidden = !isColour();
  byId("pad-label").append(...classes.map((name, number) => new Option(name, number)));
  byId("pad-clear").onclick = () => clearPad();
  byId("pad-save").onclick = saveDrawing;
  showPad();
}
