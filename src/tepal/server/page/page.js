// What both kinds of model share. Users' text is only ever appended as text, never as markup.

const byId = (id) => document.getElementById(id);
const facts = JSON.parse(byId("facts").textContent);
const MOST_BARS = 12;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function percent(share) {
  if (share > 0.999) return ">99.9%";
  return share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

async function post(body, query = {}) {
  const headers = typeof body === "string" ? { "Content-Type": "application/json" } : {};
  const address = `predict?${new URLSearchParams(query)}`;
  const response = await fetch(address, { method: "POST", headers, body }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail ?? `The server answered ${response.status}.`);
}

const predict = async (body, query) => (await post(body, query)).json();

function formOf(files) {
  const form = new FormData();
  for (const file of files) form.append("file", file);
  return form;
}

// The answer

const bars = facts.classes.slice(0, MOST_BARS).map((name) => {
  const label = element("span", { title: name }, name);
  const [fill, share] = [element("i"), element("span")];
  const row = element("li", {}, label, element("div", {}, fill), share);
  byId("bars").append(row);
  return { row, label, fill, share };
});

function show(answer, problem = "") {
  const shares = answer?.probabilities;
  // A few classes keep their places while the bars move. Of many, the likeliest show.
  const ranked = shares && facts.classes.length > MOST_BARS;
  const names = ranked ? facts.classes.toSorted((a, b) => shares[b] - shares[a]) : facts.classes;
  bars.forEach(({ row, label, fill, share }, place) => {
    const name = names[place];
    row.classList.toggle("chosen", name === answer?.prediction);
    label.textContent = label.title = name;
    fill.style.width = `${shares ? 100 * shares[name] : 0}%`;
    share.textContent = shares ? percent(shares[name]) : "";
  });
  byId("prediction").textContent = answer?.prediction ?? "";
  byId("subject").textContent = answer?.name ? `Prediction for ${answer.name}` : "Prediction";
  byId("confidence").textContent = answer ? `${percent(answer.confidence)} likely` : "";
  byId("flags").replaceChildren(...(answer?.flags ?? []).map((flag) => element("li", {}, flag)));
  byId("problem").textContent = problem;
  byId("seen").hidden = !answer?.seen;
  if (answer?.seen) byId("seen").firstElementChild.src = answer.seen;
}

// Keeps one request under way at a time, and always ends on the newest input.
function live(ask) {
  let busy = false;
  let stale = false;
  return async () => {
    stale = true;
    if (busy) return;
    busy = true;
    byId("answer").ariaBusy = "true";
    while (stale) {
      stale = false;
      await ask().then(show, (error) => show(null, error.message));
    }
    busy = false;
    byId("answer").ariaBusy = "false";
  };
}

// Files

// `list` turns files and their answers into an element. Returns a call that sends them again.
function takeFiles({ noun, query, list }) {
  let files = [];
  let turn = 0;
  const complain = (error) => (byId("file-problem").textContent = error.message);

  async function send() {
    if (!files.length) return;
    const mine = ++turn;
    byId("results").hidden = true;
    byId("file-problem").textContent = "";
    byId("drop").ariaBusy = "true";
    try {
      if (files.reduce((sum, file) => sum + file.size, 0) > facts.limits.body_bytes) {
        const most = (facts.limits.body_bytes / 2 ** 20).toPrecision(3) * 1;
        throw new Error(`That is over the limit of ${most} MB. Send less at a time.`);
      }
      const { predictions: answers, notes = [] } = await predict(formOf(files), query());
      if (mine !== turn) return;
      const flagged = answers.filter((answer) => answer.flags.length).length;
      const note = flagged ? `, ${flagged.toLocaleString("en")} with a flag` : "";
      byId("tally").textContent = `${counted(answers.length, noun)} answered${note}`;
      byId("notes").textContent = notes.join(" ");
      byId("listing").replaceChildren(list(answers));
      byId("results").hidden = false;
      byId("tally").scrollIntoView({ behavior: "smooth", block: "nearest" });
    } catch (error) {
      if (mine === turn) complain(error);
    }
    if (mine === turn) byId("drop").ariaBusy = "false";
  }

  async function download(format) {
    const response = await post(formOf(files), { ...query(), format });
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: `predictions.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  function take(given) {
    if (!given.length) return;
    files = [...given];
    send();
  }

  byId("chooser").onchange = ({ target }) => {
    take(target.files);
    target.value = ""; // so that the same file, mended, can be chosen again
  };
  document.onpaste = (event) => take(event.clipboardData.files);
  document.ondragover = document.ondragleave = document.ondrop = (event) => {
    event.preventDefault();
    byId("drop").classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") take(event.dataTransfer.files);
  };
  for (const button of document.querySelectorAll("[data-format]")) {
    button.onclick = () => download(button.dataset.format).catch(complain);
  }
  return send;
}

byId("title").textContent = facts.name ?? facts.target;
document.title = `${facts.name ?? facts.target} · Tepal`;
byId("about").append(
  "Predicts ",
  element("b", {}, facts.target),
  `, one of ${facts.classes.length} classes, with ${facts.score}.`,
);
