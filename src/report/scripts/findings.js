// A run's findings, beside the scenario's lines.

// `marks` gives a line's {isCause, letters}.
function sourceView(detail, marks) {
  const skipped = count => count > 0 &&
      html('div', {class: 'skipped'}, `⋯ ${countText(count, 'line')}`);
  let previous = 0;
  const rows = detail.lines.map(([number, text]) => {
    const mark = marks.get(number);
    const gap = skipped(number - previous - 1);
    const indent = Math.min(text.search(/[^ ]|$/), 16) + 4; // of the rest of a wrapped line
    previous = number;
    return [gap, html('div',
        {class: `line ${mark ? mark.isCause ? 'cause' : 'involved' : ''}`, 'data-line': number},
        html('span', {class: 'line-number'}, String(number)),
        html('code', {style: {paddingLeft: `${indent}ch`, textIndent: `-${indent}ch`}}, text),
        html('span', {class: 'letters'}, mark?.letters))];
  });
  const view = html('div', {class: 'source', tabindex: 0, role: 'region', 'aria-label': 'Scenario'},
      rows, skipped(detail.line_count - previous));
  return whenSized(view, () => revealLine(view, view.querySelector('.cause, .involved')));
}

function revealLine(view, line) {
  if (line) view.scrollTop = line.offsetTop - view.clientHeight / 2;
}

function marksOf(detail) {
  const marks = new Map();
  const mark = (line, isCause, letter) => {
    const known = marks.get(line) ?? {isCause, letters: []};
    known.isCause ||= isCause;
    known.letters.push(letter);
    marks.set(line, known);
  };
  detail.findings.forEach(({line}) => mark(line, true));
  detail.involved.forEach(({line}) => mark(line, false));
  detail.waits.forEach((wait, i) => mark(wait.line, wait.is_cause, waitLetter(wait, i)));
  return marks;
}

function findingView(finding, detail, isOfRealJob) {
  const [headline, ...rest] = finding.message.split('\n').map(line => line.trim());
  const hasGraph = finding.kind === 'deadlock' && detail.waits.length > 0;
  const isAdvice = line => /^(hint|verdict|culprits?|suspects?|next): /.test(line);
  const facts = rest.filter(line => !isAdvice(line));
  const list = facts.length && html('ul', {}, facts.map(line => html('li', {}, line)));
  return html('article', {class: 'finding'},
      html('p', {class: 'kicker'}, finding.kind.replaceAll('_', ' '),
          finding.line && ` · line ${finding.line}`),
      html('h4', {}, capitalised(headline)),
      hasGraph ? waitGraph(detail.waits, isOfRealJob) : list,
      rest.filter(isAdvice).map(line => html('p', {class: 'advice'}, capitalised(line))),
      hasGraph && list && html('details', {}, html('summary', {}, 'The same in words'), list),
      finding.kind === 'deadlock' && !hasGraph && !isOfRealJob &&
          note('No wait graph was recorded with this run. Run the scenario again on mock or sim ' +
               'to have it drawn.'));
}

function findingsPart(run, detail) {
  const {message} = detail.facts[0];
  const findings = [...detail.findings];
  // An error, a limit or a timeout has a message in place of a finding.
  if (message && !findings.some(finding => finding.kind === run.outcome))
    findings.unshift({kind: run.outcome, message});
  if (!findings.length) return null;
  const source = detail.lines.length && sourceView(detail, marksOf(detail));
  const point = event => {
    const line = event.target.closest('[data-line]')?.dataset.line;
    for (const node of both.querySelectorAll('[data-line]'))
      node.classList.toggle('pointed', node.dataset.line === line);
  };
  const reveal = event => {
    const line = event.target.closest('.wait')?.dataset.line;
    if (source && line) revealLine(source, source.querySelector(`[data-line="${line}"]`));
  };
  const both = html('div', {class: 'beside', pointerover: point, focusin: point},
      html('div', {focusin: reveal},
          findings.map(finding => findingView(finding, detail, run.backend === 'diagnose')),
          run.finding_count > detail.findings.length &&
              note(`These are ${detail.findings.length} of ${countText(run.finding_count)}.`)),
      source);
  return part('findings', 'Findings', both);
}
