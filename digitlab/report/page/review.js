// Deciding about labels, and saving the decisions as corrections.csv.
const PAGE = 20;
const pages = Math.max(1, Math.ceil(data.suspects.length / PAGE));

function remember() {
  const isKept = storeReview();
  showReview(view);
  showDetail(view);
  if (!isKept) byId("decided").append(". This browser cannot keep them, so save before you leave");
}

// Decisions from an earlier run stay within reach, even if this run cannot judge labels.
const isReviewing = () => data.canJudge || review.steps.length > 0;
const pageOf = ({ page }) => Math.min(Math.max(Math.floor(page) || 1, 1), pages);
const onPage = (page) => data.suspects.slice((page - 1) * PAGE, page * PAGE);
const focusOn = (n) => byId(`suspect-${n}`)?.focus();

function moveTo(position) {
  if (data.suspects[position] === undefined) return;
  go({ page: Math.floor(position / PAGE) + 1 });
  focusOn(data.suspects[position]);
}

function decide(n, action, label = images.suggested[n]) {
  review.steps.push([newDecision(n, action, label)]);
  remember();
  if (!byId("detail").open) moveTo(Math.min(data.suspects.indexOf(n) + 1, data.suspects.length - 1));
}

function acceptPage() {
  const open = onPage(pageOf(view)).filter((n) => images.flagged[n] && !decisions.has(images.id[n]));
  review.steps.push(open.map((n) => newDecision(n, "relabel", images.suggested[n])));
  remember();
}

function restore() {
  review.steps.push(missingDecisions().map((decision) => ({ ...decision, savedIn: null })));
  remember();
}

function undo() {
  const id = removeLastStep();
  remember();
  moveTo(data.suspects.findIndex((n) => images.id[n] === id));
}

function takeBack(id) {
  review.steps = review.steps.map((step) => step.filter((decision) => decision.id !== id || !isInForce(decision)));
  remember();
}

function decisionRow(decision) {
  const n = images.id.indexOf(decision.id);
  const name = n < 0 ? decision.id : images.file?.[n] ?? place(n);
  const action = decision.action === "relabel" ? `relabel as ${decision.label}` : decision.action;
  return element("li", {}, `${name}: ${action}. `, button("Take back", () => takeBack(decision.id), { className: "link" }));
}

function choices(n) {
  const { action, label: className } = decisions.get(images.id[n]) ?? {};
  const label = action === "relabel" ? classes.indexOf(className) : null;
  const choice = (text, name, pressed) =>
    // The second click of a double click would fall on whatever has moved into this place.
    button(text, (event) => event.detail < 2 && decide(n, name), { className: name, ariaPressed: pressed });
  const other = element("select", { ariaLabel: "Relabel as another class" }, new Option("Other…", ""),
    ...classes.map((name, number) => new Option(name, number, false, number === label && label !== images.suggested[n])));
  // Arrow keys change a list's value as they pass through it, so a choice must be confirmed.
  const confirm = button("Confirm", () => decide(n, "relabel", Number(other.value)), { className: "confirm", hidden: true });
  other.onchange = () => (confirm.hidden = !other.value);
  return element("div", { className: "controls" },
    choice(`Relabel as ${classes[images.suggested[n]]}`, "relabel", label === images.suggested[n]),
    choice(`Keep ${classes[images.label[n]]}`, "keep", action === "keep"),
    choice("Drop", "drop", action === "drop"), other, confirm);
}

function suspect(n) {
  const examples = (title, label) => element("div", { className: "examples" },
    line(`${title} ${classes[label]}`), ...data.examples[label].map((each) => tile("original", each)));
  const facts = [line(images.file?.[n] ?? place(n), "place"), line(evidence(n))];
  if (!images.flagged[n]) facts.push(line("not flagged"));
  const className = decisions.has(images.id[n]) ? "suspect decided" : "suspect";
  return element("div", { className, id: `suspect-${n}`, tabIndex: -1, onkeydown: (event) => onKey(event, n) },
    imageButton(n, tile("original", n)),
    examples("Labelled", images.label[n]), examples("Suggested:", images.suggested[n]),
    element("div", {}, ...facts, choices(n)));
}

function showReview(shown) {
  const page = pageOf(shown);
  byId("review-tools").hidden = !isReviewing();
  byId("suspects").replaceChildren(...(data.canJudge ? onPage(page).map(suspect) : []));
  byId("decision-list").replaceChildren(...[...decisions.values()].map(decisionRow));
  byId("decisions").hidden = !decisions.size;
  byId("page").textContent = `Page ${page} of ${count(pages)}`;
  byId("decided").textContent = `${count(decisions.size)} decided`;
  const missing = missingDecisions().length;
  if (missing) {
    const text = `Restore ${count(missing)} that you saved and corrections.csv lacks`;
    byId("decided").append(". ", button(text, restore, { id: "restore", className: "link" }));
  }
  byId("previous").disabled = page === 1;
  byId("next").disabled = page === pages;
  byId("undo").disabled = !decisions.size;
  byId("accept").disabled = !onPage(page).some((n) => images.flagged[n] && !decisions.has(images.id[n]));
}

function onKey(event, n) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, input")) return;
  const { top, bottom } = event.currentTarget.getBoundingClientRect();
  const covered = byId("review").querySelector(".bar").getBoundingClientRect().bottom;
  const middle = (top + bottom) / 2;
  if (/^[rkd]$/i.test(event.key) && (middle < covered || middle > innerHeight)) {
    event.stopPropagation(); // The image has been scrolled out of sight, so nothing is decided.
    return;
  }
  const position = data.suspects.indexOf(n);
  const act = {
    r: () => decide(n, "relabel"), k: () => decide(n, "keep"), d: () => decide(n, "drop"), u: undo,
    arrowup: () => moveTo(position - 1), arrowdown: () => moveTo(position + 1),
  }[event.key.toLowerCase()];
  if (!act) return;
  event.preventDefault();
  event.stopPropagation();
  act();
}

// With no image chosen yet, a key only chooses the first open one: nothing is decided unseen.
function onKeyElsewhere(event) {
  const { top, bottom } = byId("review").getBoundingClientRect();
  const typing = event.ctrlKey || event.metaKey || event.target.matches("select, input");
  if (typing || byId("detail").open || top > innerHeight || bottom < 0) return;
  if (event.key.toLowerCase() === "u") undo();
  else if (/^[rkd]$/i.test(event.key)) focusOn(onPage(pageOf(view)).find((n) => !decisions.has(images.id[n])));
}

function save() {
  const [header, ...earlier] = data.corrections;
  const kept = earlier.filter(([id]) => !decisions.has(id.toLowerCase()));
  const fresh = [...decisions].map(([id, decision]) => {
    const notes = earlier.find(([other]) => other.toLowerCase() === id)?.slice(3) ?? header.slice(3).fill("");
    return [id, ...cellsOf(decision), ...notes];
  });
  const quoted = (cell) => (/[",;\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const text = [header, ...kept, ...fresh].map((row) => `${row.map(asText).map(quoted).join(",")}\n`).join("");
  // Excel takes a file for UTF-8 only if it starts with this mark.
  const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : "";
  const href = URL.createObjectURL(new Blob([mark + text], { type: "text/csv" }));
  element("a", { href, download: "corrections.csv" }).click();
  markSaved();
  remember();
}
