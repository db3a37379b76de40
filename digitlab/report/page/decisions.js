// Which decisions belong to this report, and how the browser remembers them.
//
// A review holds the decisions about one labelling of the images. The browser keeps a list of
// reviews for each report's path, since reports on other labels may follow one another there.
// A review has `hashes`, which identify the labelling, and `steps`. A step is a list of the
// decisions that one Undo takes back. A decision has these fields:
//
//   id       The image's id.
//   action   What the user chose: relabel, keep or drop.
//   label    The name of the class that its row must give, or null if the row needs none.
//   source   The image's label in the source when the user judged it.
//   rows     What corrections.csv may say about the image without making the decision stale.
//   savedIn  The build of the report that it was saved from, or null if it is unsaved.
const REVIEWS_KEY = `digitlab reviews ${location.pathname}`;
const BUILD_KEY = `digitlab build ${location.pathname}`;
let review; // This report's review.
let otherReviews; // The others at this path, with the most recently used first.
let decisions; // The decision that is in force for each id.

function readStored(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null; // This browser keeps nothing for files.
  }
}

// Returns whether the browser kept the value.
function writeStored(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

// Returns a number that stays the same on a reload, and changes when the report was built again.
// The content cannot tell, because deleting a correction brings back the very same page as before.
function identifyBuild() {
  const stamp = `${document.lastModified} ${data.correctionsHash}`;
  const last = readStored(BUILD_KEY);
  if (last?.stamp === stamp) return last.number;
  const number = Date.now();
  writeStored(BUILD_KEY, { stamp, number });
  return number;
}

const BUILD = identifyBuild();

// What the source and corrections.csv say about an image, whether or not the page lists it.
const shortId = new RegExp(`.{${data.shortIdLetters}}`, "g");
const classMembers = data.classMembers.map((text) => new Set(text.match(shortId)));
const earlierRows = new Map(data.corrections.slice(1).map((row) => [row[0].toLowerCase(), row]));

// Duplicates of an image may be in several classes, so this names them all.
function sourceLabel(id) {
  const start = id.slice(0, data.shortIdLetters);
  return JSON.stringify(classes.filter((_, number) => classMembers[number].has(start)).sort());
}

// Returns text such as "relabel 7" or "drop", which is empty if the image has no row.
function currentRow(id) {
  const [, action = "", label] = earlierRows.get(id) ?? [];
  return describeRow(action.toLowerCase(), label);
}

const describeRow = (action, label) => (action === "relabel" ? `relabel ${label}` : action);

// Returns the action and the label that corrections.csv gets for a decision.
function cellsOf({ action, label }) {
  if (label === null) return [action, ""];
  return ["relabel", data.classCells[classes.indexOf(label)]];
}

function newDecision(n, action, classNumber) {
  const id = images.id[n];
  const row = currentRow(id);
  let label = null;
  if (action === "relabel") label = classes[classNumber];
  // A `keep` row means the source's label, so keeping a corrected label takes a `relabel` row.
  if (action === "keep" && row.startsWith("relabel")) label = classes[images.label[n]];
  // The user may be changing a decision that is saved but not applied yet. Its row is then no
  // later edit, and it makes this decision stale only if it changes the label.
  const saved = review.steps.flat().filter((each) => each.id === id && each.savedIn === BUILD);
  const expected = saved.filter((each) => each.label === null).map((each) => each.action);
  return { id, action, label, source: sourceLabel(id), rows: [row, ...expected], savedIn: null };
}

// Returns whether the image is still as the user judged it, and the chosen class still exists.
function fits({ id, label, source, rows }) {
  return source === sourceLabel(id) && rows.includes(currentRow(id)) && (label === null || classes.includes(label));
}

// Once a decision is saved and the report is built again, corrections.csv alone speaks for it.
const isHandedOver = ({ savedIn }) => savedIn !== null && savedIn !== BUILD;
const isInForce = (decision) => fits(decision) && !isHandedOver(decision);
const latestById = (list) => new Map(list.map((decision) => [decision.id, decision]));

// Returns the saved decisions that corrections.csv lacks. The page cannot tell a deleted row from
// a download that was never put in place, so only the user may bring these back.
function missingDecisions() {
  const latest = [...latestById(review.steps.flat().filter(fits)).values()];
  return latest.filter((each) =>
    isHandedOver(each) && !decisions.has(each.id) && describeRow(...cellsOf(each)) !== currentRow(each.id));
}

// Returns the stored review that this report continues, if there is one. `data.labelHashes` maps
// the hash of each group of images to the hash of their labels. A review is about other labels if
// it knows one of these groups with another hash. A group that gained an image is simply unknown.
function findReview(reviews) {
  const knownGroups = ({ hashes }) => Object.keys(data.labelHashes).filter((group) => group in hashes);
  const agrees = (each) => knownGroups(each).every((group) => each.hashes[group] === data.labelHashes[group]);
  const isRelated = (each) => knownGroups(each).length > 0 || each.steps.flat().some(fits);
  const candidates = reviews.filter(agrees).filter(isRelated);
  candidates.sort((a, b) => knownGroups(b).length - knownGroups(a).length);
  return candidates[0];
}

function loadReview() {
  const reviews = readStored(REVIEWS_KEY) ?? [];
  review = findReview(reviews) ?? { hashes: {}, steps: [] };
  Object.assign(review.hashes, data.labelHashes);
  otherReviews = reviews.filter((each) => each !== review);
  decisions = latestById(review.steps.flat().filter(isInForce));
}

// Call this after each change to the steps. Returns whether the browser kept them.
function storeReview() {
  review.steps = review.steps.filter((step) => step.length > 0);
  decisions = latestById(review.steps.flat().filter(isInForce));
  return writeStored(REVIEWS_KEY, [review, ...otherReviews].filter((each) => each.steps.length > 0));
}

// Takes back the last step that is in force, and returns the id of its first image.
function removeLastStep() {
  const position = review.steps.findLastIndex((step) => step.some(isInForce));
  if (position < 0) return undefined;
  const step = review.steps[position];
  review.steps[position] = step.filter((decision) => !isInForce(decision));
  return step.find(isInForce).id;
}

// The new file replaces the ones that were saved from earlier builds, so those are forgotten.
function markSaved() {
  review.steps = review.steps.map((step) => step.filter((decision) => !isHandedOver(decision)));
  for (const decision of review.steps.flat()) {
    if (decisions.has(decision.id)) decision.savedIn = BUILD;
  }
}
