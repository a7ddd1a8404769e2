// A run's timeline: what its rows are, and what is said around them.

const PIECE_NAMES = {
  compute: 'Compute',
  transfer: 'Transfer',
  waiting: 'Waiting',
  call: 'Communication, waiting included',
  host: 'Host',
  stuck: 'Never finished',
};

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

// Each is [kind, start, end].
function piecesOf(bar, isOnPath) {
  const {thunk: {role}, start, arrived, end} = bar;
  if (bar.isStuck) return [['stuck', start, end]];
  if (role === 'waiting' && end === start) return [];
  if (role !== 'communication') return [[role, start, end]];
  if (isOnPath) return [['transfer', start, end]];
  if (arrived == null) return [['call', start, end]];
  const transfer = ['transfer', arrived, end];
  return arrived > start ? [['waiting', start, arrived], transfer] : [transfer];
}

// Among folded devices a culprit or a straggler is hard to find, so it goes first.
function foldsInOrder({folds}) {
  const rank = fold => fold.is_culprit ? 0
      : fold.tracks.some(track => track.bars.some(bar => bar.at(-1))) ? 1 : 2;
  return folds.some(fold => fold.count > 1) ? [...folds].sort((a, b) => rank(a) - rank(b)) : folds;
}

// Times count from the first op's start.
function readTimeline(timeline) {
  const tracks = [...timeline.path, ...timeline.folds.flatMap(fold => fold.tracks)];
  const origin = Math.min(timeline.last, ...tracks.map(track => track.bars[0]?.[4] ?? Infinity));
  const rowOf = (track, fold) => ({
    ...track,
    fold,
    bars: track.bars.map(packed => {
      const [thunk, device, iteration, bytes, started, arrived, finished, isCritical] = packed;
      const bar = {
        thunk: timeline.thunks[thunk], device, iteration, bytes, isCritical,
        start: started - origin,
        arrived: arrived == null ? null : arrived - origin,
        end: (finished ?? timeline.horizon) - origin,
        isStuck: finished == null,
      };
      return Object.assign(bar, {pieces: piecesOf(bar, !fold)});
    }),
  });
  const unseen = timeline.unseen
      ? [{fold: {devices: `${timeline.unseen} · no op recorded`, is_culprit: true}, bars: []}] : [];
  return {
    rows: [...timeline.path.map(track => rowOf(track)), ...unseen,
           ...foldsInOrder(timeline).flatMap(fold => fold.tracks.map(track => rowOf(track, fold)))],
    length: Math.max(timeline.horizon - origin, 1),
    stop: timeline.horizon > timeline.last ? timeline.last - origin : null,
    gap: timeline.gap?.map(time => time - origin),
  };
}

function rowName(row) {
  if (!row.fold) return 'critical path';
  return (row.stream ?? 'host') + (row.program ? ` (${row.program})` : '');
}

function barTitle(row, bar) {
  const isLaunch = !row.fold && bar.thunk.role === 'host' && bar.thunk.kind !== 'sleep';
  return (isLaunch ? 'host, launching ' : '') + thunkText(bar.thunk);
}

function barFacts(row, bar, clock) {
  const others = (row.fold?.count ?? 1) - 1;
  return [
    ['Line', bar.thunk.line + (bar.iteration ? `, iteration ${bar.iteration}` : '')],
    ['Device', bar.device + (others ? `, for ${countText(others, 'other')} too` : '')],
    bar.bytes && ['Size', sizeText(bar.bytes)],
    ['Start', timeText(bar.start, 7)],
    ...bar.pieces.map(([kind, start, end]) => kind === 'stuck'
        ? ['End', 'never' + (row.queued ? `; ${countText(row.queued, 'op')} queued behind it` : '')]
        : [PIECE_NAMES[kind], timeText(end - start)]),
    bar.isCritical && ['Critical', others ? 'yes, on one of these devices' : 'yes'],
    ['Clock', clockText(clock)],
  ];
}

function timelineNotes(run, detail, model) {
  const {timeline, facts: [facts]} = detail;
  const folded = timeline.folds.reduce((sum, fold) => sum + fold.count, 0);
  return [
    folded > timeline.folds.length &&
        `${countText(folded, 'device')} are folded into ` +
        `${countText(timeline.folds.length, 'group')}: the devices of a group ran the same ops ` +
        (timeline.spread ? `within ${timeText(timeline.spread)} of the one drawn.`
                         : 'at the same times.'),
    facts.ops_sample && `Of ${countText(facts.op_count, 'op')} the run kept ${facts.ops_sample}. ` +
        (timeline.unseen || timeline.folds.some(fold => fold.is_culprit)
            ? 'So a culprit’s empty row, or its empty start, need not mean that it was idle. '
            : '') + 'To draw the rest, run it again with --record all.',
    timeline.devices_left_out &&
        `There is no room for ${countText(timeline.devices_left_out, 'further device')}.`,
    timeline.ops_left_out && `There is no room for ${countText(timeline.ops_left_out, 'op')} on ` +
        'further streams, or in large groups of calls.',
    model.gap && `There is no room for the ops that start from ${timeText(model.gap[0])} to ` +
        `${timeText(model.gap[1])}; ` +
        `‘rehearse show ${run.run.slice(0, 8)} --trace trace.json’ has them.`,
    facts.summed_steps && `${countText(facts.summed_steps, 'early step')} of the critical path ` +
        'were kept only as sums, which the table below has.',
    model.rows.some(row => row.lane) &&
        'Calls in one group run at once, so their stream has further lanes: #2 and so on.',
    !timeline.path.length && run.clock !== 'simulated' &&
        'Only a simulated run has a critical path.',
  ].filter(Boolean);
}

function timelinePart(run, detail) {
  const title = ['Timeline ', clockBadge(run.clock)];
  const model = readTimeline(detail.timeline);
  const bars = model.rows.flatMap(row => row.bars);
  if (!bars.length) {
    return part('timeline', title, emptyState(detail.facts[0].op_count
        ? 'None of this run’s ops can be drawn: they were not kept, or never started.'
        : 'No op was recorded: the run stopped before one ended, or it is a benchmark’s row.'));
  }
  const kinds = new Set(bars.flatMap(bar => bar.pieces.map(([kind]) => kind)));
  const key = Object.entries(PIECE_NAMES).filter(([kind]) => kinds.has(kind));
  if (bars.some(bar => bar.isCritical)) key.push(['critical', 'On the critical path']);
  if (model.stop != null) key.push(['stop', 'The last thing that happened']);
  const view = new TimelineView(model, run.clock);
  return part('timeline', title,
      html('div', {class: 'controls'}, legend(key.map(([kind, name]) => [swatch(kind), name])),
          steerTimeline(view)),
      view.node,
      note('Drag to move. Ctrl and the wheel, or a double click, zoom. With the focus on it, the ' +
           'arrow keys go from op to op, + and − zoom, and 0 shows all.'),
      html('ul', {class: 'note'},
          timelineNotes(run, detail, model).map(text => html('li', {}, text))));
}
