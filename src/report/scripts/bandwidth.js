// Bus bandwidth against size, simulated over measured.

function bandwidthSeries(curve, curves) {
  const differences = Object.entries(curve.parameters)
      .filter(([name, value]) => curves.some(other => other.parameters[name] !== value));
  return {
    curve,
    name: [originText(curve), curve.file?.split('/').pop(), parametersText(differences)]
        .filter(Boolean).join(', '),
    isSimulated: curve.clock === 'simulated',
    points: curve.points.map(([x, y, time, algorithm]) => ({
      x,
      y,
      text: [`${digits(y)} GB/s`, microsecondsText(time), algorithm].filter(Boolean).join(' · '),
    })).sort((a, b) => a.x - b.x),
  };
}

// As in `compare`, a pair may not be known to differ in its nodes.
function ratioSeries(simulated, measured) {
  const nodes = [simulated, measured].map(one => one.curve.parameters.gpus_per_node);
  const known = new Map(measured.points.map(point => [point.x, point.y]));
  const points = simulated.points.filter(point => point.y && known.get(point.x)).map(({x, y}) =>
      ({x, y: y / known.get(x), text: `${digits(y / known.get(x), 3)}×`}));
  return points.length && distinct(nodes.filter(Boolean)).length < 2 &&
      {name: `${simulated.name} ÷ ${measured.name}`, isSimulated: true, style: simulated.style,
          points};
}

function ratioParts(series, x) {
  const ratios = series.filter(one => one.isSimulated).flatMap(simulated =>
      series.filter(one => !one.isSimulated).map(measured => ratioSeries(simulated, measured)))
      .filter(Boolean);
  const y = {title: 'Simulated ÷ measured bandwidth', text: value => `${digits(value)}×`,
             isLog: true, reference: 1};
  return ratios.length && [
    (ratios.length > 1 ? portionsOf(ratios) : [ratios]).map(portion =>
        [chart({x, y, series: portion, height: 200}), ratios.length > 1 && seriesLegend(portion)]),
    note('Above 1× the simulation is faster than the measurement.'),
  ];
}

function bandwidthFigure(series) {
  const curves = series.map(one => one.curve);
  const {scenario, devices, clock, subject_parameters: subject} = curves[0];
  const sizes = series.flatMap(one => one.points.map(point => point.x));
  const [least, most] = [Math.min(...sizes), Math.max(...sizes)];
  const powers = Array.from({length: 63}, (_, i) => 2 ** i)
      .filter(size => size >= least && size <= most);
  const step = powers.length > 12 ? 5 : 1;
  const ticks = powers.length > 1 ? powers.filter(size => Math.log2(size) % step === 0) : null;
  const x = {name: 'Size', title: 'Size (logarithmic)', text: sizeText, isLog: true, ticks};
  const y = {title: 'Bus bandwidth (GB/s)', text: digits};
  return html('figure', {class: 'card'},
      html('h3', {}, `${scenario.replace(/_perf$/, '')} on ${countText(devices, 'device')} `,
          html('span', {class: 'quiet'},
              parametersText(Object.entries(subject).filter(([name]) => name !== 'devices')))),
      seriesLegend(series),
      chart({x, y, series, height: 280}),
      ratioParts(series, x),
      axisOf(clock) !== 'gpu' && note('These times say nothing about a cluster of GPUs.'),
      curves.some(curve => curve.is_beyond_scale) &&
          note('The simulation is larger than any run that its machine’s figures were fitted on.'),
      curves.some(curve => curve.size_count > curve.points.length) &&
          note('Of a curve with many sizes, an even sample is drawn.'),
      numbersOf(x, series));
}

function bandwidthSection(data) {
  const isAside = curve => axisOf(curve.clock) !== 'gpu';
  const order = (a, b) => isAside(a) - isAside(b) || a.scenario.localeCompare(b.scenario) ||
      a.devices - b.devices || (a.clock === 'simulated') - (b.clock === 'simulated');
  const figures = groupsOf([...data.curves].sort(order),
      curve => [curve.scenario, curve.subject_parameters, axisOf(curve.clock)])
      .flatMap(curves => portionsOf(curves.map(curve => bandwidthSeries(curve, curves))))
      .map(bandwidthFigure);
  return section('bandwidth', 'Bus bandwidth', figures.length
      ? [note('As nccl-tests counts it, out of place. Dashed lines are simulated.'),
         html('div', {class: 'cards'}, figures)]
      : emptyState('No benchmark was chosen. Import a log of nccl-tests, and simulate it:',
                   'rehearse import all_reduce.log\n' +
                   'rehearse bench all_reduce --backend sim --devices 16 -b 8 -e 8G -f 2'));
}
