// A scenario's time against what was swept.

const LARGE_UNITS = [['M', 1e6], ['G', 1e9], ['T', 1e12]];

function valuesOf(runs, name) {
  return distinct(runs.map(run => settingOf(run, name)));
}

function numberText(value) {
  return value >= 1e6 && value % 1e5 === 0 ? inUnits(LARGE_UNITS, value, 15) : digits(value, 15);
}

// A job that does not fit in memory would never take its simulated time.
function isTimed(run) {
  return run.outcome === 'completed' && !run.finding_kinds?.includes('out_of_memory');
}

function groupsBy(runs, names) {
  return groupsOf(runs, run => [run.clock, run.backend, names.map(name => settingOf(run, name))]);
}

// The other settings either split the runs into series, or follow from the rest. One that follows
// still splits them if that leaves curves. Seeds do neither, since they are samples of one point.
function sweepPlan(runs, name, names) {
  let splitters = names.filter(other => other !== name && other !== 'seed');
  const points = groupsBy(runs, [name, ...splitters]).length;
  const followers = [];
  for (const other of [...splitters].reverse()) {
    const rest = splitters.filter(splitter => splitter !== other);
    if (groupsBy(runs, [name, ...rest]).length === points &&
        points < 2 * groupsBy(runs, splitters).length) {
      splitters = rest;
      followers.unshift(other);
    }
  }
  const values = valuesOf(runs, name);
  const isNumeric = values.every(Number.isFinite) && name !== 'seed';
  values.sort((a, b) => isNumeric ? a - b : String(a).localeCompare(b, 'en', {numeric: true}));
  return {name, splitters, followers, values, isNumeric, groups: groupsBy(runs, splitters)};
}

function sweepPoint(plan, runs) {
  const times = runs.map(run => 1000 * run.time_us).sort((a, b) => a - b);
  const y = (times[(times.length - 1) >> 1] + times[times.length >> 1]) / 2;
  const more = runs.length > 1
      ? `median of ${runs.length}, ${timeText(times[0])} to ${timeText(times.at(-1))}`
      : rangeText(runs[0]) && `likely ${rangeText(runs[0])}`;
  return {x: placeOn(plan, runs[0]), y, low: times[0], high: times.at(-1),
          text: [timeText(y), more, settingsText(runs[0], plan.followers)].filter(Boolean).join(', ')};
}

function placeOn({name, values, isNumeric}, run) {
  return isNumeric ? settingOf(run, name) : values.indexOf(settingOf(run, name));
}

function sweepSeries(plan) {
  return plan.groups.map(runs => {
    const shared = key => runs.every(run => run[key] === runs[0][key]) && runs[0][key];
    const origin = originText({...runs[0], machine: shared('machine'), tag: shared('tag')});
    const rest = settingsText(runs[0], plan.splitters.filter(name => !ORIGIN_SETTINGS.includes(name)));
    return {
      runs,
      origin,
      rest,
      name: [origin, rest].filter(Boolean).join(', '),
      isSimulated: runs[0].clock === 'simulated',
      points: groupsBy(runs.filter(isTimed), [plan.name]).map(same => sweepPoint(plan, same))
          .sort((a, b) => a.x - b.x),
    };
  }).sort((a, b) => a.name.localeCompare(b.name, 'en', {numeric: true}));
}

function sweepChart(plan, series) {
  const {name, values, isNumeric} = plan;
  const runs = series.flatMap(one => one.runs);
  const times = series.flatMap(one => one.points.map(point => point.y));
  const spans = (numbers, factor) =>
      Math.min(...numbers) > 0 && Math.max(...numbers) >= factor * Math.min(...numbers);
  // Doubling is told from counting by where the middle value lies.
  const middle = values[Math.floor((values.length - 1) / 2)];
  const isLog = isNumeric && spans(values, 8) && middle < values.at(-1) / 3;
  const marks = series.flatMap(one => one.runs.filter(run => !isTimed(run))
      .map(run => ({x: placeOn(plan, run), name: one.name, text: outcomeText(run)})));
  const x = {
    name, title: name + (isLog ? ' (logarithmic)' : ''), isLog, marks, isListed: !isNumeric,
    text: isNumeric ? numberText : place => String(values[place]),
    ticks: isNumeric && !isLog && values.length > 16 ? ticksOf(values[0], values.at(-1), 8) : null,
  };
  const [unit, size] = unitFor(TIME_UNITS, Math.max(...times, 0));
  const clocks = distinct(runs.map(run => clockText(run.clock))).join(' and ');
  const y = {isLog: isLog && spans(times, 100), text: time => digits(time / size)};
  const hasOneOrigin = series.every(one => one.rest && one.origin === series[0].origin);
  y.title = `Time (${unit}${y.isLog ? ', logarithmic' : ''}), ${clocks}`;
  return [
    hasOneOrigin && note(capitalised(series[0].origin)),
    seriesLegend(hasOneOrigin ? series.map(one => ({...one, name: one.rest})) : series),
    chart({x, y, series: series.filter(one => one.points.length), height: 280}),
    marks.length && note('✕ marks a run that did not complete, or does not fit in memory.'),
    numbersOf(x, series),
  ];
}

function sweepCharts(plan) {
  const series = sweepSeries(plan);
  const runs = plan.groups.flat();
  return [
    portionsOf(series).map(portion => sweepChart(plan, portion)),
    plan.followers.length &&
        note(`Along with ${plan.name}, these change too: ${plan.followers.join(', ')}.`),
    series.some(one => one.points.some(point => point.low < point.high)) &&
        note('A point is the median of its seeds, and its line goes from the least to the most.'),
    runs.some(run => run.is_beyond_scale) &&
        note('Some runs are larger than any that the machine’s figures were fitted on.'),
  ];
}

// It opens on the setting that makes the fewest series. Null unless one varies on some backend.
function sweepFigure(runs) {
  const origins = groupsBy(runs, []);
  const names = varyingNames(runs)
      .filter(name => origins.some(same => valuesOf(same, name).length > 1));
  const plans = names.filter(name => !['tag', 'file'].includes(name))
      .map(name => sweepPlan(runs, name, names))
      .sort((a, b) => (a.name === 'seed') - (b.name === 'seed') ||
          a.groups.length - b.groups.length || b.isNumeric - a.isNumeric ||
          b.values.length - a.values.length);
  if (!plans.length) return null;
  const charts = html('div', {}, sweepCharts(plans[0]));
  const change = event => refill(charts, sweepCharts(plans[event.target.selectedIndex]));
  return html('figure', {class: 'card'},
      html('h3', {}, `${runs[0].scenario}: time against `, plans.length === 1 ? plans[0].name :
          html('select', {'aria-label': 'Setting', change},
              plans.map(plan => html('option', {}, plan.name)))),
      charts);
}

function sweepsSection(data) {
  const figures = groupsOf(data.runs.filter(run => !isLayout(run) && !run.verdict),
                           run => [run.scenario, axisOf(run.clock)])
      .filter(runs => runs.some(isTimed))
      .map(sweepFigure).filter(Boolean);
  return section('sweeps', 'Sweeps', figures.length
      ? html('div', {class: 'cards'}, figures)
      : emptyState('No scenario here completed with several values of a parameter. For a curve:',
                   'rehearse run job.yaml --backend sim --set gpus=8,16,32,64'));
}
