import { watchExhibits } from "./exhibits.js";
import { keepLive } from "./live.js";
import { isOn } from "./page.js";
import { watchUploads } from "./upload.js";

for (const box of document.querySelectorAll("[data-setting]")) {
  box.checked = localStorage.getItem(box.dataset.setting) !== "off";
  box.addEventListener("change", () => {
    localStorage.setItem(box.dataset.setting, box.checked ? "on" : "off");
  });
}

let leaving = false;
addEventListener("pageshow", () => (leaving = false));

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  // A second press while the next page loads would be a second decision.
  if (leaving || (question && !confirm(question))) event.preventDefault();
  else leaving = true;
  // The reviewer may have stopped that page from loading.
  setTimeout(() => (leaving = false), 5000);
});

document.addEventListener("keydown", (event) => {
  const typing = event.target.closest("input:not([type=checkbox]), select, textarea");
  if (typing && event.key === "Escape") document.querySelector("main").focus();
  // A key that is held down must not decide one job after another.
  const plain = !(event.repeat || event.ctrlKey || event.metaKey || event.altKey);
  if (typing || !plain || !isOn("keys") || !/^[a-z]$/i.test(event.key)) return;
  document.querySelector(`[aria-keyshortcuts="${event.key.toLowerCase()}"]`)?.click();
});

keepLive();
watchExhibits();
watchUploads();
