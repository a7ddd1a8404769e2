// A run's timeline: what its rows are, and what is said around them.

const PIECE_NAMES = {
  compute: 'Compute',
  transfer: 'Transfer',
  waiting: 'Waiting for others',
  call: 'Communication, waiting included',
  host: 'Host',
  idle: 'Waiting for its own streams',
  stuck: 'Never finished',
};

// In the order of rh_segment_kind.
const PIECE_KINDS = ['idle', 'host', 'waiting', 'stuck', 'call', 'transfer', 'compute'];

function swatch(kind) {
  if (kind === 'stop') return svg('path', {class: kind, d: 'M18.5 0v14'});
  return svg('rect', kind === 'critical' ? {class: kind, y: 6, width: 24, height: 3}
                                         : {class: kind, y: 1, width: 24, height: 12, rx: 2});
}

// What drawings refer to by id. Hatching tells waiting and hanging apart without colour.
function drawingPatterns() {
  const hatch = (name, angle) => svg('pattern',
      {id: `hatch-${name}`, width: 6, height: 6, patternUnits: 'userSpaceOnUse',
       patternTransform: `rotate(${angle})`},
      svg('rect', {width: 6, height: 6}), svg('rect', {width: 2, height: 6}));
  const arrow = id => svg('marker',
      {id, viewBox: '0 0 10 10', refX: 8, refY: 5, markerWidth: 10, markerHeight: 10,
       markerUnits: 'userSpaceOnUse', orient: 'auto'}, svg('path', {d: 'M0 0L10 5L0 10z'}));
  return svg('svg', {id: 'patterns', 'aria-hidden': true},
      svg('defs', {}, hatch('waiting', 45), hatch('stuck', -45), arrow('arrow'),
          arrow('arrow-cause')));
}

// A bar is an op, or a summary of `count` neighbours. Its `times` are [kind, length]: an op's follow
// each other, and a summary's are spread over it. html/timeline.c packs them.
function barsOf(timeline, packed) {
  const shapes = timeline.shapes.map(numbers => {
    const [thunk, device, bytes, isCritical, count, gap, length, ...rest] = numbers;
    const times = rest.flatMap((kind, i) => i % 2 ? [] : [[PIECE_KINDS[kind], rest[i + 1]]]);
    return {thunk: timeline.thunks[thunk], device, bytes, isCritical, count, gap, length, times};
  });
  return packed.map(places => {
    const bars = [];
    for (let i = 0, end = 0; i < places.length; i += 2) {
      const shape = shapes[places[i]];
      const start = end + shape.gap;
      end = start + shape.length;
      bars.push({shape, start, end, iteration: timeline.iterations[places[i + 1]]});
    }
    return bars;
  });
}

// The early steps of a long critical path were recorded only as sums, which make one summary.
function summedSteps(sums) {
  const total = key => sums.reduce((sum, row) => sum + row[key], 0);
  const times = sums.map(({activity, time_us: time}) =>
      [activity === 'communication' ? 'transfer' : activity, 1000 * time]);
  return {start: 0, end: 1000 * total('time_us'), shape: {count: total('calls'), times}};
}

function rowName(row) {
  const name = (row.stream ?? 'host') + (row.program ? ` (${row.program})` : '');
  if (row.lane) return `  #${row.lane + 1}${row.tracks > 1 ? ' and more' : ''}`;
  return row.tracks > 1 ? 'the others' : name;
}

// A row has a `name`, and the first of several a `heading`.
function headed(heading, rows) {
  return rows.map((row, i) => ({...row, heading: !i && heading}));
}

function rowsOfClass(deviceClass, isOverview) {
  const devices = deviceClass.devices.replace(/ \(\d+ in all\)/, '');
  const rows = deviceClass.rows.filter(row => row.is_overview === isOverview)
      .map(row => ({...row, deviceClass, name: isOverview ? devices : rowName(row)}));
  const {count, is_culprit: isCulprit} = deviceClass;
  const text = capitalised(devices) + (count > 1 ? ` · ${countText(count)} alike` : '');
  return isOverview ? rows : headed({text, isCulprit}, rows);
}

// Among classes of several devices a culprit is hard to find, so it goes first.
function readTimeline({timeline, summed_steps: sums}, clock) {
  const {classes} = timeline;
  const isMany = classes.some(one => one.count > 1);
  const ordered = [...classes].sort((a, b) => isMany ? b.is_culprit - a.is_culprit : 0);
  const overview = headed({text: 'Overview'}, classes.flatMap(one => rowsOfClass(one, true)));
  const unseen = timeline.unseen ? [{
    heading: {text: `${capitalised(timeline.unseen)} · no op recorded`, isCulprit: true},
    name: '', bars: [],
  }] : [];
  const path = (timeline.path.length || !sums.length ? timeline.path : [{bars: []}])
      .map(row => ({...row, name: 'critical path'}));
  const rows = [...path, ...overview, ...unseen, ...ordered.flatMap(one => rowsOfClass(one, false))];
  barsOf(timeline, rows.map(row => row.bars))
      .forEach((bars, i) => Object.assign(rows[i], {bars, clock}));
  if (sums.length) rows[0].bars.unshift(summedSteps(sums));
  return {
    rows,
    length: Math.max(timeline.horizon, 1),
    stop: timeline.horizon > timeline.last ? timeline.last : null,
  };
}

