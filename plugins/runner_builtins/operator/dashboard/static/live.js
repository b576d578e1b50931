// Keeps a page current: fetches it again, and changes only what differs, so that the focus, a
// selection and the place of a scrolled log all stay. Every page also works without this.

const main = document.querySelector("main");
const offline = document.getElementById("offline");

const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data === fresh.data) return;
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
    else old.data = fresh.data;
    return;
  }
  if (old.matches("form")) return; // It may hold what a person has typed.
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const followsEnd = old.matches("pre") && old.scrollHeight - old.scrollTop - old.clientHeight < 8;
  patchChildren(old, fresh);
  if (followsEnd) old.scrollTop = old.scrollHeight;
}

function patchChildren(old, fresh) {
  const unused = [...old.childNodes];
  const pairs = [...fresh.childNodes].map((node) => {
    const place = unused.findIndex((each) => keyOf(each) === keyOf(node));
    return [place < 0 ? null : unused.splice(place, 1)[0], node];
  });
  unused.forEach((node) => node.remove());
  pairs.forEach(([kept, node], place) => {
    if (kept) patch(kept, node);
    const wanted = kept ?? node;
    if (old.childNodes[place] !== wanted) old.insertBefore(wanted, old.childNodes[place] ?? null);
  });
}

let quietUntil = 0;

async function refresh() {
  const options = { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(30_000) };
  const answer = await fetch(location.href, options);
  if (answer.status === 401) return location.reload(); // That page asks for the new token.
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const buttons = () => [...main.querySelectorAll("form[method=post]")].map(placeOf).join();
  const before = buttons();
  patch(main, page.querySelector("main"));
  document.title = page.title;
  if (buttons() !== before) quietUntil = performance.now() + 500;
}

const placeOf = (form) => `${form.dataset.key} ${form.offsetTop} ${form.offsetLeft}`;

async function keepCurrent() {
  while (main.dataset.refresh) {
    await new Promise((wake) => {
      setTimeout(wake, main.dataset.refresh * 1000);
      document.onvisibilitychange = wake;
    });
    if (document.hidden) continue;
    try {
      await refresh();
      offline.hidden = true;
    } catch {
      offline.textContent = "The dashboard does not answer, so this page is out of date. Is “runner web” still running?";
      offline.hidden = false;
    }
  }
}

// The second half of a double click, or a click just after buttons have moved, may land on a
// button that the person has not seen.
document.addEventListener("click", (event) => {
  const isHasty = event.detail > 1 || (event.detail === 1 && performance.now() < quietUntil);
  if (isHasty && event.target.closest("button")) event.preventDefault();
});

keepCurrent();
