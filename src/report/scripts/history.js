// The times of the runs of one identity, in order, with their commits. A point is one command's runs.

const LISTED_CHANGES = 5;

function recordedText(point) {
  return point.recorded_at.slice(0, 16).replace('T', ' ');
}

function pointName(point) {
  return point.commit ? point.commit.slice(0, 7) + (point.dirty ? '+' : '')
                      : recordedText(point).slice(5);
}

function endingText({outcome, conclusion}) {
  return conclusion === 'passed' ? outcome : `${outcome} (${conclusion})`;
}

function changeText(point) {
  return [
    point.has_new_outcome && `now ${endingText(point)}`,
    'time_ratio' in point && `now ${microsecondsText(point.median_us)}` +
        (point.time_ratio == null ? '' : ` (${errorText(100 * (point.time_ratio - 1))})`),
  ].filter(Boolean).join(', ');
}

function historySeries(run, points) {
  return {
    name: originText({...run, tag: null}),
    style: 0,
    isSimulated: run.clock === 'simulated',
    points: points.filter(point => point.median_us != null).map(point => ({
      x: point.x, y: 1000 * point.median_us, low: 1000 * point.least_us, high: 1000 * point.most_us,
      text: [microsecondsText(point.median_us), point.repeats > 1 && `median of ${point.repeats}`,
             `${recordedText(point)} UTC`].filter(Boolean).join(', '),
    })),
  };
}

// `peers` are the page's runs of the scenario, from which its settings tell this one.
function historyFigure(history, run, peers) {
  const points = history.points.map((point, x) => ({...point, x}));
  const series = historySeries(run, points);
  const marks = points.filter(point => point.median_us == null || point.conclusion !== 'passed')
      .map(point => ({x: point.x, name: 'Outcome', text: endingText(point)}));
  const changes = points.filter(changeText);
  const name = points.some(point => point.commit) ? 'Commit' : 'Recorded';
  const x = {
    name, marks, isListed: true, changes: changes.map(point => point.x),
    title: name + (points.some(point => point.dirty) ? ' (+ has uncommitted changes)' : ''),
    text: place => pointName(points[place]),
  };
  const [unit, size] = unitFor(TIME_UNITS, Math.max(...series.points.map(point => point.y), 0));
  const y = {title: `Time (${unit}), ${clockText(run.clock)}`, isClose: true,
             text: time => digits(time / size)};
  return html('figure', {class: 'card'},
      html('h3', {}, html('a', {href: `#${run.run}`}, run.scenario), ' ',
          html('span', {class: 'quiet'}, settingsText(run, tellingNames(peers)))),
      seriesLegend([series]),
      chart({x, y, series: series.points.length ? [series] : [], height: 240}),
      html('ul', {class: 'note changes'}, changes.slice(-LISTED_CHANGES).map(point =>
          html('li', {}, html('code', {}, pointName(point)), `: ${changeText(point)}`))),
      note(!history.has_changed && 'Nothing changed beyond noise. ',
          marks.length && '✕ marks a run that did not complete, or did not pass. ',
          history.point_count > points.length &&
              `These are the last ${points.length} of ${countText(history.point_count)}.`),
      numbersOf(x, [series]));
}

function historySection(data) {
  const figures = data.histories.map(history => {
    const run = data.runs.find(one => one.run === history.run);
    return historyFigure(history, run, data.runs.filter(one => one.scenario === run.scenario));
  });
  return figures.length && section('history', 'History', html('div', {class: 'cards'}, figures));
}
