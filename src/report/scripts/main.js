// The page as a whole.

function section(id, title, ...children) {
  return html('section', {id, 'aria-label': title}, html('h2', {}, title), children);
}

function troubles(data) {
  const {chosen, failed, inconclusive} = data.counts[0];
  const scenariosThat = wanted => {
    const names = distinct(data.differences.filter(({conclusion}) => conclusion === wanted)
        .map(({scenario}) => scenario));
    return names.length > 1 ? countText(names.length, 'scenario') : names[0];
  };
  const [differing, doubtful] = ['failed', 'inconclusive'].map(scenariosThat);
  return capitalised([
    failed && `${countText(failed)} of ${countText(chosen, 'run')} failed`,
    differing && `backends differ on ${differing}`,
    doubtful && `backends may differ on ${doubtful}`,
    inconclusive &&
        `${countText(inconclusive, 'run')} ${inconclusive > 1 ? 'are' : 'is'} inconclusive`,
  ].filter(Boolean).join('; '));
}

function headline(data) {
  const {chosen, listed, warnings} = data.counts[0];
  const only = chosen - warnings === 1 && data.runs.find(run => run.verdict !== 'warning');
  if (!listed) return countText(chosen, 'benchmark row');
  if (chosen === warnings) return countText(warnings, 'warning');
  const text = only ? `${only.scenario}: ${outcomeText(only)}`
                    : troubles(data) || `${countText(listed - warnings, 'run')} ended as expected`;
  return warnings ? `${text}; ${countText(warnings, 'warning')}` : text;
}

function overview(data) {
  const days = distinct(data.runs.map(run => run.recorded_at.slice(0, 10))).sort();
  const outcomes = groupsOf(data.runs.filter(run => run.verdict !== 'warning'), outcomeOf)
      .map(runs => `${countText(runs.length)} ${outcomeOf(runs[0])}`);
  const found = data.runs.filter(run => run.outcome === 'completed' && run.finding_count).length;
  return [
    outcomes.length && `Outcomes: ${outcomes.join(', ')}`,
    found && `${countText(found, 'completed run')} with findings`,
    data.curves.length && countText(data.curves.length, 'bandwidth curve'),
    data.left_out.length && 'some are left out, as the end of the page says',
    days.length && `recorded ${distinct([days[0], days.at(-1)]).join(' to ')}`,
  ].filter(Boolean).join(' · ');
}

function aboutSection(data) {
  const clocks = distinct([...data.runs, ...data.curves].map(run => run.clock));
  return section('about', 'About this page',
      html('h3', {}, 'What its times are'),
      html('dl', {class: 'pairs'}, clocks.map(clock => [
        html('dt', {}, clockBadge(clock)),
        html('dd', {}, `${capitalised(data.clocks[clock] ?? 'unknown')}.`)])),
      html('h3', {}, 'What it leaves out'),
      data.left_out.length
          ? html('ul', {id: 'left-out'}, data.left_out.map(text => html('li', {}, `${text}.`)))
          : html('p', {}, 'No run: all of the database’s are here.'),
      note(`Written by rehearse ${data.version}. It works offline, and makes no request.`));
}

function showPage(data) {
  const viewer = html('section', {id: 'run', tabindex: -1, 'aria-label': 'The chosen run'});
  for (const run of data.runs) {
    run.settings = settingsOf(run);
    run.differs = data.differences.some(({a, b, conclusion}) =>
        conclusion === 'failed' && (run.run === a.run || run.run === b.run));
  }
  // Curves sum up the runs, so they come before them, unless there is a failure to explain.
  const curves = [sweepsSection(data), historySection(data)].filter(Boolean);
  const leading = curves.filter(one => !data.counts[0].failed &&
      (one.id === 'history' ? data.histories[0].has_changed : one.querySelector('figure')));
  const sections = [differencesSection(data), predictionsSection(data), layoutsSection(data),
                    ...leading, runsSection(data), data.runs.length && viewer,
                    ...curves.filter(one => !leading.includes(one)), bandwidthSection(data),
                    aboutSection(data)].filter(Boolean);
  const names = {differences: 'Differences', predictions: 'Predicted and measured', runs: 'Runs',
                 run: 'Chosen run', sweeps: 'Sweeps', bandwidth: 'Bandwidth', about: 'About',
                 layouts: 'Layouts', history: 'History'};
  // These leave the address alone, since it names the chosen run.
  const links = sections.map(target => html('a', {
    href: `#${target.id}`,
    click: event => {
      event.preventDefault();
      visit(target);
    },
  }, names[target.id]));
  fill(document.body, {}, [
    drawingPatterns(),
    html('header', {},
        html('p', {class: 'kicker'}, 'rehearse report'),
        html('h1', {}, headline(data)),
        html('p', {}, overview(data)),
        html('nav', {'aria-label': 'Sections'}, links)),
    html('main', {}, sections),
    tooltip,
  ]);
  document.title = `rehearse: ${headline(data)}`;
  const follow = () => {
    const named = data.runs.find(run => `#${run.run}` === location.hash);
    if (data.runs.length) showRun(viewer, named ?? data.runs[0], data);
    if (named) visit(viewer);
  };
  addEventListener('hashchange', follow);
  addEventListener('scroll', hideTooltip);
  follow();
}

function visit(target) {
  target.tabIndex = -1;
  target.focus({preventScroll: true});
  target.scrollIntoView();
}

addEventListener('DOMContentLoaded',
    () => showPage(JSON.parse(document.getElementById('data').textContent)));
