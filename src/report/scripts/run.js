// One run: its facts, and why it took its time.

function factsList(run, facts) {
  const entries = object => parametersText(Object.entries(object ?? {}));
  const pairs = [
    ['File', facts.path],
    ['Tag', run.tag],
    ['Commit', facts.git_commit &&
        facts.git_commit + (facts.git_dirty ? ', with uncommitted changes' : '')],
    ['Recorded', `${run.recorded_at.slice(0, 19).replace('T', ' ')} UTC as ${run.run}`],
    ['Ran with', facts.versions && `seed=${facts.seed} ${entries(facts.versions)}`],
    ['Hardware', run.clock !== 'simulated' && entries(facts.hardware)],
  ];
  return html('dl', {class: 'pairs quiet'}, pairs.filter(([, value]) => value)
      .map(([name, value]) => [html('dt', {}, name), html('dd', {}, value)]));
}

function tiles(run) {
  const tile = (name, value, more) =>
      html('div', {}, html('dt', {}, name), html('dd', {}, html('strong', {}, value), more));
  return html('dl', {class: 'tiles'},
      tile('Outcome', outcomeOf(run), standingOf(run)[2]),
      run.backend !== 'diagnose' && tile(run.outcome === 'completed' ? 'Time' : 'Time until the last op',
          microsecondsText(run.time_us),
          clockBadge(run.clock)),
      rangeText(run) && tile('Likely', rangeText(run), 'four in five real times'),
      tile('Devices', countText(run.devices)),
      tile('Backend', run.backend,
          run.verdict && run.verdict !== 'warning' ? countText(run.schedules, 'schedule')
                                                   : run.machine));
}

function splitBar(run) {
  const parts = [['compute', 'Compute', run.compute_us],
                 ['transfer', 'Exposed communication', run.communication_us],
                 ['waiting', 'Waiting', run.waiting_us]];
  const total = parts.reduce((sum, [, , time]) => sum + time, 0);
  let before = 0;
  const bars = parts.map(([kind, , time]) => svg('rect', {
    class: kind, x: `${100 * ((before += time) - time) / total}%`, width: `${100 * time / total}%`,
    height: 22,
  }));
  return total > 0 && [
    html('h4', {}, 'The mean device'),
    svg('svg', {class: 'split', width: '100%', height: 22, 'aria-hidden': true}, bars),
    legend(parts.map(([kind, name, time]) =>
        [swatch(kind), `${name} ${microsecondsText(time)} (${percentText(100 * time / total)})`])),
  ];
}

function timeTables(detail) {
  const time = (heading, key) => [heading, row => microsecondsText(row[key]), 'number'];
  const share = (heading, key) => [heading, row => [
    html('meter', {max: 100, value: row[key], 'aria-hidden': true}), percentText(row[key]),
  ], 'number'];
  const thunk = [['Line', row => String(row.line), 'number'], ['Thunk', thunkText, 'wide']];
  const calls = ['Calls', row => countText(row.calls), 'number'];
  let isFirst = true;
  const titled = (title, columns, rows) => {
    const open = isFirst ? '' : null;
    isFirst &&= !rows.length;
    return rows.length &&
        html('details', {open}, html('summary', {}, title), table(title, columns, rows));
  };
  return [
    titled('The largest parts of the critical path', [...thunk, ['Activity', row => row.activity],
        calls, time('Time', 'time_us'), share('Of the run', 'share_percent')],
        detail.critical_thunks),
    titled('The thunks that took longest over all devices', [...thunk, calls,
        ['Mean size', row => row.mean_bytes ? sizeText(row.mean_bytes) : '', 'number'],
        time('Mean time', 'mean_us'), time('Of that, waiting', 'waiting_us'),
        time('Longest', 'max_us')], detail.thunks),
    titled('The busiest links', [['Link', row => row.link, 'wide'],
        ['Carried', row => sizeText(row.bytes), 'number'], time('Overloaded for', 'shared_us'),
        share('Utilisation', 'utilisation_percent')], detail.links),
  ];
}

function expectationsPart(detail) {
  const classes = {passed: 'good', failed: 'bad', inconclusive: 'doubtful'};
  const count = detail.facts[0].expectation_count;
  return count && part('expectations', 'Expectations',
      table('Expectations', [
        ['Verdict',
         row => html('span', {class: `badge ${classes[row.verdict] ?? ''}`}, row.verdict)],
        ['Subject', row => row.subject],
        ['Detail', row => row.detail, 'wide'],
      ], detail.expectations),
      count > detail.expectations.length && note(`These are ${detail.expectations.length} of ` +
          `${countText(count)}, failures first.`));
}

function part(id, title, ...children) {
  return html('div', {id, class: 'part'}, html('h3', {}, title), children);
}

function detailParts(run, detail) {
  // An unfinished search has judged nothing, and a warning is not held to the scenario.
  const expectations =
      !['inconclusive', 'warning'].includes(run.verdict) && expectationsPart(detail);
  const findings = findingsPart(run, detail);
  return [
    findings,
    detail.notes.length && part('notes', 'Assumed or left out',
        html('ul', {}, detail.notes.map(row => html('li', {}, `${row.note}.`)))),
    !run.passed && expectations,
    run.backend !== 'diagnose' && timelinePart(run, detail),
    detail.thunks.length && part('time', ['Where the time went ', clockBadge(run.clock)],
        run.compute_us != null && splitBar(run), timeTables(detail)),
    run.passed && expectations,
    !findings && detail.lines.length && html('details', {class: 'part'},
        html('summary', {}, 'The scenario'), sourceView(detail, new Map())),
  ];
}

function showRun(viewer, run, data) {
  const detail = data.details[run.run];
  const caveat = detail?.facts[0].caveat;
  for (const link of document.querySelectorAll('[data-run]'))
    link.closest('tr').setAttribute('aria-current', link.dataset.run === run.run);
  refill(viewer,
      html('h2', {}, run.scenario, ' ', verdictBadge(run)),
      html('p', {class: 'quiet'}, `Run ${run.run.slice(0, 8)} `,
          html('code', {}, runParametersText(run))),
      tiles(run),
      caveat && html('p', {id: 'caveat', class: 'advice'}, `${capitalised(caveat)}.`),
      run.clock !== 'gpu' && run.backend !== 'diagnose' && note(
          `Its times are ${data.clocks[run.clock]}. `,
          run.is_beyond_scale &&
              'It is also larger than any run that the machine’s figures were fitted on.'),
      detail ? detailParts(run, detail)
             : emptyState('This page had no room for this run’s details. For a page of its own:',
                          `rehearse report ${run.run.slice(0, 8)} -o run.html`),
      part('facts', 'Record', factsList(run, detail?.facts[0] ?? {})));
}
