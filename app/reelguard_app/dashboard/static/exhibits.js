// A sharp frame or a clip is fetched only when it is asked for, and kept only while it is shown.
import { problemIn, say, token } from "./page.js";

export function watchExhibits() {
  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-unblur], [data-unblur-all], [data-play]");
    if (button) act(button).catch((error) => say(error.message, false));
  });
  // The browser may keep this page as it is, for its back button.
  addEventListener("pagehide", () => all().forEach(blur));
}

const all = () => [...document.querySelectorAll("[data-exhibit]")];

async function act(button) {
  const exhibit = button.closest("[data-exhibit]");
  if ("play" in button.dataset) return show(exhibit, "clip");
  const chosen = exhibit ? [exhibit] : all();
  if (button.ariaPressed === "true") return chosen.forEach(blur);
  button.ariaPressed = "true";
  await Promise.all(chosen.map((each) => show(each, "frame")));
}

async function show(exhibit, form) {
  const asked = (exhibit.asked = {});
  const request = { method: "POST", headers: { "X-CSRF-Token": token } };
  const answer = await fetch(`${exhibit.dataset.exhibit}/${form}`, request);
  if (!answer.ok) {
    blur(exhibit);
    throw new Error(problemIn(await answer.text()));
  }
  const blob = await answer.blob();
  // It was blurred again while this was on its way.
  if (exhibit.asked !== asked) return;
  const sharp = document.createElement(form === "clip" ? "video" : "img");
  const about = exhibit.dataset.about;
  Object.assign(sharp, { className: "sharp", src: URL.createObjectURL(blob) });
  if (form === "frame") sharp.alt = about;
  else Object.assign(sharp, { controls: true, autoplay: true, playsInline: true, ariaLabel: about });
  drop(exhibit);
  exhibit.querySelector(".picture").append(sharp);
  exhibit.querySelector("[data-unblur]").ariaPressed = "true";
}

function blur(exhibit) {
  exhibit.asked = null;
  drop(exhibit);
  exhibit.querySelector("[data-unblur]").ariaPressed = "false";
  document.querySelector("[data-unblur-all]").ariaPressed = "false";
}

function drop(exhibit) {
  const sharp = exhibit.querySelector(".sharp");
  if (sharp) URL.revokeObjectURL(sharp.src);
  sharp?.remove();
}
