// The layouts that `plan` recorded: each one's time against its peak memory.

const LAYOUT_KEYS = ['tp', 'pp', 'vpp', 'cp', 'ep', 'dp', 'micro_batch', 'sharding', 'recompute'];

function isLayout(run) {
  return run.peak_bytes != null;
}

function fits(run) {
  return run.peak_bytes <= run.gpu_bytes;
}

// The best layouts differ by little, so an axis covers just their values, with a margin.
function closeScale(values, from, to) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const margin = Math.max(0.08 * (most - least), 0.002 * most);
  const [low, high] = [Math.max(least - margin, 0), most + margin];
  return {at: scaleOf(false, low, high, from, to), ticks: ticksOf(low, high, Math.abs(to - from) / 70)};
}

function layoutTooltip(run, number, event) {
  showTooltip(event.clientX, event.clientY, `Layout ${number}`, [
    ['Time', microsecondsText(run.time_us)],
    ['Memory', sizeText(run.peak_bytes)],
    ...LAYOUT_KEYS.map(key => [key, String(run.parameters[key])]),
  ]);
}

function layoutsDrawing(runs, series, width, height) {
  const [bottom, right] = [height - MARGIN.bottom, width - MARGIN.right];
  const [timeUnit, timeSize] = unitFor(TIME_UNITS, 1000 * Math.max(...runs.map(run => run.time_us)));
  const [sizeUnit, size] = unitFor(SIZE_UNITS, Math.max(...runs.map(run => run.peak_bytes)));
  const limits = distinct(runs.map(run => run.gpu_bytes / size));
  const x = closeScale([...runs.map(run => run.peak_bytes / size), ...limits], MARGIN.left, right);
  const y = closeScale(runs.map(run => 1000 * run.time_us / timeSize), bottom, MARGIN.top);
  const placeOf = run => [x.at(run.peak_bytes / size), y.at(1000 * run.time_us / timeSize)];
  const text = (kind, left, top, anchor, words) =>
      svg('text', {class: kind, x: left, y: top, 'text-anchor': anchor}, words);
  const upright = value => `M${x.at(value)} ${MARGIN.top}V${bottom}`;
  const point = (run, style) => svg('a', {
    href: `#${run.run}`, class: `series series-${style} ${fits(run) ? '' : 'simulated'}`,
    'aria-label': `Layout ${runs.indexOf(run) + 1}`,
    pointermove: event => layoutTooltip(run, runs.indexOf(run) + 1, event),
    pointerleave: hideTooltip,
  }, svg('path', {class: 'markers', d: `M${placeOf(run)}${MARKERS[style]}`}));
  // A number is left out where it would run into that of a better layout.
  const numbered = [];
  for (const run of runs) {
    const [left, top] = placeOf(run);
    if (numbered.map(placeOf).every(at => Math.abs(at[0] - left) > 22 || Math.abs(at[1] - top) > 12))
      numbered.push(run);
  }
  return [
    svg('path', {class: 'grid', d: x.ticks.map(upright).join('') +
        y.ticks.map(value => `M${MARGIN.left} ${y.at(value)}H${right}`).join('')}),
    svg('path', {class: 'stop', d: limits.map(upright).join('')}),
    y.ticks.map(value => text('tick', MARGIN.left - 8, y.at(value) + 4, 'end', digits(value, 6))),
    x.ticks.map(value => text('tick', x.at(value), bottom + 18, 'middle', digits(value, 6))),
    text('axis-title', 0, 13, 'start', `Time of a step (${timeUnit})`),
    text('axis-title', (MARGIN.left + right) / 2, height - 6, 'middle', `Peak memory (${sizeUnit})`),
    numbered.map(run => text('tick', placeOf(run)[0] - 7, placeOf(run)[1] + 4, 'end',
        String(runs.indexOf(run) + 1))),
    series.map(one => one.runs.map(run => point(run, one.style))),
  ];
}

function layoutsFigure(unordered) {
  const height = 320;
  const runs = [...unordered].sort((a, b) => fits(b) - fits(a) || a.time_us - b.time_us);
  const varying = Object.keys(runs[0].options)
      .filter(key => runs.some(run => run.options[key] !== runs[0].options[key]));
  const nameOf = run => [originText(run), parametersText(varying.map(key => [key, run.options[key]]))]
      .filter(Boolean).join(', ');
  const series = groupsOf(runs, nameOf)
      .map((same, i) => ({runs: same, name: nameOf(same[0]), style: i % MOST_SERIES}));
  const sample = (kind, style) => svg('g', {class: `series series-${style} ${kind}`},
      svg('path', {class: 'markers', d: `M13 7${MARKERS[style]}`}));
  const plot = svg('svg', {height});
  const {devices, global_batch: batch, sequence} = runs[0].parameters;
  return html('figure', {class: 'card'},
      html('h3', {}, `${runs[0].scenario} on ${countText(devices, 'device')}: ` +
          `${countText(batch, 'sequence')} of ${countText(sequence, 'token')}`),
      legend([
        ...series.map(one => [sample('', one.style), one.name]),
        !runs.every(fits) && [sample('simulated', 0), 'hollow: does not fit'],
        [svg('path', {class: 'stop', d: 'M13 0V14'}), 'a device’s memory'],
      ].filter(Boolean)),
      whenSized(html('div', {class: 'chart'}, plot),
          width => refill(plot, layoutsDrawing(runs, series, width, height))),
      table(`Layouts of ${runs[0].scenario}`, [
        ['Layout', run => html('a', {href: `#${run.run}`}, String(runs.indexOf(run) + 1)), 'number'],
        series.length > 1 && ['Plan', nameOf, 'wide'],
        ...LAYOUT_KEYS.map(key => [key, run => String(run.parameters[key]),
                                   Number.isFinite(runs[0].parameters[key]) ? 'number' : null]),
        ['Time', run => microsecondsText(run.time_us), 'number'],
        ['Tokens/s', run => digits(run.tokens_per_second), 'number'],
        ['MFU', run => percentText(100 * run.mfu), 'number'],
        ['Memory', run => html('span', {class: fits(run) ? null : 'loud'}, sizeText(run.peak_bytes)),
         'number'],
      ].filter(Boolean), runs));
}

function layoutsSection(data) {
  const plans = groupsOf(data.runs.filter(isLayout), ({scenario, parameters}) =>
      [scenario, parameters.devices, parameters.global_batch, parameters.sequence]);
  return plans.length && section('layouts', 'Layouts', plans.map(layoutsFigure));
}
