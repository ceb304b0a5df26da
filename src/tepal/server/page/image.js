
// A model of images: a canvas to draw on, and a gallery of the answers for files.

const SIDE = 420;
const [height, width] = facts.shape;
const canvas = byId("canvas");
canvas.width = Math.round((SIDE * width) / Math.max(height, width));
canvas.height = Math.round((SIDE * height) / Math.max(height, width));
const context = canvas.getContext("2d");
const [red, green = red, blue = red] = facts.paper;
const strokes = [];
const pointers = new Map(); // the stroke that each finger, pen or mouse is making

const refresh = live(async () => {
  if (!strokes.length) return null;
  const drawing = await new Promise((resolve) => canvas.toBlob(resolve));
  const { predictions } = await predict(drawing, { seen: true });
  return { ...predictions[0], name: "your drawing" };
});

function paint() {
  context.fillStyle = `rgb(${red} ${green} ${blue})`;
  context.fillRect(0, 0, canvas.width, canvas.height);
  Object.assign(context, { strokeStyle: facts.ink, lineCap: "round", lineJoin: "round" });
  for (const { thickness, points } of strokes) {
    context.lineWidth = thickness;
    context.beginPath();
    context.moveTo(points[0][0] - 0.1, points[0][1]); // so that a tap leaves a dot
    for (const point of points) context.lineTo(...point);
    context.stroke();
  }
  if (!strokes.length) {
    Object.assign(context, { fillStyle: "grey", font: "20px system-ui", textAlign: "center" });
    context.fillText("Draw here", canvas.width / 2, canvas.height / 2);
  }
  refresh();
}

function extend(event) {
  const stroke = pointers.get(event.pointerId);
  if (!stroke) return;
  const frame = canvas.getBoundingClientRect();
  const scale = canvas.width / frame.width;
  stroke.points.push([(event.clientX - frame.x) * scale, (event.clientY - frame.y) * scale]);
  paint();
}

canvas.onpointerdown = (event) => {
  if (event.button !== 0) return;
  canvas.setPointerCapture(event.pointerId);
  strokes.push({ thickness: (SIDE * byId("pen").value) / 100, points: [] });
  pointers.set(event.pointerId, strokes.at(-1));
  extend(event);
};
canvas.onpointermove = extend;
canvas.onpointerup = canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
byId("undo").onclick = () => paint(strokes.pop());
byId("clear").onclick = () => paint(strokes.splice(0));

function gallery(answers) {
  show(answers[0]);
  const tiles = answers.map((answer) =>
    element(
      "button",
      { title: answer.name, onclick: () => show(answer) },
      element("img", { src: answer.seen, alt: "" }),
      element("b", {}, answer.prediction),
      element("small", {}, percent(answer.confidence)),
      element("small", {}, answer.name),
    ),
  );
  return element("div", { className: "gallery" }, ...tiles);
}

byId("invitation").textContent = "Drop or paste images here, or choose some";
byId("formats").textContent = "PNG, JPEG, WebP, GIF, BMP or TIFF";
byId("chooser").accept = "image/*";
byId("seen").lastElementChild.textContent = `The network saw ${width}×${height}`;
document.body.className = "images";
takeFiles({ noun: "image", query: () => ({ seen: true }), list: gallery });
paint();
