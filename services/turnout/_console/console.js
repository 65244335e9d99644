// Keeps the page current, by bringing it into line with a fresh copy. Every form works without this file.
const PERIOD_MS = 5000;
const PATIENCE_MS = 20000;
let timer;
let reading = false;
let pointerMovedAt = -Infinity;

const keyOf = (node) => `${node.nodeName} ${node.getAttribute?.("data-key") ?? node.getAttribute?.("id") ?? ""}`;

// Such a form is left whole, hidden fields included: they say what its author had seen on opening it.
function isInUse(form) {
  const isEdited = (field) =>
    field.type === "radio" ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
  return (
    form.closest("details.menu[open]") ||
    form.contains(document.activeElement) ||
    [...form.querySelectorAll("input")].some(isEdited)
  );
}

function update(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown.nodeName === "FORM" && isInUse(shown)) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const unused = new Map();
  for (const child of shown.childNodes) unused.set(keyOf(child), [...(unused.get(keyOf(child)) ?? []), child]);
  const pairs = [...fresh.childNodes].map((child) => [unused.get(keyOf(child))?.shift(), child]);
  for (const child of [...unused.values()].flat()) child.remove();
  let next = shown.firstChild;
  for (const [old, child] of pairs) {
    // Moving a node would take its focus away, so text is put around elements and never the reverse.
    while (old && next && next !== old && next.nodeType === Node.TEXT_NODE) {
      const text = next;
      next = next.nextSibling;
      text.remove();
    }
    if (old && old === next) next = next.nextSibling;
    else shown.insertBefore(old ?? child, next);
    if (old) update(old, child);
  }
}

function warn(problem) {
  const banner = document.getElementById("stale");
  banner.querySelector("p").textContent = problem;
  banner.hidden = false;
}

async function refresh() {
  if (reading) return;
  reading = true;
  clearTimeout(timer);
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (answer.ok && fresh.getElementById("states")) {
      // A button should not move while somebody is aiming at it.
      for (let tries = 0; tries < 6 && performance.now() - pointerMovedAt < 500; tries++) {
        await new Promise((resume) => setTimeout(resume, 500));
      }
      update(document.body, fresh.body);
      document.title = fresh.title;
      // A console that has restarted has a new token, which the forms in use need too.
      const token = fresh.querySelector("[name=form_token]").value;
      for (const field of document.getElementsByName("form_token")) field.value = token;
    } else if (answer.status === 401) {
      warn("You are signed out. Reload the page to sign in, or sign in from another tab to keep what you typed.");
    } else {
      const lines = [...fresh.querySelectorAll("#problem > *")].map((line) => line.textContent.replace(/\s+/g, " "));
      warn(lines.join("\n") || `The console answers with status ${answer.status}.`);
    }
  } catch {
    warn("The console does not answer. This page keeps trying.");
  }
  reading = false;
  timer = setTimeout(refresh, PERIOD_MS);
}

timer = setTimeout(refresh, PERIOD_MS);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
document.addEventListener("pointermove", () => (pointerMovedAt = performance.now()));

// The second half of a double click can land on the next page, where another button may be.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

// An open menu covers other states' buttons. Closing it keeps what was typed.
function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = menu.contains(except);
}
document.addEventListener("click", (event) => event.detail > 1 || closeMenus(event.target));
document.addEventListener("keydown", (event) => event.key === "Escape" && closeMenus(null));

// A name that was typed at the top counts, saved or not.
document.addEventListener("formdata", ({ formData }) => {
  if (!formData.get("name")) formData.set("name", document.getElementById("operator")?.value ?? "");
});
