// Sends dropped or chosen files one after another. One file alone leads on to its job's page.
import { refreshSoon } from "./live.js";
import { problemIn, token } from "./page.js";

const form = document.getElementById("upload");
let queue = Promise.resolve();
let unsent = 0;

export function watchUploads() {
  if (!form) return;
  const chooser = form.querySelector("[type=file]");
  chooser.addEventListener("change", () => {
    take([...chooser.files]);
    chooser.value = "";
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  // Anywhere on the page: a near miss would make the browser leave it, and play the video.
  addEventListener("dragover", (event) => {
    event.preventDefault();
    form.classList.add("over");
  });
  addEventListener("dragleave", () => form.classList.remove("over"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    form.classList.remove("over");
    take([...event.dataTransfer.files]);
  });
  addEventListener("beforeunload", (event) => unsent && event.preventDefault());
}

function take(files) {
  const list = document.getElementById("uploads");
  for (const file of files) {
    const query = new URLSearchParams([...new FormData(form), ["filename", file.name]]);
    const line = list.appendChild(element("li"));
    const bar = element("progress", { value: 0, ariaLabel: `Uploading ${file.name}` });
    line.append(element("bdi", { textContent: file.name }), bar);
    unsent += 1;
    queue = queue.then(async () => {
      const answer = await send(file, query, bar);
      unsent -= 1;
      if (answer.status !== 202) {
        const textContent = problemIn(answer.responseText);
        return bar.replaceWith(element("span", { className: "alarm", textContent }));
      }
      const href = form.dataset.jobs + JSON.parse(answer.responseText).id;
      bar.replaceWith(element("a", { href, textContent: "sent" }));
      refreshSoon();
      if (list.children.length === 1) location.assign(href);
    });
  }
}

// fetch can't tell how much of a body has gone.
function send(file, query, bar) {
  return new Promise((done) => {
    const request = new XMLHttpRequest();
    request.open("POST", `${form.action}?${query}`);
    request.setRequestHeader("X-CSRF-Token", token);
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.upload.onprogress = (event) => (bar.value = event.loaded / (event.total || 1));
    request.onloadend = () => done(request);
    request.send(file);
  });
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}
