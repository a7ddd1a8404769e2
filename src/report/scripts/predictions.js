// Real runs from profiler traces, beside what the simulator predicts for them.

function errorText(percent) {
  if (percent == null) return '';
  const size = Math.abs(percent).toFixed(1);
  return `${Number(size) === 0 ? '' : percent < 0 ? '−' : '+'}${size}%`;
}

// The two bars of a row share a scale, so that a small transfer's error shows as a large one's does.
function transferBars(row) {
  const measured = row.a_us ?? row.a_total_us;
  const longest = Math.max(measured ?? 0, row.b_us ?? 0);
  const bar = (kind, time, y) => svg('rect',
      {class: kind, x: 0, y, width: longest ? 120 * (time ?? 0) / longest : 0, height: 7});
  return svg('svg', {width: 120, height: 16, 'aria-hidden': true},
      bar(row.a_us == null ? 'waiting' : 'transfer', measured, 0), bar('compute', row.b_us, 9));
}

function transfersTable(pair) {
  const measured = row => row.a_us == null ? `≤ ${microsecondsText(row.a_total_us)}`
                                           : microsecondsText(row.a_us);
  return table(`Transfers of ${pair.scenario}`, [
    ['Line', row => String(row.line), 'number'],
    ['Collective', thunkText, 'wide'],
    ['Size', row => row.mean_bytes ? sizeText(row.mean_bytes) : 'unknown', 'number'],
    ['Calls', row => countText(row.calls), 'number'],
    ['Measured', measured, 'number'],
    ['Predicted', row => row.mean_bytes ? microsecondsText(row.b_us) : '–', 'number'],
    ['Error', row => errorText(row.error_percent), 'number'],
    ['Side by side', row => row.mean_bytes && transferBars(row)],
  ], pair.transfers);
}

// The rows of one device in both runs, on one axis. Null if the page has no room for either run.
function pairedTimelines(pair, details) {
  if (!details[pair.measured] || !details[pair.predicted]) return null;
  const sides = [['Measured', pair.measured, 'gpu'], ['Predicted', pair.predicted, 'simulated']]
      .map(([name, run, clock]) => ({name, ...readTimeline(details[run], clock)}));
  const classesOf = side => distinct(side.rows.map(row => row.deviceClass)).filter(Boolean);
  const has = (one, device) => one.first_devices.includes(device);
  const devices = classesOf(sides[0]).flatMap(one => one.first_devices).sort((a, b) => a - b)
      .filter(device => classesOf(sides[1]).some(one => has(one, device)));
  if (!devices.length) return null;
  const range = pair.time_high_us > pair.time_low_us &&
      [1000 * pair.time_low_us, 1000 * pair.time_high_us];
  const rowsOf = (side, device) => {
    const rows = side.rows.filter(row => row.deviceClass && has(row.deviceClass, device));
    return headed({text: side.name}, rows.filter(row => !row.is_overview || rows.length === 1));
  };
  const figureOf = device => timelineFigure({
    rows: sides.flatMap(side => rowsOf(side, device)),
    length: Math.max(...sides.map(side => side.length), range && range[1]),
    range: range || null,
  }, 'Time');
  const figure = html('div', {}, figureOf(devices[0]));
  const change = event => refill(figure, figureOf(devices[event.target.selectedIndex]));
  return [
    html('h4', {}, 'Both runs on ', html('select', {'aria-label': 'Device', change},
        devices.map(device => html('option', {}, `device ${device}`)))),
    figure,
  ];
}

function placeInRange({measured_us: time, time_low_us: low, time_high_us: high}) {
  if (time >= low && time <= high) return 'the real time is inside';
  return time < low ? `the real time is ${percentText(100 * (1 - time / low))} below`
                    : `the real time is ${percentText(100 * (time / high - 1))} above`;
}

function predictionPart(pair, index, details) {
  const link = (run, text) => html('a', {href: `#${run}`}, text);
  const tile = (name, value, more) =>
      html('div', {}, html('dt', {}, name), html('dd', {}, html('strong', {}, value), more));
  const median = pair.transfer_error_percent;
  const hasBounds = pair.transfers.some(row => row.a_us == null);
  const timelines = html('div');
  const toggle = () => timelines.childElementCount || refill(timelines, pairedTimelines(pair, details));
  return html('details', {class: 'part', open: index ? null : '', toggle},
      html('summary', {}, `${pair.scenario} on ${pair.machine} `,
          html('code', {}, parametersText(Object.entries(pair.parameters)))),
      html('dl', {class: 'tiles'},
          tile('Measured', microsecondsText(pair.measured_us), link(pair.measured, 'the real run')),
          tile('Predicted', microsecondsText(pair.predicted_us),
              link(pair.predicted, 'the simulated run')),
          rangeText(pair) && tile('Likely', rangeText(pair), placeInRange(pair)),
          tile('Difference', errorText(100 * (pair.predicted_us / pair.measured_us - 1))),
          tile('Transfers’ median error', median == null ? 'not known' : percentText(median))),
      pair.is_edited && note('The scenario was edited after it was imported.'),
      timelines,
      pair.transfers.length && [
        html('h4', {}, 'Transfers'),
        legend([[swatch('transfer'), 'Measured, without waiting'],
                hasBounds && [swatch('waiting'), 'Measured with waiting, as ranks have no trace'],
                [swatch('compute'), 'Predicted']].filter(Boolean)),
        transfersTable(pair),
      ],
      pair.transfer_count > pair.transfers.length &&
          note(`These are ${pair.transfers.length} of ${countText(pair.transfer_count)}. ` +
              '‘rehearse compare’ gives them all.'));
}

function predictionsSection(data) {
  return data.predictions.length && section('predictions', 'Predicted and measured',
      note('The kernels and the host’s gaps are the measured ones on both sides, so the ',
          'simulator is tested by the transfers.'),
      data.predictions.map((pair, index) => predictionPart(pair, index, data.details)));
}
