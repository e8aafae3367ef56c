export const token = document.querySelector("meta[name=csrf]")?.content;

export function isOn(setting) {
  return document.querySelector(`[data-setting=${setting}]`)?.checked;
}

// Shows it at the top of the page, where a screen reader also announces it.
export function say(text, good = true) {
  const status = document.getElementById("status");
  status.className = good ? "notice good" : "notice bad";
  status.textContent = text;
}

export function problemIn(text) {
  try {
    return JSON.parse(text).detail;
  } catch {
    return "The service can't be reached.";
  }
}
