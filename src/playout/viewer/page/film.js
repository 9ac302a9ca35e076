// A replay's frames. Marks are stored as changes, so a seek runs through those up to its frame.

const FARTHEST_GLIDE = 0.15; // Of the picture's width; a longer move is a jump.

export class Film {
  #latest; // For each slot, the number of its latest change.
  #done = 0;
  #marks = [];
  #sheets = new Map();

  constructor({ look, frames, changes, images }) {
    Object.assign(this, { look, frames, changes, images, times: frames.time });
    this.last = frames.time.length - 1;
    this.#latest = new Int32Array(frames.count.reduce((most, count) => Math.max(most, count), 0));
  }

  /** Return the marks at a position between two frames. Those with a key glide. */
  marksAt(position) {
    const frame = Math.floor(position);
    const [marks, share] = [this.#sheet(frame), position - frame];
    if (share === 0) return marks;
    const targets = new Map();
    for (const mark of this.#sheet(frame + 1)) if (mark.key >= 0) targets.set(mark.key, mark);
    return marks.map((mark) => {
      const target = mark.key >= 0 && targets.get(mark.key);
      if (!target) return mark;
      const [right, down] = [target.x - mark.x, target.y - mark.y];
      if (Math.hypot(right, down) > FARTHEST_GLIDE * this.look.width) return mark;
      return { ...mark, x: mark.x + share * right, y: mark.y + share * down };
    });
  }

  async imageAt(frame) {
    if (!this.images.length) return null;
    const png = this.images.subarray(this.frames.end[frame - 1] ?? 0, this.frames.end[frame]);
    return createImageBitmap(new Blob([png], { type: "image/png" }));
  }

  /** Return the last frame that is not after `time`, or else the first. */
  frameAt(time) {
    return Math.max(
      lastAtMost(this.times.length, (frame) => this.times[frame], time),
      0,
    );
  }

  #sheet(frame) {
    if (!this.#sheets.has(frame)) {
      if (this.#sheets.size > 3) this.#sheets.delete(this.#sheets.keys().next().value);
      const count = this.frames.count[frame];
      if (count) this.#applyChanges(this.frames.end[frame]);
      this.#sheets.set(
        frame,
        Array.from({ length: count }, (_, slot) => this.#mark(slot)),
      );
    }
    return this.#sheets.get(frame);
  }

  #applyChanges(end) {
    const [slots, latest] = [this.changes.slot, this.#latest];
    for (let change = end < this.#done ? 0 : this.#done; change < end; change++) {
      latest[slots[change]] = change;
    }
    this.#done = end;
  }

  #mark(slot) {
    const change = this.#latest[slot];
    if (this.#marks[slot]?.change !== change) {
      const { x, y, u, v, amount, stamp, key, hidden } = this.changes;
      const { scale, stamps } = this.look;
      this.#marks[slot] = {
        change,
        x: x[change] / scale,
        y: y[change] / scale,
        u: u[change] / scale,
        v: v[change] / scale,
        amount: amount[change],
        stamp: stamps[stamp[change]],
        key: key[change],
        hidden: hidden[change],
      };
    }
    return this.#marks[slot];
  }
}

/** Return the last of `count` ascending values that is at most `limit`, or -1. */
export function lastAtMost(count, valueAt, limit) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (valueAt(middle) <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
