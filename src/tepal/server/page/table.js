
// A model of tables: a form for one row, and a preview of the answers for a file.

const PREVIEW_ROWS = 8;
const between = (low, high) => low + Math.random() * (high - low);
const compact = (number) => String(Number(number.toPrecision(Math.abs(number) < 1e4 ? 4 : 15)));

// Each field gives its controls, and how to get and set its value and to draw one at random.

function numberField({ name, low, high, example, unit }) {
  const whole = [low, high, example].every(Number.isInteger);
  const fine = 10 ** Math.floor(Math.log10((high - low || 1) / 20));
  const step = whole ? Math.max(fine, 1) : fine;
  const tidy = (value) => Number((Math.round(value / step) * step).toPrecision(15));
  const box = element("input", { type: "number", step: "any", placeholder: "blank" });
  const slider = element("input", { type: "range", min: low, max: high, step: "any" });
  Object.assign(slider, { ariaLabel: `${name}, as a slider`, tabIndex: -1 });
  box.oninput = () => box.value && (slider.value = box.value);
  slider.oninput = () => (box.value = tidy(slider.valueAsNumber));
  slider.onchange = box.oninput;
  return {
    controls: [box, slider],
    hint: `${compact(low)} to ${compact(high)} ${unit}`,
    get() {
      if (box.validity.badInput) throw new Error(`${name}: that is not a number.`);
      return box.value ? box.valueAsNumber : null;
    },
    set: (value) => (box.value = slider.value = value),
    random: () => tidy(between(low, high)),
  };
}

function dateField({ low, high }) {
  const timed = [low, high].some((date) => date.includes("T"));
  const box = element("input", { type: timed ? "datetime-local" : "date" });
  const day = (date) => date.slice(0, 10);
  const moments = [low, high].map((date) => Date.parse(day(date)));
  return {
    controls: [box],
    hint: `${day(low)} to ${day(high)}`,
    get: () => box.value || null,
    set: (value) => (box.value = timed ? `${day(value)}T12:00` : day(value)),
    random: () => new Date(between(...moments)).toISOString(),
  };
}

function choiceField({ choices }) {
  const options = choices.map((choice) => new Option(choice, choice));
  const list = element("select", {}, ...options, new Option("(blank)", ""));
  return {
    controls: [list],
    hint: "",
    get: () => list.value || null,
    set: (value) => (list.value = typeof value === "boolean" ? choices[+value] : value),
    random: () => choices[Math.floor(between(0, choices.length))] ?? "",
  };
}

const fields = facts.questions.map((question, place) => {
  const field = ({ number: numberField, date: dateField }[question.kind] ?? choiceField)(question);
  const id = (field.controls[0].id = `field-${place}`);
  const label = element("label", { htmlFor: id, title: question.name }, question.name);
  const heading = element("div", {}, label, element("small", {}, field.hint));
  const controls = element("div", {}, ...field.controls);
  byId("form").append(element("div", { className: "field" }, heading, controls));
  return { ...question, ...field };
});

const refresh = live(async () => {
  const row = Object.fromEntries(fields.map((field) => [field.name, field.get()]));
  return (await predict(JSON.stringify({ rows: [row] }))).predictions[0];
});

function fill(valueOf) {
  for (const field of fields) field.set(valueOf(field));
  refresh();
}

function preview(answers) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((text) => element(tag, {}, text)));
  const rows = answers.slice(0, PREVIEW_ROWS).map((answer, place) => {
    const { name, prediction, confidence, flags } = answer;
    return row("td", [name ?? place + 1, prediction, percent(confidence), flags.join("; ")]);
  });
  const rest = answers.length - rows.length;
  const caption = element("caption", {}, rest ? `and ${counted(rest, "more row")}` : "");
  const headings = row("th", ["Row", "Prediction", "Confidence", "Flags"]);
  return element("table", {}, caption, headings, ...rows);
}

byId("invitation").textContent = "Drop a table here, or choose one";
byId("formats").textContent = "CSV, Excel, Parquet or JSON Lines, with the columns above";
byId("file-problem").after(byId("reading").content);
byId("options").onchange = takeFiles({
  noun: "row",
  query: () => Object.fromEntries([...new FormData(byId("options"))].filter(([, value]) => value)),
  list: preview,
});
byId("form").oninput = refresh;
byId("form").onsubmit = byId("options").onsubmit = (event) => event.preventDefault();
byId("shuffle").onclick = () => fill((field) => field.random());
byId("reset").onclick = () => fill((field) => field.example);
fill((field) => field.example);
