// A chart of lines. A series is {name, isSimulated, style, points}, and a point {x, y, text}, with
// perhaps a `low` and a `high`. An axis is {title, text, isLog}. x may have `ticks`, `marks` and
// `changes`, and `isListed` if its values are places in a list. y may have a `reference`, and
// `isClose` if it need not start at zero.

const MOST_SERIES = 6;
const MARGIN = {left: 52, right: 22, top: 28, bottom: 44};

// Shape tells series apart as well as colour.
const MARKERS = [
  'm-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0', 'm-3 -3h6v6h-6z', 'm0 -4.5l4 7.5h-8z',
  'm0 -4.5l4.5 4.5l-4.5 4.5l-4.5 -4.5z', 'm0 4.5l4 -7.5h-8z', 'm4.5 0l-7.5 4v-8z',
];

// In portions that one chart can tell apart, each series with its style.
function portionsOf(series) {
  const styled = series.map((one, i) =>
      ({...one, style: i % MOST_SERIES, portion: i / MOST_SERIES}));
  return groupsOf(styled, one => Math.floor(one.portion));
}

// The places whose markers would not run together.
function spacedOut(places) {
  let last = [-Infinity, 0];
  return places.filter(at => Math.hypot(at[0] - last[0], at[1] - last[1]) > 12 && (last = at));
}

// A prediction is dashed and hollow.
function seriesDrawing(series, places, marked = spacedOut(places), whiskers = '') {
  return svg('g', {class: `series series-${series.style} ${series.isSimulated ? 'simulated' : ''}`},
      svg('path', {class: 'curve', d: `M${places.join('L')}`}),
      whiskers && svg('path', {class: 'whiskers', d: whiskers}),
      svg('path', {class: 'markers',
          d: marked.map(at => `M${at}${MARKERS[series.style]}`).join('')}));
}

// From values to pixels. A single value stands in the middle.
function scaleOf(isLog, low, high, from, to) {
  const bend = isLog ? Math.log : Number;
  const share = value => low === high ? 0.5 : (bend(value) - bend(low)) / (bend(high) - bend(low));
  return value => Math.round(10 * (from + (to - from) * share(value))) / 10;
}

// They reach past the values.
function verticalTicks(axis, values, count) {
  const most = Math.max(...values, axis.reference ?? 0) || 1;
  if (axis.isLog) {
    const least = Math.min(...values, axis.reference ?? Infinity);
    const base = most / least <= 32 ? 2 : 10;
    const power = value => Math.log(value) / Math.log(base);
    const first = Math.floor(power(least));
    return Array.from({length: Math.ceil(power(most)) - first + 1}, (_, i) => base ** (first + i));
  }
  // A close axis still spans a tenth, so that noise looks small.
  const least = axis.isClose ? Math.min(...values, 0.9 * most) : 0;
  const ticks = ticksOf(least, most, count);
  const step = ticks.length > 1 ? ticks[1] - ticks[0] : most - least;
  return [...ticks[0] > least ? [Math.max(ticks[0] - step, 0)] : [], ...ticks,
          ...ticks.at(-1) < most ? [ticks.at(-1) + step] : []];
}

// Those whose labels do not touch. In a list the last matters most, so it starts from there.
function horizontalTicks(axis, values, xOf) {
  const [ticks, sign] = axis.isListed ? [[...values].reverse(), -1] : [axis.ticks ?? values, 1];
  let taken = -Infinity;
  return ticks.filter(value => {
    const half = axis.text(value).length * LETTER_WIDTH / 2 + (axis.isListed ? 4 : 8);
    if (sign * xOf(value) - half < taken) return false;
    taken = sign * xOf(value) + half;
    return true;
  });
}

