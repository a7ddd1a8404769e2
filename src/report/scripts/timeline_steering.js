// Pointer and keyboard on a timeline.

const NEAR_PIXELS = 4;

function distanceTo(bar, time) {
  return Math.max(bar.start - time, time - bar.end, 0);
}

function nearestBar(row, time) {
  return row.bars.reduce((a, b) => distanceTo(b, time) < distanceTo(a, time) ? b : a);
}

function describeBar(view, {row, bar}, x, y) {
  showTooltip(x, y, barTitle(row, bar), barFacts(row, bar));
}

// Puts the cursor on a bar, and brings that into view.
function chooseBar(view, row, bar) {
  view.cursor = {row, bar};
  const length = view.to - view.from;
  const isSeen = bar.end > view.from && bar.start < view.to;
  view.show(isSeen ? view.from : bar.start - length / 2, length);
  view.plot.querySelector('.cursor').scrollIntoView({block: 'nearest'});
  // After the scrolling, which hides tooltips.
  requestAnimationFrame(() => {
    const place = view.plot.querySelector('.cursor')?.getBoundingClientRect();
    if (place) describeBar(view, {row, bar}, place.left, place.bottom - 8);
  });
}

function moveCursor(view, along, across) {
  const rows = view.model.rows.filter(row => row.bars.length);
  if (!view.cursor) return chooseBar(view, rows[0], nearestBar(rows[0], view.from));
  const {bar} = view.cursor;
  const row = rows[clamp(rows.indexOf(view.cursor.row) + across, 0, rows.length - 1)];
  const next = row === view.cursor.row
      ? row.bars[clamp(row.bars.indexOf(bar) + along, 0, row.bars.length - 1)]
      : nearestBar(row, (bar.start + bar.end) / 2);
  return chooseBar(view, row, next);
}

function steerByKeys(view) {
  const zoom = factor => {
    const bar = view.cursor?.bar;
    view.zoom(factor, bar && clamp((bar.start + bar.end) / 2, view.from, view.to));
  };
  const leave = () => {
    view.cursor = null;
    view.draw();
    hideTooltip();
  };
  const actions = {
    ArrowLeft: () => moveCursor(view, -1, 0),
    ArrowRight: () => moveCursor(view, 1, 0),
    ArrowUp: () => moveCursor(view, 0, -1),
    ArrowDown: () => moveCursor(view, 0, 1),
    Home: () => moveCursor(view, -Infinity, 0),
    End: () => moveCursor(view, Infinity, 0),
    '+': () => zoom(2),
    '=': () => zoom(2),
    '-': () => zoom(1 / 2),
    0: () => view.show(0, Infinity),
    Escape: leave,
  };
  view.node.addEventListener('blur', leave);
  view.node.addEventListener('keydown', event => {
    if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key]();
  });
}

function steerByPointer(view) {
  const {plot} = view;
  const xOf = event => event.clientX - plot.getBoundingClientRect().left;
  let held = null; // the time under the pointer, while it drags
  const hover = event => {
    const y = event.clientY - plot.getBoundingClientRect().top;
    const time = view.timeAt(xOf(event));
    const row = view.model.rows.find(({top, pitch}) => y >= top && y < top + pitch);
    const bar = row?.bars.length && xOf(event) > view.left - NEAR_PIXELS && nearestBar(row, time);
    if (bar && distanceTo(bar, time) <= view.timeAt(xOf(event) + NEAR_PIXELS) - time)
      describeBar(view, {row, bar}, event.clientX, event.clientY);
    else
      hideTooltip();
  };
  fill(plot, {
    pointerdown: event => {
      held = view.timeAt(xOf(event));
      plot.setPointerCapture(event.pointerId);
      hover(event);
    },
    pointermove: event => {
      if (held != null) view.show(view.from + held - view.timeAt(xOf(event)), view.to - view.from);
      hover(event);
    },
    lostpointercapture: () => held = null,
    // A finger leaves as soon as it is lifted, and has yet to read the tooltip.
    pointerleave: event => event.pointerType === 'touch' || hideTooltip(),
    dblclick: event => view.zoom(event.shiftKey ? 1 / 3 : 3, view.timeAt(xOf(event))),
    wheel: event => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      view.zoom(2 ** (-clamp(event.deltaY, -50, 50) / 100), view.timeAt(xOf(event)));
    },
  }, []);
}

// Returns the buttons.
function steerTimeline(view) {
  steerByKeys(view);
  steerByPointer(view);
  const button = (text, label, click) => html('button', {'aria-label': label, click}, text);
  return html('div', {class: 'buttons'},
      button('+', 'Zoom in', () => view.zoom(2)),
      button('−', 'Zoom out', () => view.zoom(1 / 2)),
      button('Show all', null, () => view.show(0, Infinity)));
}
