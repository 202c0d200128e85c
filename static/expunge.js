// Conveniences only: every page works without this file.

// htmx is silent when the server cannot be reached, which would leave stale progress looking live.
document.addEventListener("htmx:sendError", () => (document.getElementById("offline").hidden = false));
document.addEventListener("htmx:afterOnLoad", () => (document.getElementById("offline").hidden = true));

// htmx gives the focus back to the button that was pressed, but an error must be heard first.
document.addEventListener("htmx:afterSettle", (event) => event.target.querySelector(".error-summary")?.focus());

// <button type="button" class="button" data-print hidden>Print</button>
htmx.onLoad((content) => {
  for (const button of content.querySelectorAll("[data-print]")) {
    button.hidden = false;
    button.onclick = () => window.print();
  }
});

// Text that is selected in <div data-selectable> fills <textarea data-takes-selection>.
document.addEventListener("selectionchange", () => {
  const selection = document.getSelection();
  const field = document.querySelector("[data-takes-selection]");
  const text = selection.toString().trim().replace(/^(user|assistant|system|tool): /, ""); // The page adds the role.
  if (field && text && selection.anchorNode?.parentElement?.closest("[data-selectable]")) field.value = text;
});

// <input type="checkbox" data-choose-all hidden> ticks every row of its form.
for (const all of document.querySelectorAll("[data-choose-all]")) {
  all.hidden = false;
  all.onchange = () => all.form.querySelectorAll("[name=reference]").forEach((box) => (box.checked = all.checked));
}
