// Shows SVG drawings from the server, which escapes the user text in them. Captions are set as textContent.
function appendElement(parent, tag, properties) {
  return Object.assign(parent.appendChild(document.createElement(tag)), properties);
}

function downloadSvg(svg, name, background) {
  const copy = svg.cloneNode(true);
  copy.style.background = background;
  const file = new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" });
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: `${name}.svg` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export default function ({ data, parentElement, setTriggerValue }) {
  parentElement.querySelector(".drawings")?.remove();
  const grid = appendElement(parentElement, "div", { className: `drawings ${data.click_target}` });
  data.cards.forEach((card, index) => {
    const figure = appendElement(grid, "figure");
    const picture = appendElement(figure, data.click_target === "cards" ? "button" : "div", {
      className: "picture",
      innerHTML: card.svg,
    });
    const svg = picture.firstElementChild;
    if (card.title) {
      const caption = appendElement(picture, "figcaption");
      appendElement(caption, "b", { textContent: card.title });
      appendElement(caption, "span", { textContent: card.caption });
    }
    picture.onclick = ({ target }) => {
      if (data.click_target === "cards") {
        setTriggerValue("clicked", index);
        // The molecule opens at the top of the page, which may be this same page.
        if (data.scroll_to_top) document.querySelector('[data-testid="stMain"]')?.scrollTo({ top: 0 });
      } else if (data.click_target === "atoms" && target.dataset.atom) {
        setTriggerValue("clicked", +target.dataset.atom);
      }
    };
    appendElement(figure, "button", {
      className: "save",
      textContent: "SVG",
      title: "Download this drawing as SVG",
      onclick: () => downloadSvg(svg, card.file_stem, data.background),
    });
  });
}
