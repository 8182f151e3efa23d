// The timeline: its rows, the time in view, and what it says about that view.

/** With more processes or GPUs than this, lanes start folded. */
const MOST_UNFOLDED = 4;
const SHORTEST_VIEW_NS = 20;

const hull = (lanes) => [Math.min(...lanes.map(({ span }) => span[0])), Math.max(...lanes.map(({ span }) => span[1]))];

/** A lane on the page. Folded, a GPU shows only its busy and idle time, and a host nothing. */
class Row {
  constructor(lane, onToggle) {
    this.lane = lane;
    this.canvas = element("canvas", { role: "img", "aria-label": `Timeline of ${lane.label}` });
    const remark = element("small", lane.isGpu ? `${percent(lane.idle_share)} idle` : !lane.whole && "in part");
    const label = element("span", { title: lane.label }, lane.label);
    this.toggle = button(".disclose", { onclick: () => onToggle(this) }, label, remark);
    const tracks = lane.tracks.map(({ label }, at) => element(".track", label !== lane.tracks[at - 1]?.label && label));
    this.labels = element(".labels", this.toggle, tracks);
    this.node = element(lane.isGpu ? ".lane" : ".lane.of-host", this.labels, this.canvas);
  }

  unfold(isOpen) {
    this.isOpen = isOpen;
    this.top = !this.lane.isGpu || !isOpen ? COMPACT_HEIGHT : STATE_HEIGHT + 4;
    this.toggle.setAttribute("aria-expanded", isOpen);
    this.toggle.style.height = `${this.top}px`;
    this.node.classList.toggle("open", isOpen);
    this.node.style.height = `${this.top + (isOpen ? this.lane.tracks.length * TRACK_HEIGHT + 6 : 0)}px`;
  }

  trackAt(y) {
    return this.isOpen ? this.lane.tracks[Math.floor((y - this.top) / TRACK_HEIGHT)] : undefined;
  }

  paint(view, palette, outlined) {
    const [{ lane, top }, painter] = [this, new Painter(this.canvas, view, palette)];
    painter.grid();
    if (lane.isGpu) painter.state(lane, 2, top - 4);
    if (this.isOpen) {
      if (lane.isGpu && !lane.whole) painter.aggregated(lane, top, lane.tracks.length * TRACK_HEIGHT);
      const colours = lane.isGpu ? palette.spans : palette.calls;
      lane.tracks.forEach((track, at) => painter.track(track, top + at * TRACK_HEIGHT, colours));
    }
    if (outlined) painter.outline(outlined);
  }
}

class Timeline {
  constructor({ about, lanes }) {
    this.lanes = lanes.map((lane, at) => new Lane(about[at], lane));
    this.gpus = this.lanes.filter((lane) => lane.isGpu);
    this.home = hull(this.gpus.length ? this.gpus : this.lanes);
    this.bounds = hull(this.lanes);
    this.rows = this.lanes.map((lane) => new Row(lane, (row) => this.unfold(row, !row.isOpen)));
    this.onScreen = new Set();
    this.build();
    const fewLanes = (this.gpus.length || this.lanes.length) <= MOST_UNFOLDED;
    this.rows.forEach((row) => this.unfold(row, fewLanes));
    this.watch();
    listenToGestures(this);
    this.reset();
  }

  build() {
    const control = (label, title, onclick) => button(".control", { title, "aria-label": title, onclick }, label);
    this.position = element("output.position");
    this.resolution = element("p.note.resolution");
    this.axis = element("canvas", { "aria-hidden": "true" });
    this.band = element(".band", { hidden: "" });
    const scroller = element(".lanes", element(".lane.axis", element(".labels"), this.axis), this.rows.map((row) => row.node));
    this.frame = element(".frame", { tabindex: 0, role: "group", "aria-label": "Timeline", "aria-describedby": "keys" }, scroller, this.band);
    const used = CAUSES.filter(({ key }) => data.idle.total.causes_ns[key] > 0);
    const legend = this.gpus.length > 0 && element(".legend", element("span", swatch("busy"), "busy"),
      used.map(({ key, meaning }) => element("span", { title: meaning }, swatch(key), `idle: ${key}`)));
    const controls = element(".controls", this.position,
      control("−", "Zoom out", () => this.zoom(2)), control("+", "Zoom in", () => this.zoom(0.5)),
      control("Reset", "Reset the view", () => this.reset()));
    const keys = note({ id: "keys" }, "Drag to pan. Ctrl+wheel, Shift+drag or double-click to zoom. ",
      "Keys: + − zoom, ← → pan, 0 reset", data.top_gaps.length > 0 && ", N P next and previous top gap", ".");
    this.node = element(".card.timeline", element(".toolbar", legend, controls), this.frame, this.resolution, keys);
  }

