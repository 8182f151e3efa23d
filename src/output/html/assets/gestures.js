// Pointer and keyboard control of the timeline.

const KEYS = new Map([
  ...["+", "=", "w"].map((key) => [key, (timeline) => timeline.zoom(0.5)]),
  ...["-", "s"].map((key) => [key, (timeline) => timeline.zoom(2)]),
  ...["arrowleft", "a"].map((key) => [key, (timeline) => timeline.pan(-0.2)]),
  ...["arrowright", "d"].map((key) => [key, (timeline) => timeline.pan(0.2)]),
  ...["0", "home"].map((key) => [key, (timeline) => timeline.reset()]),
  ["n", (timeline) => timeline.stepGap(1)],
  ["p", (timeline) => timeline.stepGap(-1)],
]);

function listenToKeys(timeline) {
  timeline.frame.onkeydown = (event) => {
    const act = !(event.ctrlKey || event.metaKey || event.altKey) && KEYS.get(event.key.toLowerCase());
    if (!act) return;
    event.preventDefault();
    act(timeline);
  };
}

/** A drag pans; with Shift, or on the axis, it chooses the time to zoom to. */
function listenToDrags(timeline, place) {
  const { frame, band, axis } = timeline;
  let drag;
  frame.onpointerdown = (event) => {
    if (event.button !== 0 || event.target.tagName !== "CANVAS") return;
    event.target.setPointerCapture(event.pointerId);
    drag = { first: place(event), last: place(event), selects: event.shiftKey || event.target === axis };
  };
  frame.onpointermove = (event) => {
    showTooltip(event, !drag && timeline.describe(event, place(event))?.lines);
    if (!drag) return;
    if (!drag.selects) timeline.pan(drag.last - place(event));
    drag.last = place(event);
    band.hidden = !drag.selects;
    band.style.left = `${axis.offsetLeft + Math.min(drag.first, drag.last) * axis.clientWidth}px`;
    band.style.width = `${Math.abs(drag.last - drag.first) * axis.clientWidth}px`;
    const [from, to] = timeline.view;
    if (drag.selects) showTooltip(event, [duration(Math.abs(drag.last - drag.first) * (to - from))]);
  };
  frame.onpointerup = frame.onpointercancel = () => {
    if (drag?.selects && Math.abs(drag.last - drag.first) * axis.clientWidth > 4) {
      timeline.show(...[drag.first, drag.last].sort((a, b) => a - b).map((part) => timeline.timeAt(part)));
    }
    [drag, band.hidden] = [undefined, true];
  };
  frame.onpointerleave = (event) => showTooltip(event, null);
}

function listenToGestures(timeline) {
  /** How far across the view the pointer is, from 0 to 1. */
  const place = (event) => {
    const { left, width } = timeline.axis.getBoundingClientRect();
    return (event.clientX - left) / width;
  };
  listenToKeys(timeline);
  listenToDrags(timeline, place);
  // A plain wheel still scrolls the page. A pinch arrives as a wheel with Ctrl.
  timeline.frame.addEventListener("wheel", (event) => {
    const pixels = event.deltaMode ? 30 : 1;
    if (event.ctrlKey || event.metaKey) timeline.zoom(Math.exp(clamp(event.deltaY * pixels, -50, 50) / 100), place(event));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) timeline.pan((event.deltaX * pixels) / timeline.axis.clientWidth);
    else return;
    event.preventDefault();
  }, { passive: false });
  timeline.frame.ondblclick = (event) => {
    if (event.target.tagName !== "CANVAS") return;
    const found = timeline.describe(event, place(event));
    if (found) timeline.frameTime(found.start, found.end);
    else timeline.zoom(0.25, place(event));
  };
}
