// The times of the runs of one identity, in order, with their commits.

// A point is the runs of one command.
function pointName(point) {
  return point.commit ? point.commit.slice(0, 7) + (point.dirty ? '+' : '')
                      : point.recorded_at.slice(5, 16).replace('T', ' ');
}

function changeText(points, index) {
  const point = points[index];
  const before = points.slice(0, index).findLast(({median_us: time}) => time != null);
  if (point.changed.includes('outcome')) return `${points[index - 1]?.outcome ?? 'it'} → ${point.outcome}`;
  return before && point.median_us != null
      ? `${microsecondsText(before.median_us)} → ${microsecondsText(point.median_us)} ` +
        `(${errorText(100 * (point.median_us / before.median_us - 1))})`
      : 'the time changed';
}

function historyFigure(history) {
  const {points} = history;
  const placed = points.map((point, x) => ({...point, x}));
  const series = [{
    name: originText(history),
    style: 0,
    isSimulated: history.clock === 'simulated',
    points: placed.filter(point => point.median_us != null).map(point => ({
      x: point.x, y: 1000 * point.median_us, low: 1000 * point.least_us, high: 1000 * point.most_us,
      text: microsecondsText(point.median_us) +
          (point.repeats > 1 ? `, median of ${point.repeats}` : '') +
          `, ${point.recorded_at.slice(0, 16).replace('T', ' ')} UTC`,
    })),
  }];
  const marks = placed.filter(point => point.median_us == null)
      .map(point => ({x: point.x, name: series[0].name, text: point.outcome}));
  const changes = placed.filter(point => point.changed.length);
  const hasCommits = points.some(point => point.commit);
  const x = {
    name: hasCommits ? 'Commit' : 'Recorded', marks, isListed: true,
    title: !hasCommits ? 'Recorded (UTC)'
        : `Commit${points.some(point => point.dirty) ? '; + has uncommitted changes' : ''}`,
    text: place => pointName(points[place]),
    changes: changes.map(point => point.x),
  };
  const [unit, size] = unitFor(TIME_UNITS, Math.max(...series[0].points.map(point => point.y), 0));
  const y = {title: `Time (${unit}), ${clockText(history.clock)}`, isClose: true,
             text: time => digits(time / size)};
  return html('figure', {class: 'card'},
      html('h3', {}, history.scenario, ' ', html('span', {class: 'quiet'}, history.label)),
      seriesLegend(series),
      chart({x, y, series: series.filter(one => one.points.length), height: 240}),
      changes.length ? html('ul', {class: 'note'}, changes.slice(-5).map(point => html('li', {},
          html('code', {}, pointName(point)), `: ${changeText(points, point.x)}`)))
                     : note('Nothing changed beyond noise.'),
      history.point_count > points.length &&
          note(`These are the last ${points.length} of ${countText(history.point_count)}.`),
      numbersOf(x, series));
}

// A history is labelled with the settings that tell its latest run from others of the scenario.
function historySection(data) {
  const labelOf = ({latest, scenario}) => {
    const runs = data.runs.filter(run => run.scenario === scenario);
    const run = runs.find(one => one.run === latest);
    return run && settingsText(run, varyingNames(runs).filter(name => !ORIGIN_SETTINGS.includes(name)));
  };
  return data.histories.length && section('history', 'History', html('div', {class: 'cards'},
      data.histories.map(history => historyFigure({...history, label: labelOf(history)}))));
}