  /** Only the rows on screen are painted, so hundreds of ranks cost no more than a few. */
  watch() {
    const rowOf = new Map(this.rows.map((row) => [row.node, row]));
    const observer = new IntersectionObserver((changes) => {
      changes.forEach(({ target, isIntersecting }) => this.onScreen[isIntersecting ? "add" : "delete"](rowOf.get(target)));
      this.repaint();
    }, { rootMargin: "100px" });
    this.rows.forEach((row) => observer.observe(row.node));
    new ResizeObserver(() => this.repaint()).observe(this.axis);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.recolour());
  }

  recolour() {
    this.palette = undefined;
    this.repaint();
  }

  repaint() {
    this.pending ??= requestAnimationFrame(() => {
      this.pending = undefined;
      this.palette ??= readPalette();
      new Painter(this.axis, this.view, this.palette).axis();
      const gap = data.top_gaps[this.gap];
      const outlined = (row) => row === this.rows[gap?.lane] && [gap.start, gap.start + gap.duration];
      this.onScreen.forEach((row) => row.paint(this.view, this.palette, outlined(row)));
    });
  }

  /** A process's host shows while one of its GPUs is unfolded. */
  unfold(row, isOpen) {
    row.unfold(isOpen);
    const ofProcess = this.rows.filter(({ lane }) => lane.process === row.lane.process);
    const host = ofProcess.find(({ lane }) => !lane.isGpu);
    if (host && row !== host) {
      host.node.hidden = !ofProcess.some((other) => other !== host && other.isOpen);
      host.unfold(!host.node.hidden);
    }
    this.repaint();
  }

  timeAt(part) {
    return this.view[0] + part * (this.view[1] - this.view[0]);
  }

  show(from, to) {
    const [low, high] = this.bounds;
    const length = Math.max(Math.min(to - from, high - low), SHORTEST_VIEW_NS, Math.abs(to) * 1e-13);
    from = clamp((from + to - length) / 2, low, Math.max(high - length, low));
    this.view = [from, from + length];
    const edges = this.view.map((time) => moment(time, length / 100, Math.max(-from, from + length)));
    this.position.textContent = `${edges.join(" to ")} (${duration(length)})`;
    this.resolution.replaceChildren(...this.describeResolution());
    this.repaint();
  }

  reset() {
    this.gap = undefined;
    this.show(...this.home);
  }

  /** The time at `part` of the way across stays where it is. */
  zoom(factor, part = 0.5) {
    const [fixed, length] = [this.timeAt(part), Math.max((this.view[1] - this.view[0]) * factor, SHORTEST_VIEW_NS)];
    this.show(fixed - part * length, fixed + (1 - part) * length);
  }

  pan(part) {
    this.show(this.timeAt(part), this.timeAt(1 + part));
  }

  frameTime(start, end) {
    const margin = (end - start) * 0.4;
    this.show(start - margin, end + margin);
  }

  showGap(at) {
    const gap = data.top_gaps[at];
    const row = this.rows[gap.lane];
    this.gap = at;
    this.unfold(row, true);
    this.frameTime(gap.start, gap.start + gap.duration);
    const scroller = row.node.parentNode;
    scroller.scrollTop = row.node.offsetTop - this.axis.clientHeight;
    this.node.scrollIntoView({ block: "nearest" });
    this.frame.focus({ preventScroll: true });
  }

  stepGap(step) {
    const count = data.top_gaps.length;
    if (count) this.showGap(this.gap === undefined ? 0 : (this.gap + step + count) % count);
  }

  describe(event, part) {
    const row = [...this.onScreen].find(({ canvas }) => canvas === event.target);
    const pixel = (this.view[1] - this.view[0]) / this.axis.clientWidth;
    return row?.lane.describe(row.trackAt(event.offsetY), this.timeAt(part), pixel);
  }

  describeResolution() {
    const [from, to] = this.view;
    const coarse = this.gpus.filter((lane) => !lane.isExact(from, to));
    const hosts = this.lanes.some((lane) => !lane.isGpu && !lane.whole)
      ? " A host shown in part has only its longest calls and ranges, and those near the top gaps." : "";
    if (!coarse.length) {
      return this.gpus.length ? [element("strong", "Exact."), ` The report holds every GPU operation in this view.${hosts}`] : [hosts];
    }
    const slice = duration(Math.max(...coarse.map((lane) => lane.slices.width)));
    const which = this.gpus.length > 1 ? ` in ${grouped(coarse.length)} of ${this.gpus.length} GPU lanes` : "";
    const { origin } = data.timeline;
    const [start, end] = origin ? [from, to].map((time) => BigInt(origin) + BigInt(Math.round(time))) : [];
    const rerun = origin && to - from < (this.home[1] - this.home[0]) / 2 &&
      [" For more detail here, run the report with ", element("code", `--start @${start} --end @${end}`), "."];
    const text = ` This view has slices of up to ${slice}${which}. Single operations are kept around the top gaps.${hosts}`;
    return [element("strong", "Aggregated."), text, ...(rerun || [])];
  }
}
