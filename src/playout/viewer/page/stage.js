// The canvas: it fits its place, zooms, pans, and turns the pointer into the game's coordinates.

import { RIGHT_BUTTON, element } from "./dom.js";
import { ORIGIN, Pen, isShown } from "./shapes.js";

const MOST_ZOOM = 16;
const DRAG_PIXELS = 5;
const PICK_PIXELS = 14;

export class Stage {
  zoom = 1;
  #scene = null;
  #press = null;

  /** `handlers` may have click(point, event), drag(from, to, event) and hover(point). */
  constructor(look, handlers) {
    Object.assign(this, { look, handlers });
    this.canvas = element("canvas", {
      role: "img",
      "aria-label": "The game",
      onpointerdown: (event) => this.#down(event),
      onpointermove: (event) => this.#move(event),
      onpointerup: (event) => this.#up(event),
      onpointerleave: () => handlers.hover?.(null),
      oncontextmenu: (event) => event.preventDefault(),
    });
    this.canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.node = element(".stage", {}, this.canvas);
    this.centre = { x: look.width / 2, y: look.height / 2 };
    new ResizeObserver(() => this.paint()).observe(this.node);
  }

  /** `scene` has marks, view, and optionally an image and overlay(pen). */
  paint(scene = this.#scene) {
    this.#scene = scene;
    if (!scene || !this.#fit()) return;
    const { look, canvas } = this;
    const context = canvas.getContext("2d");
    const { scale, left, top } = this.#transform();
    context.fillStyle = look.background;
    context.fillRect(0, 0, canvas.width, canvas.height);
    if (scene.image) {
      context.imageSmoothingEnabled = scale < 2;
      context.drawImage(scene.image, left, top, look.width * scale, look.height * scale);
    }
    const pen = new Pen(context, scale, left, top);
    pen.mark({ ...ORIGIN, stamp: look.backdrop }, scene.view);
    for (const mark of scene.marks) pen.mark(mark, scene.view);
    scene.overlay?.(pen);
  }

  /** Return the nearest mark with a key that `accepts`, if the point is on it. */
  markAt(point, accepts = () => true) {
    const pixel = this.look.width / this.zoom / this.canvas.clientWidth;
    let [nearest, least] = [null, Math.max(0.75, PICK_PIXELS * pixel)];
    for (const mark of this.#scene?.marks ?? []) {
      const distance = Math.hypot(mark.x - point.x, mark.y - point.y);
      if (mark.key >= 0 && distance <= least && isShown(mark, this.#scene.view) && accepts(mark)) {
        [nearest, least] = [mark, distance];
      }
    }
    return nearest;
  }

  /** Zoom by a factor, and keep a point where it is. */
  zoomBy(factor, point = this.centre) {
    const zoom = Math.min(Math.max(this.zoom * factor, 1), MOST_ZOOM);
    const [{ x, y }, kept] = [this.centre, this.zoom / zoom];
    this.centre = { x: point.x + (x - point.x) * kept, y: point.y + (y - point.y) * kept };
    this.zoom = zoom;
    this.paint();
  }

  #fit() {
    const { node, canvas, look } = this;
    const fitting = Math.min(node.clientWidth / look.width, node.clientHeight / look.height);
    const [width, height] = [look.width, look.height].map((side) => Math.floor(side * fitting));
    const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down) {
      Object.assign(canvas, { width: across, height: down });
      Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    }
    return across > 0 && down > 0;
  }

  #transform() {
    const { look, canvas, zoom } = this;
    const inside = (at, side) => Math.min(Math.max(at, side / zoom / 2), side - side / zoom / 2);
    this.centre = { x: inside(this.centre.x, look.width), y: inside(this.centre.y, look.height) };
    const scale = (zoom * canvas.width) / look.width;
    const left = canvas.width / 2 - this.centre.x * scale;
    return { scale, left, top: canvas.height / 2 - this.centre.y * scale };
  }

  #pointOf(event) {
    const { scale, left, top } = this.#transform();
    const box = this.canvas.getBoundingClientRect();
    const ratio = this.canvas.width / box.width;
    const [x, y] = [(event.clientX - box.left) * ratio, (event.clientY - box.top) * ratio];
    return { x: (x - left) / scale, y: (y - top) / scale };
  }

  #down(event) {
    this.canvas.setPointerCapture(event.pointerId);
    this.#press = { point: this.#pointOf(event), event, isDrag: false };
  }

  #move(event) {
    const [press, point] = [this.#press, this.#pointOf(event)];
    if (!press) return this.handlers.hover?.(point);
    const moved = Math.hypot(
      event.clientX - press.event.clientX,
      event.clientY - press.event.clientY,
    );
    press.isDrag ||= moved > DRAG_PIXELS && press.event.button !== RIGHT_BUTTON;
    if (!press.isDrag) return;
    if (this.#selects(press)) return this.handlers.drag(press.point, point, event);
    const { x, y } = this.centre;
    this.centre = { x: x + press.point.x - point.x, y: y + press.point.y - point.y };
    this.handlers.pan?.();
    this.paint();
  }

  #up(event) {
    const press = this.#press;
    this.#press = null;
    if (!press) return;
    if (!press.isDrag) this.handlers.click?.(this.#pointOf(event), event);
    else if (this.#selects(press)) this.handlers.drag(press.point, this.#pointOf(event), event);
  }

  /** Where the left button drags out a selection, the middle one pans. */
  #selects(press) {
    return this.handlers.drag && press.event.button === 0;
  }

  #wheel(event) {
    event.preventDefault();
    this.zoomBy(event.deltaY < 0 ? 1.2 : 1 / 1.2, this.#pointOf(event));
  }
}
