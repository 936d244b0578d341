// The page is whole without this. It adds the filters and the copy buttons.

/** @param {HTMLFormElement} form */
function enableFilters(form) {
  const cards = [...document.querySelectorAll("article")].map((element) => ({
    element,
    text: (element.textContent ?? "").toLowerCase(),
  }));
  const output = form.querySelector("output");

  function apply() {
    const chosen = new FormData(form);
    const words = String(chosen.get("text")).toLowerCase().split(/\s+/);
    let shown = 0;
    for (const { element, text } of cards) {
      /** @param {string} filter */
      const passes = (filter) => {
        const value = String(chosen.get(filter));
        return value === "" || element.dataset[filter]?.split(" ").includes(value);
      };
      element.hidden = !(passes("severity") && passes("topic") && words.every((word) => text.includes(word)));
      shown += element.hidden ? 0 : 1;
    }
    output?.replaceChildren(shown < cards.length ? `The filters hide ${cards.length - shown} of ${cards.length}.` : "");
  }

  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  // A link must lead to its finding even if a filter hides that.
  document.addEventListener("click", ({ target }) => {
    const link = target instanceof Element ? target.closest("a") : null;
    if (link && document.getElementById(link.hash.slice(1))?.closest("article")?.hidden) {
      form.reset();
      apply();
    }
  });
  // Browsers restore the form when the reader comes back to the page.
  window.addEventListener("pageshow", apply);
  form.hidden = false;
}

/**
 * @param {HTMLButtonElement} button
 * @param {Element} commands
 */
function enableCopy(button, commands) {
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(commands.textContent ?? "");
      button.textContent = "Copied";
    } catch {
      // A page that is served without TLS has no clipboard.
      getSelection()?.selectAllChildren(commands);
      button.textContent = "Selected";
    }
  });
  button.addEventListener("blur", () => button.replaceChildren("Copy"));
  button.hidden = false;
}

for (const form of document.forms) {
  enableFilters(form);
}
for (const button of document.querySelectorAll("button")) {
  if (button.previousElementSibling) {
    enableCopy(button, button.previousElementSibling);
  }
}
