// Conveniences only: every page works without this file.

// htmx is silent when the server cannot be reached, which would leave stale progress looking live.
document.addEventListener("htmx:sendError", () => (document.getElementById("offline").hidden = false));
document.addEventListener("htmx:afterOnLoad", () => (document.getElementById("offline").hidden = true));

// <button class="button" data-print hidden>Print</button>
for (const button of document.querySelectorAll("[data-print]")) {
  button.hidden = false;
  button.addEventListener("click", () => window.print());
}
