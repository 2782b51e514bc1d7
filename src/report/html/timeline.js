// The timeline of a trace. A frame costs a few binary searches for each pixel, however many launches there are.
(() => {
  "use strict";

  /**
   * Work in order of its start. Times are in nanoseconds.
   * @typedef {object} Lane
   * @property {string} title
   * @property {number} height In pixels.
   * @property {Float64Array} starts
   * @property {Float64Array} ends
   * @property {Float64Array} reach The latest end up to and including each item.
   * @property {Float64Array} busy The time covered up to each item's `reach`.
   * @property {Uint32Array} names
   */
  /**
   * What timeline_data.cpp writes.
   * @typedef {object} Data
   * @property {{text: string, ink: string}[]} names
   * @property {{title: string, host?: boolean, count: number, work: string}[]} lanes
   * @property {[number, number]} steady
   */

  const GUTTER = 150;
  const AXIS = 24;
  const HOST_LANE = 24;
  /** In pixels: an item this wide has room for a label. */
  const LABELLED = 40;
  const NARROWEST_NS = 50;

  /**
   * @param {Data["lanes"][0]} packed
   * @param {number} height
   * @returns {Lane}
   */
  function unpack({ title, count, work }, height) {
    const bytes = atob(work);
    let at = 0;
    const next = () => {
      let value = 0;
      for (let scale = 1; ; scale *= 128) {
        const byte = bytes.charCodeAt(at++);
        value += (byte & 127) * scale;
        if (!(byte & 128)) return value;
      }
    };
    const [starts, ends, reach, busy] = [0, 0, 0, 0].map(() => new Float64Array(count));
    const names = new Uint32Array(count);
    for (let i = 0, start = 0, reached = 0, covered = 0; i < count; i++) {
      starts[i] = start += next();
      ends[i] = start + next();
      names[i] = next();
      busy[i] = covered += Math.max(0, ends[i] - Math.max(start, reached));
      reach[i] = reached = Math.max(reached, ends[i]);
    }
    return { title, height, starts, ends, reach, busy, names };
  }

  /**
   * How many of the ascending `values` are at most `limit`.
   * @param {Float64Array} values
   * @param {number} limit
   * @returns {number}
   */
  function countUpTo(values, limit) {
    let low = 0;
    for (let high = values.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (values[middle] <= limit) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * @param {Lane} lane
   * @param {number} time
   * @returns {number}
   */
  function busyUntil(lane, time) {
    const last = countUpTo(lane.starts, time) - 1;
    return last < 0 ? 0 : lane.busy[last] - Math.max(0, lane.reach[last] - time);
  }

  /**
   * With enough digits to show a difference of `step`.
   * @param {number} time
   * @param {number} step
   * @param {number} largest Chooses the unit.
   * @returns {string}
   */
  function timeText(time, step = time / 100, largest = time) {
    const power = Math.min(3, Math.max(0, Math.floor(Math.log10(largest) / 3)));
    const digits = Math.min(3 * power, Math.max(0, Math.ceil(3 * power - Math.log10(step) - 1e-9)));
    return `${(time / 1000 ** power).toFixed(digits)} ${["ns", "us", "ms", "s"][power]}`;
  }

  class Timeline {
    /** @param {Element} box */
    constructor(box) {
      /** @type {Data} */
      this.data = JSON.parse(box.getElementsByTagName("script")[0].text);
      const deviceLane = this.data.lanes.filter((lane) => !lane.host).length > 4 ? 32 : 64;
      this.lanes = this.data.lanes.map((lane) => unpack(lane, lane.host ? HOST_LANE : deviceLane));
      /** Where each lane starts, and then where the last one ends. */
      this.tops = new Float64Array(this.lanes.length + 1).fill(AXIS);
      this.lanes.forEach((lane, index) => (this.tops[index + 1] = this.tops[index] + lane.height));
      this.canvas = box.getElementsByTagName("canvas")[0];
      this.pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
      this.pointed = box.getElementsByTagName("output")[0];
      this.range = box.getElementsByClassName("range")[0];
      this.end = Math.max(NARROWEST_NS, ...this.lanes.map((lane) => lane.reach[lane.reach.length - 1]));
      this.from = 0;
      this.span = this.end;
      /** @type {Map<string, string>} */
      this.inks = new Map();
    }

    /** @returns {number} */
    get width() {
      return Math.max(1, this.canvas.clientWidth - GUTTER);
    }

    /**
     * @param {number} x
     * @returns {number}
     */
    timeAt(x) {
      return this.from + ((x - GUTTER) / this.width) * this.span;
    }

    /**
     * @param {number} time
     * @returns {number}
     */
    xOf(time) {
      return GUTTER + this.width * Math.min(1, Math.max(0, (time - this.from) / this.span));
    }

    /**
     * Paints with one of the page's colours, which only an element can resolve for the theme.
     * @param {string} name
     */
    ink(name) {
      if (!this.inks.has(name)) {
        this.canvas.style.color = `var(--${name})`;
        this.inks.set(name, getComputedStyle(this.canvas).color);
      }
      this.pen.fillStyle = this.inks.get(name) || "";
    }

    /**
     * @param {number} from
     * @param {number} span
     */
    show(from, span) {
      this.span = Math.min(this.end, Math.max(NARROWEST_NS, span));
      this.from = Math.min(this.end - this.span, Math.max(0, from));
      this.draw();
    }

    /**
     * @param {number} factor Above 1 zooms in.
     * @param {number} fixed The time that stays in its place.
     */
    zoom(factor, fixed = this.from + this.span / 2) {
      const span = Math.min(this.end, Math.max(NARROWEST_NS, this.span / factor));
      this.show(fixed - ((fixed - this.from) * span) / this.span, span);
    }

    draw() {
      const height = this.tops[this.lanes.length];
      this.canvas.style.height = `${height}px`;
      this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
      this.canvas.height = height * devicePixelRatio;
      this.pen.scale(devicePixelRatio, devicePixelRatio);
      this.pen.font = "12px system-ui, sans-serif";
      const [first, last] = this.data.steady.map((time) => this.xOf(time));
      this.ink("ground");
      this.pen.fillRect(first, AXIS, last - first, height);
      this.drawAxis(height);
      this.lanes.forEach((lane, index) => this.drawLane(lane, this.tops[index] + 4));
      this.range.textContent = `${timeText(this.span)} of ${timeText(this.end)}`;
    }

    /** @param {number} height */
    drawAxis(height) {
      const least = (this.span * 120) / this.width;
      const power = 10 ** Math.floor(Math.log10(least));
      const step = power * ([1, 2, 5].find((factor) => factor * power >= least) || 10);
      for (let i = Math.ceil(this.from / step); i * step < this.from + this.span; i++) {
        const x = Math.round(this.xOf(i * step));
        const text = timeText(i * step, step, this.from + this.span);
        this.ink("grid");
        this.pen.fillRect(x, 4, 1, height);
        this.ink("faint");
        if (x + 4 + this.pen.measureText(text).width < GUTTER + this.width) this.pen.fillText(text, x + 4, 15);
      }
    }

    /**
     * @param {Lane} lane
     * @param {number} top
     */
    drawLane(lane, top) {
      const height = lane.height - 8;
      const width = this.width;
      const first = countUpTo(lane.reach, this.from);
      const last = countUpTo(lane.starts, this.from + this.span);
      this.ink("faint");
      this.pen.fillText(lane.title, 0, top + height / 2 + 4, GUTTER - 8);
      if (last - first <= width / 2) {
        for (let i = first; i < last; i++) {
          if (lane.ends[i] >= this.from) this.drawItem(lane, i, top, height);
        }
        return;
      }
      // Too many to tell apart: a column's height is the share of its time that was busy.
      const pixel = this.span / width;
      for (let x = 0; x < width; x++) {
        const time = this.from + x * pixel;
        const share = (busyUntil(lane, time + pixel) - busyUntil(lane, time)) / pixel;
        if (share <= 0) continue;
        // Any one moment of the column picks an item with a chance in proportion to its length.
        const item = countUpTo(lane.busy, busyUntil(lane, time + pixel / 2));
        const filled = Math.max(2, share * height);
        this.ink(this.data.names[lane.names[Math.min(item, lane.names.length - 1)]].ink);
        this.pen.fillRect(GUTTER + x, top + height - filled, 1, filled);
      }
      // Among them, those that are wide enough still get their labels. Each covers one of these moments.
      for (let x = 0, drawn = -1; x < width; x += LABELLED) {
        const item = countUpTo(lane.reach, this.from + x * pixel);
        if (item !== drawn && item < last && lane.ends[item] - lane.starts[item] >= LABELLED * pixel)
          this.drawItem(lane, (drawn = item), top, height);
      }
    }

    /**
     * @param {Lane} lane
     * @param {number} item
     * @param {number} top
     * @param {number} height
     */
    drawItem(lane, item, top, height) {
      const { text, ink } = this.data.names[lane.names[item]];
      const left = this.xOf(lane.starts[item]);
      const width = this.xOf(lane.ends[item]) - left;
      this.ink(ink);
      this.pen.fillRect(left, top, Math.max(1, width > 4 ? width - 1 : width), height);
      if (width < LABELLED) return;
      const letters = Math.floor((width - 10) / 7.5);
      this.ink("paper");
      const shown = text.length > letters ? `${text.slice(0, letters - 1)}\u2026` : text;
      this.pen.fillText(shown, left + 4, top + height / 2 + 4);
    }

    /** @param {MouseEvent} event */
    point(event) {
      const lane = this.lanes[countUpTo(this.tops, event.offsetY) - 1];
      this.pointed.textContent = "";
      if (!lane || event.offsetX < GUTTER) return;
      const item = countUpTo(lane.reach, this.timeAt(event.offsetX - 1));
      if (item === lane.starts.length || lane.starts[item] > this.timeAt(event.offsetX + 1)) return;
      const duration = lane.ends[item] - lane.starts[item];
      this.pointed.textContent = `${timeText(duration)} at ${timeText(lane.starts[item], duration / 10)}: ${
        this.data.names[lane.names[item]].text}`;
    }
  }

  /** @param {Element} box */
  function start(box) {
    const timeline = new Timeline(box);
    const { canvas, data } = timeline;
    const showSteady = () => timeline.show(data.steady[0], data.steady[1] - data.steady[0]);
    const actions = [() => timeline.zoom(4), () => timeline.zoom(1 / 4), showSteady, () => timeline.show(0, Infinity)];
    box.querySelectorAll("button").forEach((button, index) => button.addEventListener("click", actions[index]));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      timeline.zoom(2 ** (-Math.max(-120, Math.min(120, event.deltaY)) / 200), timeline.timeAt(event.offsetX));
    }, { passive: false });
    canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
    canvas.addEventListener("pointermove", (event) => {
      if (event.buttons) timeline.show(timeline.timeAt(GUTTER - event.movementX), timeline.span);
      timeline.point(event);
    });
    const repaint = () => {
      timeline.inks.clear();
      timeline.draw();
    };
    addEventListener("resize", repaint);
    addEventListener("theme", repaint);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
    showSteady();
  }

  addEventListener("DOMContentLoaded", () => document.querySelectorAll(".timeline").forEach(start));
})();
