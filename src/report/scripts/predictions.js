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

function predictionPart(pair, index) {
  const link = (run, text) => html('a', {href: `#${run}`}, text);
  const tile = (name, value, more) =>
      html('div', {}, html('dt', {}, name), html('dd', {}, html('strong', {}, value), more));
  const median = pair.transfer_error_percent;
  const hasBounds = pair.transfers.some(row => row.a_us == null);
  const isInside = pair.measured_us >= pair.time_low_us && pair.measured_us <= pair.time_high_us;
  return html('details', {class: 'part', open: index ? null : ''},
      html('summary', {}, `${pair.scenario} on ${pair.machine} `,
          html('code', {}, parametersText(Object.entries(pair.parameters)))),
      html('dl', {class: 'tiles'},
          tile('Measured', microsecondsText(pair.measured_us), link(pair.measured, 'the real run')),
          tile('Predicted', microsecondsText(pair.predicted_us),
              link(pair.predicted, 'the simulated run')),
          rangeText(pair) && tile('Likely', rangeText(pair),
              `the real time is ${isInside ? 'inside' : 'outside'}`),
          tile('Difference', errorText(100 * (pair.predicted_us / pair.measured_us - 1))),
          tile('Transfers’ median error', median == null ? 'not known' : percentText(median))),
      pair.is_edited && note('The scenario was edited after it was imported.'),
      pair.transfers.length && [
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
      data.predictions.map(predictionPart));
}
