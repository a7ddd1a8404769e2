// A scenario's time against a parameter.

function valuesOf(runs, name) {
  return distinct(runs.map(run => run.parameters[name]));
}

function sweepSeries(runs, name, splitters) {
  const nameOf = run =>
      [originText(run), parametersText(splitters.map(key => [key, run.parameters[key]]))]
          .filter(Boolean).join(', ');
  const ascending = [...runs].sort((a, b) => a.parameters[name] - b.parameters[name]);
  return groupsOf(ascending, nameOf).map(same => ({
    runs: same,
    name: nameOf(same[0]),
    isSimulated: same[0].clock === 'simulated',
    points: same.filter(run => run.outcome === 'completed').map(run =>
        ({x: run.parameters[name], y: 1000 * run.time_us, text: microsecondsText(run.time_us)})),
  })).sort((a, b) => a.name.localeCompare(b.name, 'en', {numeric: true}));
}

function sweepChart(name, series) {
  const runs = series.flatMap(one => one.runs);
  const values = valuesOf(runs, name);
  const times = series.flatMap(one => one.points.map(point => point.y));
  const spans = (numbers, factor) =>
      Math.min(...numbers) > 0 && Math.max(...numbers) >= factor * Math.min(...numbers);
  // Doubling is told from counting by where the middle value lies.
  const middle = values.sort((a, b) => a - b)[Math.floor((values.length - 1) / 2)];
  const isLog = spans(values, 8) && middle < values.at(-1) / 3;
  const marks = series.flatMap(one => one.runs.filter(run => run.outcome !== 'completed')
      .map(run => ({x: run.parameters[name], name: one.name, text: run.outcome})));
  const x = {name, title: name + (isLog ? ' (logarithmic)' : ''), isLog, marks,
             text: value => digits(value, 15),
             ticks: !isLog && values.length > 16 ? ticksOf(values[0], values.at(-1), 8) : null};
  const [unit, size] = unitFor(TIME_UNITS, Math.max(...times, 0));
  const clocks = distinct(runs.map(run => clockText(run.clock))).join(' and ');
  const y = {isLog: isLog && spans(times, 100), text: time => digits(time / size)};
  y.title = `Time (${unit}${y.isLog ? ', logarithmic' : ''}), ${clocks}`;
  return [
    seriesLegend(series),
    chart({x, y, series: series.filter(one => one.points.length), height: 280}),
    marks.length && note('✕ marks a run that did not complete.'),
    runs.some(run => run.is_beyond_scale) &&
        note('Some runs are larger than any that the machine’s figures were fitted on.'),
    numbersOf(x, series),
  ];
}

function sweepCharts(runs, name) {
  const others = varyingNames(runs).filter(other => other !== name);
  const follows = other => groupsOf(runs, run => run.parameters[name])
      .every(same => valuesOf(same, other).length === 1);
  const followers = others.filter(follows);
  return [
    portionsOf(sweepSeries(runs, name, others.filter(other => !followers.includes(other))))
        .map(series => sweepChart(name, series)),
    followers.length && note(`Along with ${name}, these change too: ${followers.join(', ')}.`),
  ];
}

// Null unless a number varies.
function sweepFigure(runs) {
  const names = varyingNames(runs).filter(name => valuesOf(runs, name).every(Number.isFinite))
      .sort((a, b) => valuesOf(runs, b).length - valuesOf(runs, a).length);
  if (!names.length) return null;
  const charts = html('div', {}, sweepCharts(runs, names[0]));
  const change = event => refill(charts, sweepCharts(runs, names[event.target.selectedIndex]));
  return html('figure', {class: 'card'},
      html('h3', {}, `${runs[0].scenario}: time against `, names.length === 1 ? names[0] :
          html('select', {'aria-label': 'Parameter', change},
              names.map(name => html('option', {}, name)))),
      charts);
}

function sweepsSection(data) {
  const figures = groupsOf(data.runs.filter(run => !isLayout(run)),
                           run => [run.scenario, axisOf(run.clock)])
      .filter(runs => runs.some(run => run.outcome === 'completed'))
      .map(sweepFigure).filter(Boolean);
  return section('sweeps', 'Sweeps', figures.length
      ? html('div', {class: 'cards'}, figures)
      : emptyState('No scenario here completed with several values of a parameter. For a curve:',
                   'rehearse run job.yaml --backend sim --set gpus=8,16,32,64'));
}
