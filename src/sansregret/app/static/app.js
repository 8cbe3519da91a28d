// Conveniences only. Every figure and sentence comes from the server.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const wait = (waiting) => document.body.classList.toggle("waiting", waiting);

function showWaits() {
  addEventListener("pageshow", () => wait(false));
  addEventListener("submit", (event) => {
    const question = event.target.dataset.confirm;
    const isRepeat = document.body.classList.contains("waiting");
    if (isRepeat || (question && !confirm(question))) event.preventDefault();
    else wait(true);
  });
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href]:not([download], [href^='#'])");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) wait(true);
  });
  addEventListener("keydown", (event) => event.key === "Escape" && wait(false));
}

function acceptFiles(form) {
  const input = form.querySelector("input");
  input.addEventListener("change", () => {
    const bytes = [...input.files].reduce((sum, file) => sum + file.size, 0);
    const fits = bytes < Number(form.dataset.most);
    form.querySelector(".problem").hidden = fits;
    if (fits && input.files.length) form.requestSubmit();
  });
  for (const name of ["dragenter", "dragleave", "drop"]) {
    input.addEventListener(name, () => form.classList.toggle("over", name === "dragenter"));
  }
}

// A file that is dropped beside the target would otherwise replace the page.
function catchStrayDrops(input) {
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    if (event.target.type === "file" || !event.dataTransfer.files.length) return;
    event.preventDefault();
    if (!input) return;
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change"));
  });
}

async function followDownload(card) {
  try {
    const { running, done, total } = await (await fetch(card.dataset.progress)).json();
    if (!running) return location.reload();
    if (total) {
      Object.assign(card.querySelector("progress"), { max: total, value: done });
      card.querySelector("span").textContent = `${done} of ${total}`;
    }
    setTimeout(followDownload, 300, card);
  } catch {
    card.querySelector(".problem").hidden = false;
  }
}

function openHoldings(table, address) {
  table.id = "holdings";
  for (const row of table.tBodies[0].rows) {
    if (!row.dataset.key) continue;
    const link = document.createElement("a");
    link.href = `${address}?${new URLSearchParams({ asset: row.dataset.key })}`;
    link.append(...row.cells[0].childNodes);
    row.cells[0].append(link);
    row.addEventListener("click", (event) => event.target.closest("a") || link.click());
  }
  if (location.hash === "#holdings") table.scrollIntoView();
}

function sortHoldings(table) {
  const headings = [...table.tHead.rows[0].cells];
  const body = table.tBodies[0];

  function sortBy(column, descending) {
    const number = (row) => Number(row.cells[column].dataset.number ?? NaN);
    const order = (a, b) =>
      column ? number(a) - number(b) : a.cells[0].textContent.localeCompare(b.cells[0].textContent);
    const rows = [...body.rows];
    const unknown = rows.filter((row) => column && Number.isNaN(number(row)));
    const known = rows.filter((row) => !unknown.includes(row));
    body.append(...known.sort((a, b) => (descending ? order(b, a) : order(a, b))), ...unknown);
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[column].setAttribute("aria-sort", descending ? "descending" : "ascending");
    sessionStorage.setItem("order", JSON.stringify([column, descending]));
  }

  // A narrow screen shows cards with no headings, so it gets a menu.
  const menu = document.createElement("select");
  menu.append(new Option("Sort by…", ""));
  menu.setAttribute("aria-label", "Sort the holdings");
  menu.className = "sorter";
  menu.addEventListener("change", () => menu.value && sortBy(+menu.value, menu.value !== "0"));
  table.parentElement.before(menu);
  headings.forEach((heading, column) => {
    if (heading.tagName !== "TH") return;
    menu.append(new Option(heading.textContent, column));
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const was = heading.getAttribute("aria-sort");
      sortBy(column, was ? was === "ascending" : column > 0);
    });
  });
  // The order outlasts a look at one holding.
  const [column, descending] = JSON.parse(sessionStorage.getItem("order") ?? "[]");
  if (headings[column]) sortBy(column, descending);
}

function updateInPlace(form) {
  let latest;
  form.addEventListener("change", async () => {
    const address = (latest = `${form.action}?${new URLSearchParams(new FormData(form))}`);
    wait(true);
    const reply = await fetch(`${address}&alone`).catch(() => null);
    const text = await reply?.text();
    if (address !== latest) return;
    if (!reply?.ok || reply.redirected) return location.assign(address);
    document.getElementById(form.dataset.updates).innerHTML = text;
    history.replaceState(null, "", address);
    wait(false);
  });
}

showWaits();
all(".drop").forEach(acceptFiles);
catchStrayDrops(all(".drop input").at(-1));
all("[data-progress]").forEach(followDownload);
all("[data-updates]").forEach(updateInPlace);
for (const table of all("[data-holding] table.holdings")) {
  sortHoldings(table);
  openHoldings(table, table.closest("[data-holding]").dataset.holding);
}
for (const typed of all(".choice.typed")) {
  typed.lastElementChild.addEventListener("input", () => (typed.firstElementChild.checked = true));
}
