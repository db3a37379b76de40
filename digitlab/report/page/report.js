// The address holds the view, so that reloading, Back and a copied link all show the same.
const DEFAULTS = {
  section: "", split: "test", cell: "", class: "all", filter: "", rows: "25", page: "1", find: "", image: "",
};
// Each part of the page has the function that draws it, and the keys of the view that it depends on.
const PARTS = [
  [showConfusion, "split", "cell"], [showGallery, "split", "class"], [showMistakes, "filter", "rows"],
  [showReview, "page"], [showFound, "find"], [showDetail, "image"],
];
let view = {};
let lastOpened = null; // The image in the dialog, and the section that it was chosen in.

function viewInAddress() {
  const text = location.hash.slice(1);
  // A plain anchor, such as #parameters, names a section.
  return text.includes("=") ? Object.fromEntries(new URLSearchParams(text)) : { section: text };
}

function show() {
  const before = view;
  view = { ...DEFAULTS, ...viewInAddress() };
  if (!data.splits.includes(view.split)) view.split = DEFAULTS.split;
  for (const key of ["split", "class", "filter", "find"]) byId(key).value = view[key];
  for (const [draw, ...keys] of PARTS) {
    if (keys.some((key) => view[key] !== before[key])) draw(view);
  }
}

// Each entry of the history knows how far down the page was, since the browser cannot restore a
// place on a page that a script has yet to fill.
const notePlace = () => history.replaceState({ ...history.state, top: scrollY }, "");

// Changes some keys of the view. With "replaceState", Back does not return to the view before.
function go(changes, method = "pushState") {
  if (Object.entries(changes).every(([key, value]) => view[key] === String(value))) return;
  const differing = Object.entries({ ...view, ...changes }).filter(([key, value]) => String(value) !== DEFAULTS[key]);
  notePlace();
  // In a notebook's frame, a bare #fragment would be taken for the notebook's own address.
  const address = `${location.href.split("#")[0]}#${new URLSearchParams(differing)}`;
  const isOverPage = method === "pushState" ? "image" in changes : history.state.isOverPage;
  history[method]({ top: scrollY, isOverPage }, "", address);
  show();
}

// Shows the view in the address, at the place where it was left or else at what it names.
function arrive() {
  const wasInDialog = Boolean(view.image);
  show();
  if (wasInDialog) setTimeout(refocus); // Firefox drops the focus as it goes back.
  const given = viewInAddress();
  const named = { page: "review", find: "review", filter: "mistakes", class: "gallery", cell: "confusion" };
  const section = given.section ?? named[Object.keys(named).find((key) => key in given)];
  if (history.state?.top !== undefined) scrollTo(0, history.state.top);
  else if (section) visitSection(section);
}

function visitSection(id) {
  const heading = byId(id)?.querySelector("h2");
  if (!heading) return;
  heading.tabIndex = -1;
  byId(id).scrollIntoView();
  heading.focus({ preventScroll: true });
  notePlace();
}

function openImage(n) {
  if (!byId("detail").open) lastOpened = { n, section: document.activeElement.closest("section") };
  go({ image: n }, byId("detail").open ? "replaceState" : "pushState");
}

// A closed dialog leaves no entry in the history, so that Back leads to the view before it.
function onDialogClosed() {
  if (byId("detail").open) return;
  if (view.image !== "" && history.state?.isOverPage) history.back();
  else go({ image: "" }, "replaceState");
  refocus();
}

// A decision draws the cards anew, so the one that was chosen is found again by its image.
const refocus = () => lastOpened?.section?.querySelector(`[data-image="${lastOpened.n}"]`)?.focus({ preventScroll: true });

function turnPage(by) {
  go({ page: pageOf(view) + by });
  byId("suspects").scrollIntoView();
}

function listen() {
  // The cell that is shown stays, even if it was only the default.
  const shownCell = () => document.querySelector("#matrix [aria-pressed=true]").id.slice("cell-".length);
  byId("split").onchange = ({ target }) => go({ split: target.value, cell: shownCell() });
  byId("class").onchange = ({ target }) => go({ class: target.value });
  byId("filter").oninput = ({ target }) => go({ filter: target.value }, "replaceState");
  byId("find").oninput = ({ target }) => go({ find: target.value }, "replaceState");
  byId("matrix").onkeydown = moveInMatrix;
  byId("detail").onclose = onDialogClosed;
  const clicks = {
    copy: copyMistakes, accept: acceptPage, undo, save, previous: () => turnPage(-1), next: () => turnPage(1),
    close: () => byId("detail").close(),
    more: () => go({ rows: 4 * rowsOf(view) }, "replaceState"),
  };
  for (const [id, onclick] of Object.entries(clicks)) byId(id).onclick = onclick;
  for (const link of document.querySelectorAll("nav a")) {
    link.onclick = (event) => {
      event.preventDefault(); // The address must keep the rest of the view.
      const section = link.getAttribute("href").slice(1);
      go({ section });
      visitSection(section);
      if (section === "review") byId("suspects").firstElementChild?.focus({ preventScroll: true });
    };
  }

  let scrolling;
  addEventListener("scroll", () => {
    clearTimeout(scrolling);
    scrolling = setTimeout(notePlace, 150);
  });
  addEventListener("keydown", onKeyElsewhere);
  addEventListener("popstate", arrive);
  addEventListener("pageshow", show);
  addEventListener("storage", ({ key }) => {
    if (key !== REVIEWS_KEY) return;
    // A report at this path has changed its decisions in another tab.
    loadReview();
    showReview(view);
    showDetail(view);
  });
}

history.scrollRestoration = "manual";
loadSprites().then(() => {
  byId("class").append(...classes.map((name, number) => new Option(name, number)));
  byId("collision-images").append(...data.collisions.map(cards));
  showUnits();
  startPad();
  listen();
  loadReview();
  storeReview(); // The review now knows this build's images too.
  arrive();
  document.body.dataset.ready = "true";
});
