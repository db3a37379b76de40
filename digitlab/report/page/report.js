// The address holds the view, so that reloading, Back and a copied link all show the same.
const DEFAULTS = { split: "test", cell: "", class: "all", filter: "", page: "1", image: "" };
const PARTS = [
  [showConfusion, "split", "cell"], [showGallery, "split", "class"], [showMistakes, "filter"],
  [showReview, "page"], [showDetail, "image"],
];
let view = {};

function show() {
  const before = view;
  view = { ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  if (!data.splits.includes(view.split)) view.split = DEFAULTS.split;
  for (const key of ["split", "class", "filter"]) byId(key).value = view[key];
  for (const [draw, ...keys] of PARTS) if (keys.some((key) => view[key] !== before[key])) draw(view);
}

function go(changes, method = "pushState") {
  if (Object.entries(changes).every(([key, value]) => view[key] === String(value))) return;
  const differing = Object.entries({ ...view, ...changes }).filter(([key, value]) => String(value) !== DEFAULTS[key]);
  // In a notebook's frame, a bare #fragment would be taken for the notebook's own address.
  history[method](null, "", `${location.href.split("#")[0]}#${new URLSearchParams(differing)}`);
  show();
}

function turn(by) {
  go({ page: pageOf(view) + by });
  byId("suspects").scrollIntoView();
}

loadSprites().then(() => {
  byId("class").append(...classes.map((name, number) => new Option(name, number)));
  byId("twin-images").append(...data.twins.map(cards));
  byId("weights").append(...Array.from({ length: sprites.weights.count }, (_, n) => tile("weights", n)));

  // The cell that is shown stays, even if it was only the default.
  const shownCell = () => document.querySelector("#matrix [aria-pressed=true]").id.slice("cell-".length);
  byId("split").onchange = ({ target }) => go({ split: target.value, cell: shownCell() });
  byId("class").onchange = ({ target }) => go({ class: target.value });
  byId("filter").oninput = ({ target }) => go({ filter: target.value }, "replaceState");
  byId("matrix").onkeydown = moveInMatrix;
  byId("detail").onclose = () => byId("detail").open || go({ image: "" }, "replaceState");
  const clicks = {
    copy: copyMistakes, accept: acceptPage, undo, save, previous: () => turn(-1), next: () => turn(1),
    close: () => byId("detail").close(),
    more: () => {
      mistakesShown *= 4;
      showMistakes(view);
    },
  };
  for (const [id, onclick] of Object.entries(clicks)) byId(id).onclick = onclick;
  for (const link of document.querySelectorAll("nav a")) {
    link.onclick = (event) => {
      event.preventDefault(); // the address keeps the view
      document.querySelector(link.hash).scrollIntoView();
      if (link.hash === "#review") byId("suspects").firstElementChild?.focus({ preventScroll: true });
    };
  }
  addEventListener("keydown", onKeyElsewhere);
  addEventListener("popstate", show);
  addEventListener("pageshow", show);
  addEventListener("storage", ({ key }) => {
    if (key !== REVIEWS_KEY) return;
    // A report at this path has changed its decisions in another tab.
    loadReview();
    showReview(view);
    showDetail(view);
  });
  loadReview();
  storeReview(); // The review now knows this build's images too.
  show();
  document.body.dataset.ready = "true";
});
