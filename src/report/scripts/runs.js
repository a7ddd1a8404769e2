// The table of runs.

const DIAGNOSES = {
  healthy: ['good', '✓ healthy', 'every call ended'],
  hang: ['bad', '✕ hang', 'a call never ended'],
  failed: ['bad', '✕ failed', 'it died of an error'],
  inconclusive: ['doubtful', '? open', 'the files do not decide it'],
};

const FEW_RUNS = 8;

// The badge's class, its text, and what it means.
function standingOf(run) {
  if (run.verdict === 'warning') return ['doubtful', '! warning', 'only under a harsher assumption'];
  if (run.backend === 'diagnose') return DIAGNOSES[run.outcome];
  if (run.conclusion === 'inconclusive') return ['doubtful', '? open', 'not all could be judged'];
  if (run.backend === 'profiler' && !run.differs) return ['', 'real', 'from profiler traces'];
  if (!run.passed) return ['bad', '✕ fail', 'expectations not met'];
  if (run.differs) return ['bad', '≠ differs', 'as expected, but unlike another backend'];
  return ['good', '✓ pass', 'as expected'];
}

function verdictBadge(run) {
  const [kind, text] = standingOf(run);
  return html('span', {class: `badge ${kind}`}, text);
}

function clockBadge(clock) {
  return html('span', {class: 'badge clock', 'data-clock': clock}, clockText(clock));
}

// Where a search found no failure, its run is only the first of many.
function outcomeOf(run) {
  return ['clean', 'inconclusive'].includes(run.verdict) ? run.verdict : run.outcome;
}

function outcomeText(run) {
  if (run.backend === 'diagnose') return run.outcome;
  const others = (run.finding_kinds?.split(',') ?? []).filter(kind => kind !== run.outcome);
  return [outcomeOf(run), ...others].join(', ').replaceAll('_', ' ');
}

function differencesSection(data) {
  const runs = new Map(data.runs.map(run => [run.run, run]));
  const side = ({run, backend}) =>
      html(runs.has(run) ? 'a' : 'span', {href: `#${run}`}, `${backend} ${run.slice(0, 8)}`);
  const name = ({scenario, a}) => [scenario, ' ', html('span', {class: 'quiet'},
      runs.has(a.run) && runParametersText(runs.get(a.run)))];
  return data.differences.length && section('differences', 'Backends that differ',
      note('These runs share a scenario’s text and parameters. ‘rehearse compare’ tells more.'),
      table('Backends that differ', [
        ['Scenario', name],
        ['Run', row => side(row.a)],
        ['Against', row => side(row.b)],
        ['Difference', row => (row.conclusion === 'failed' ? '' : 'inconclusive: ') + row.what,
         'wide'],
      ], data.differences));
}

function runsSection(data) {
  if (!data.runs.length) {
    return section('runs', 'Runs', emptyState(
        'Only benchmark rows were chosen. A scenario’s run brings a timeline and its findings:',
        'rehearse run job.yaml --backend sim'));
  }
  const varying = new Map(groupsOf(data.runs, run => run.scenario)
      .map(runs => [runs[0].scenario, tellingNames(runs)]));
  const name = run => [
    html('a', {href: `#${run.run}`, 'data-run': run.run}, run.scenario), ' ',
    html('span', {class: 'quiet'}, settingsText(run, varying.get(run.scenario))),
  ];
  const list = table('Runs', [
    ['Verdict', verdictBadge],
    ['Scenario', name, 'wide'],
    ['Outcome', run => html('span', {class: run.finding_count ? 'loud' : null}, outcomeText(run))],
    ['Backend', run => run.backend + (run.machine ? ` (${run.machine})` : '')],
    ['Devices', run => countText(run.devices), 'number'],
    ['Time', run => run.outcome === 'completed' ? microsecondsText(run.time_us) : '–', 'number'],
    ['Clock', run => run.backend === 'diagnose' ? '–' : clockBadge(run.clock)],
    data.runs.some(run => run.tag) && ['Tag', run => run.tag],
    ['Run', run => html('code', {}, run.run.slice(0, 8))],
  ].filter(Boolean), data.runs);
  const shown = html('span', {class: 'quiet', role: 'status'}, countText(data.runs.length, 'run'));
  const filter = event => {
    const words = event.target.value.toLowerCase().split(' ');
    const rows = [...list.querySelectorAll('tbody tr')];
    for (const row of rows)
      row.hidden = !words.every(word => row.textContent.toLowerCase().includes(word));
    shown.textContent = `${rows.filter(row => !row.hidden).length} of ${rows.length} match`;
  };
  return section('runs', 'Runs',
      note('A run passes if it ends as its scenario expects, even in a deadlock. ',
          data.runs.length > 1 &&
              'Failures and findings come first; choose a run to see it below.'),
      data.runs.length > FEW_RUNS && html('p', {class: 'controls'}, html('input',
          {type: 'search', placeholder: 'Filter', 'aria-label': 'Filter the runs', input: filter}),
          shown),
      list);
}