function barTitle(row, {shape: {thunk, count}}) {
  if (!thunk) return `${countText(count, 'step')}, recorded only as sums`;
  if (count > 1) return row.tracks > 1 ? 'Several ops' : countText(count, 'op');
  const isLaunch = !row.deviceClass && thunk.role === 'host' && thunk.kind !== 'sleep';
  return (isLaunch ? 'host, launching ' : '') + thunkText(thunk);
}

function barFacts(row, bar) {
  const {thunk, count, bytes, times, isCritical} = bar.shape;
  const others = (row.deviceClass?.count ?? 1) - 1;
  const device = row.deviceClass?.first_devices[0] ?? bar.shape.device;
  return [
    thunk && count > 1 && ['Longest', thunkText(thunk)],
    thunk && ['Line', thunk.line + (bar.iteration ? `, iteration ${bar.iteration}` : '')],
    thunk && ['Device', device + (others ? `, for ${countText(others, 'other')} too` : '')],
    bytes && ['Size', sizeText(bytes)],
    ['Start', timeText(bar.start, 7)],
    count > 1 && ['End', timeText(bar.end, 7)],
    ...times.map(([kind, time]) => kind === 'stuck' && count === 1
        ? ['End', 'never' + (row.queued ? `; ${countText(row.queued, 'op')} queued behind it` : '')]
        : [PIECE_NAMES[kind], timeText(time)]),
    isCritical && ['Critical', count > 1 ? 'in part' : others ? 'yes, on one of these devices' : 'yes'],
    ['Clock', clockText(row.clock)],
  ];
}

function timelineNotes(run, detail, model) {
  const {timeline, facts: [facts]} = detail;
  const drawn = timeline.classes.reduce((sum, one) => sum + one.count, 0);
  const {length: classCount} = timeline.classes;
  return [
    drawn > classCount &&
        `${countText(drawn, 'device')} are in ${countText(classCount)} ` +
        `${classCount > 1 ? 'classes' : 'class'}: the devices of a class ran the same ops ` +
        (timeline.spread ? `within ${timeText(timeline.spread)} of the one drawn.`
                         : 'at the same times.'),
    timeline.sample && `Of ${countText(facts.op_count, 'op')} the run kept ${timeline.sample}. ` +
        (timeline.unseen || timeline.classes.some(one => one.is_culprit)
            ? 'So a culprit’s empty row, or its empty start, need not mean that it was idle. '
            : '') + 'To draw the rest, run it again with --record all.',
    timeline.devices_left_out &&
        `There is no room for ${countText(timeline.devices_left_out, 'further device')}.`,
    model.rows.some(row => row.tracks > 1) &&
        'A row for several streams shows compute over transfers, and transfers over waiting.',
    timeline.summary_span != null &&
        `Ops within ${timeText(timeline.summary_span, 2)} of each other are summed up, and drawn ` +
        `as shares of their time. ` +
        `‘rehearse show ${run.run.slice(0, 8)} --trace trace.json’ has each.`,
    detail.summed_steps.length && 'The early steps of the critical path were recorded only as ' +
        'sums, so they are drawn as shares, and no op is underlined for them.',
    model.rows.some(row => row.lane) &&
        'Calls in one group run at once, so their stream has further lanes: #2 and so on.',
    !timeline.path.length && run.clock !== 'simulated' &&
        'Only a simulated run has a critical path.',
  ].filter(Boolean);
}

// The legend, the buttons and the drawing.
function timelineFigure(model, title) {
  const shapes = distinct(model.rows.flatMap(row => row.bars.map(bar => bar.shape)));
  const kinds = new Set(shapes.flatMap(shape => shape.times.map(([kind]) => kind)));
  const key = Object.entries(PIECE_NAMES).filter(([kind]) => kinds.has(kind));
  if (shapes.some(shape => shape.isCritical)) key.push(['critical', 'On the critical path']);
  if (model.stop != null) key.push(['stop', 'The last thing that happened']);
  if (model.range) key.push(['range', 'Likely end']);
  const view = new TimelineView(model, title);
  return [
    html('div', {class: 'controls'}, legend(key.map(([kind, name]) => [swatch(kind), name])),
        steerTimeline(view)),
    view.node,
  ];
}

function timelinePart(run, detail) {
  const title = ['Timeline ', clockBadge(run.clock)];
  const model = readTimeline(detail, run.clock);
  if (!model.rows.some(row => row.deviceClass && row.bars.length)) {
    return part('timeline', title, emptyState(detail.facts[0].op_count
        ? 'None of this run’s ops can be drawn: they were not kept, or never started.'
        : 'No op was recorded: the run stopped before one ended, or it is a benchmark’s row.'));
  }
  return part('timeline', title,
      timelineFigure(model,
          run.clock === 'simulated' ? 'Simulated time' : `Time, ${clockText(run.clock)}`),
      note('Drag to move. Ctrl and the wheel, or a double click, zoom. With the focus on it, the ' +
           'arrow keys go from op to op, + and − zoom, and 0 shows all.'),
      html('ul', {class: 'note'},
          timelineNotes(run, detail, model).map(text => html('li', {}, text))));
}