function chartDrawing({x, y, series, height}, values, xOf, width) {
  const bottom = height - MARGIN.bottom;
  const right = width - MARGIN.right;
  const rungs = verticalTicks(y, series.flatMap(one => one.points)
      .flatMap(point => [point.low ?? point.y, point.high ?? point.y]), height / 60);
  const yOf = scaleOf(y.isLog, rungs[0], rungs.at(-1), bottom, MARGIN.top);
  const ticks = horizontalTicks(x, values, xOf);
  const level = value => `M${MARGIN.left} ${Math.round(yOf(value)) + 0.5}H${right}`;
  const upright = value => `M${Math.round(xOf(value)) + 0.5} ${MARGIN.top}V${bottom + 4}`;
  const text = (kind, left, top, anchor, words) =>
      svg('text', {class: kind, x: left, y: top, 'text-anchor': anchor}, words);
  const whiskers = points => points.filter(point => point.low < point.high).map(point =>
    `M${xOf(point.x) - 3} ${yOf(point.low)}h6h-3V${yOf(point.high)}h-3h6`).join('');
  return [
    svg('path', {class: 'grid', d: rungs.map(level).join('') + ticks.map(upright).join('')}),
    svg('path', {class: 'baseline', d: level(y.reference ?? rungs[0])}),
    rungs.map(value => text('tick', MARGIN.left - 8, yOf(value) + 4, 'end', y.text(value))),
    ticks.map(value => text('tick', xOf(value), bottom + 18, 'middle', x.text(value))),
    text('axis-title', 0, 13, 'start', y.title),
    text('axis-title', (MARGIN.left + right) / 2, height - 6, 'middle',
        cutText(x.title, width - 60)),
    x.changes?.map(value => svg('path', {class: 'change', d: upright(value)})),
    series.map(one => {
      const places = one.points.map(point => [xOf(point.x), yOf(point.y)]);
      return seriesDrawing(one, places, spacedOut(places), whiskers(one.points));
    }),
    x.marks?.map(mark => text('culprit', xOf(mark.x), bottom + 4, 'middle', '✕')),
  ];
}

function chart(plan) {
  const {x, series, height} = plan;
  const marks = x.marks ?? [];
  const values = distinct([...series.flatMap(one => one.points), ...marks].map(point => point.x))
      .sort((a, b) => a - b);
  const plot = svg('svg', {height});
  const cursor = svg('path', {class: 'stop'});
  let xOf;
  let chosen = -1;
  const choose = index => {
    const value = values[chosen = clamp(index, 0, values.length - 1)];
    const {left, top} = plot.getBoundingClientRect();
    const rows = (name, points) =>
        points.filter(point => point.x === value).map(point => [name ?? point.name, point.text]);
    cursor.setAttribute('d', `M${xOf(value)} ${MARGIN.top}V${height - MARGIN.bottom}`);
    showTooltip(left + xOf(value), top + MARGIN.top, `${x.name} ${x.text(value)}`,
        [...series.flatMap(one => rows(one.name, one.points)), ...rows(null, marks)]);
  };
  const hover = event => {
    const gaps = values.map(
        value => Math.abs(plot.getBoundingClientRect().left + xOf(value) - event.clientX));
    choose(gaps.indexOf(Math.min(...gaps)));
  };
  const leave = event => {
    if (event.pointerType === 'touch') return;
    cursor.removeAttribute('d');
    hideTooltip();
  };
  const keydown = event => {
    const step = {ArrowLeft: -1, ArrowRight: 1}[event.key];
    if (step) choose(chosen + step);
    if (event.key === 'Escape') leave(event);
  };
  const node = html('div', {
    class: 'chart', tabindex: 0, role: 'application',
    'aria-label': `${plan.y.title} against ${x.title}. The arrow keys read its points.`,
    pointermove: hover, pointerdown: hover, pointerleave: leave, blur: leave, keydown,
  }, plot);
  return whenSized(node, width => {
    const inset = x.isListed ? Math.max((width - MARGIN.left) / values.length / 2, 20) : 8;
    xOf = scaleOf(x.isLog, values[0], values.at(-1), MARGIN.left + inset,
        width - MARGIN.right - inset);
    cursor.removeAttribute('d');
    refill(plot, chartDrawing(plan, values, xOf, width), cursor);
  });
}

function seriesLegend(series) {
  return legend(series.map(one => [seriesDrawing(one, [[0, 7], [26, 7]], [[13, 7]]), one.name]));
}

// The same numbers, for copying and for those who cannot see the chart.
function numbersOf(x, series) {
  const rows = series.flatMap(one => one.points.map(point => ({...point, name: one.name})));
  const columns = [['Series', row => row.name, 'wide'], [x.name, row => x.text(row.x), 'number'],
                   ['Value', row => row.text, 'number']];
  const open = ({target}) =>
      target.childElementCount === 1 && target.append(table('Numbers', columns, rows));
  return html('details', {toggle: open}, html('summary', {}, 'The numbers'));
}
