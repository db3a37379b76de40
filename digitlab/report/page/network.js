// The forward pass of digitlab/network/layers.py, for one image. An image or a layer's output is a
// flat array that runs through rows, then columns, then channels.
const NORM_EPSILON = 1e-5;

function decodeFloats(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let n = 0; n < bytes.length; n++) bytes[n] = letters.charCodeAt(n);
  return new Float32Array(bytes.buffer);
}

// Adds one input's terms to the sums of all units, which start at `place` in the output.
function addInput(output, place, units, weights, row, value) {
  if (value === 0) return;
  for (let unit = 0; unit < units; unit++) output[place + unit] += value * weights[row * units + unit];
}

// Calls `visit` for each place of the window, and for each pixel of the input that it covers there.
function slide(layer, [height, width], margin, visit) {
  const { window, stride, shape: [rows, columns, units] } = layer;
  for (let place = 0; place < rows * columns; place++) {
    for (let offset = 0; offset < window * window; offset++) {
      const y = Math.floor(place / columns) * stride + Math.floor(offset / window) - margin;
      const x = (place % columns) * stride + (offset % window) - margin;
      if (y >= 0 && y < height && x >= 0 && x < width) visit(place * units, offset, y * width + x);
    }
  }
}

function biases({ weights, shape: [rows, columns, units] }) {
  return new Float64Array(rows * columns * units).map((_, n) => weights[weights.length - units + (n % units)]);
}

const KINDS = {
  dense(layer, x) {
    const output = biases(layer);
    x.forEach((value, row) => addInput(output, 0, output.length, layer.weights, row, value));
    return output;
  },

  convolution(layer, x, shape) {
    const output = biases(layer);
    const [channels, units] = [shape[2], layer.shape[2]];
    slide(layer, shape, Math.floor((layer.window - 1) / 2), (place, offset, pixel) => {
      for (let channel = 0; channel < channels; channel++) {
        addInput(output, place, units, layer.weights, offset * channels + channel, x[pixel * channels + channel]);
      }
    });
    return output;
  },

  max_pool(layer, x, shape) {
    const [rows, columns, channels] = layer.shape;
    const output = new Float64Array(rows * columns * channels).fill(-Infinity);
    slide(layer, shape, 0, (place, offset, pixel) => {
      for (let channel = 0; channel < channels; channel++) {
        output[place + channel] = Math.max(output[place + channel], x[pixel * channels + channel]);
      }
    });
    return output;
  },

  batch_norm({ weights, statistics, shape: [, , channels] }, x) {
    return x.map((value, n) => {
      const channel = n % channels;
      const normalised = (value - statistics[channel]) / Math.sqrt(statistics[channels + channel] + NORM_EPSILON);
      return normalised * weights[channel] + weights[channels + channel];
    });
  },

  // The function is read off a table, along a straight line between the two nearest entries.
  activation({ table, inputs, reach }, x) {
    const steps = table.length - 1;
    return x.map((z) => {
      const position = Math.floor(((Math.asinh(z) + reach) / (2 * reach)) * steps);
      const left = Math.min(Math.max(position, 0), steps - 1);
      const slope = (table[left + 1] - table[left]) / (inputs[left + 1] - inputs[left]);
      return table[left] + slope * (z - inputs[left]);
    });
  },

  dropout: (layer, x) => x,
};

function loadNetwork({ layers, tables, tableReach: reach, shape, softmax }) {
  const loaded = layers.map((layer) => {
    const arrays = { weights: decodeFloats(layer.weights), statistics: decodeFloats(layer.statistics) };
    if (layer.kind !== "activation") return { ...layer, ...arrays };
    const table = decodeFloats(tables[layer.activation]);
    const inputs = new Float64Array(table.length).map((_, n) => Math.sinh(reach * ((2 * n) / (table.length - 1) - 1)));
    return { ...layer, table, inputs, reach };
  });
  return { layers: loaded, shape, softmax };
}

// Takes pixels from 0 to 255. Returns each layer's output, and the scores.
function runNetwork({ layers, shape, softmax }, pixels) {
  const outputs = [];
  let x = Float64Array.from(pixels, (value) => value / 255);
  for (const layer of layers) {
    x = KINDS[layer.kind](layer, x, shape);
    shape = layer.shape;
    outputs.push(x);
  }
  if (!softmax) return { outputs, scores: [...x] };
  const powers = [...x].map((z) => Math.exp(z - Math.max(...x)));
  const total = powers.reduce((a, b) => a + b);
  return { outputs, scores: powers.map((power) => power / total) };
}

// Returns why the page cannot run this network, or nothing if it can.
function networkProblem(network, probe) {
  const lacking = network.layers.find((layer) => !Object.hasOwn(KINDS, layer.kind));
  if (lacking) return `The pad has no layer of the kind "${lacking.kind}". Add it to digitlab/report/page/network.js.`;
  const size = network.shape.reduce((a, b) => a * b);
  const { scores } = runNetwork(network, Array.from({ length: size }, (_, n) => (n * n) % 251));
  if (scores.every((score, n) => Math.abs(score - probe[n]) < 0.002)) return undefined;
  return "The pad gets other scores than this run's network. Make your edit in digitlab/report/page/network.js too.";
}
