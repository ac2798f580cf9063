// The script of every page: chart export, a rerun after a change of theme, and one history entry per user action.
if (!window.pathboostExport) {
  window.pathboostExport = true;

  // An exported file cannot load the page's web font. Margins measured with it would clip long labels.
  const EXPORT_FONT = "Arial, Helvetica, sans-serif";
  const MIN_EXPORT_WIDTH = 700; // pixels; plotly also clips the labels of a chart that is too narrow for them

  // The SVG and PNG buttons under each chart. Plotly, which Streamlit has already loaded, draws the file.
  document.addEventListener("click", (event) => {
    const button = event.target.closest(".pb-export button");
    const plot = button?.closest('[data-testid="stVerticalBlock"]').querySelector(".js-plotly-plot");
    if (!plot) return;
    const format = button.dataset.format;
    const layout = JSON.parse(JSON.stringify(plot.layout), (key, value) => (key === "family" ? EXPORT_FONT : value));
    window.Plotly.downloadImage(
      { data: plot.data, layout },
      {
        format,
        filename: button.parentElement.dataset.name,
        width: Math.max(plot.clientWidth, MIN_EXPORT_WIDTH),
        height: plot.clientHeight,
        scale: format === "png" ? 3 : 1,
      },
    );
  });

  // The server colours the drawings, but Streamlit reports a new theme only with the next rerun. R is its shortcut.
  const app = document.querySelector('[data-testid="stApp"]');
  let colourScheme = getComputedStyle(app).colorScheme;
  new MutationObserver(() => {
    if (colourScheme === getComputedStyle(app).colorScheme) return;
    colourScheme = getComputedStyle(app).colorScheme;
    for (const type of ["keydown", "keyup"]) {
      document.body.dispatchEvent(new KeyboardEvent(type, { key: "r", code: "KeyR", keyCode: 82, bubbles: true }));
    }
  }).observe(app, { attributeFilter: ["class"] });

  // Streamlit pushes a history entry for each query parameter that a script sets, and another for a page switch.
  // Only the first after a user action is pushed here, so that one Back restores the view before that action.
  let hasUserActed = false;
  for (const type of ["pointerdown", "keydown"]) {
    window.addEventListener(type, (event) => (hasUserActed ||= event.isTrusted), { capture: true });
  }
  window.addEventListener("popstate", () => (hasUserActed = false));
  history.pushState = (...parameters) => {
    History.prototype[hasUserActed ? "pushState" : "replaceState"].apply(history, parameters);
    hasUserActed = false;
  };
}
