// A deadlock's wait graph. The nodes stand in one column, so that their text can wrap on any
// screen. A cycle runs down the column and back up on the left. On the right, the arrows into one
// node share a trunk, as do those out of a node that has many.

const TRUNK_PITCH = 12;

function waitLetter(wait, index) {
  return html('span', {class: `letter ${wait.is_cause ? 'cause' : ''}`},
      String.fromCharCode('A'.charCodeAt(0) + index));
}

function waitCard(wait, index, isOfRealJob) {
  const who = isOfRealJob ? wait.devices.replace('device', 'rank') : wait.devices;
  return html('li', {class: `wait ${wait.is_cause ? 'cause' : ''} ${wait.actor ? '' : 'absent'}`,
                     tabindex: 0, 'data-line': wait.line},
      waitLetter(wait, index),
      html('div', {},
          html('strong', {}, capitalised(who)), wait.actor && !isOfRealJob && `, ${wait.actor}`,
          html('div', {}, wait.doing && `${wait.doing}${isOfRealJob ? ',' : ''} `, wait.state)));
}

// An edge's route is "straight" to a neighbour, "back" to the start of the cycle, or by a "trunk".
function routeEdges(waits) {
  const isOnCycle = wait => wait.is_cause && wait.awaits.length > 0;
  const closing = waits.map(wait => isOnCycle(wait) && wait.awaits.includes(0)).lastIndexOf(true);
  return waits.flatMap((wait, from) => wait.awaits.map(to => {
    const isBack = from === closing && to === 0;
    const isForward = isOnCycle(wait) && isOnCycle(waits[to]) && to === from + 1;
    const isAlone = Math.abs(to - from) === 1 && !waits[to].awaits.includes(from);
    return {from, to, route: isBack ? 'back' : isForward || isAlone ? 'straight' : 'trunk',
            isCause: isBack || isForward || Boolean(waits[to].is_cause && !isOnCycle(waits[to]))};
  }));
}

// Gives each edge a `lane`, the short trunks innermost, and returns how many there are.
function placeTrunks(edges) {
  const lanes = [];
  for (const fan of groupsOf(edges.filter(edge => !edge.isCause), edge => edge.from))
    for (const edge of fan) edge.fansOut = fan.length > 2;
  const trunks = groupsOf(edges, edge => edge.fansOut ? [edge.from] : edge.to).map(joined => {
    const ends = joined.flatMap(edge => [edge.from, edge.to]);
    return {joined, top: Math.min(...ends), bottom: Math.max(...ends)};
  });
  for (const trunk of trunks.sort((a, b) => a.bottom - a.top - (b.bottom - b.top))) {
    let lane = 0;
    while (lanes[lane]?.some(other => other.top <= trunk.bottom && trunk.top <= other.bottom))
      lane++;
    (lanes[lane] ??= []).push(trunk);
    for (const edge of trunk.joined) edge.lane = lane;
  }
  return lanes.length;
}

function edgeDrawing(edge, cards, pitch) {
  const [from, to] = [edge.from, edge.to].map(i => cards[i]);
  const at = (card, share) => Math.round(card.offsetTop + card.offsetHeight * share);
  const left = from.offsetLeft;
  const right = left + from.offsetWidth;
  const trunk = right + 20 + pitch * edge.lane;
  const isDown = edge.to > edge.from;
  const paths = {
    straight: `M${left + 21} ${at(from, isDown ? 1 : 0)}V${isDown ? at(to, 0) - 2 : at(to, 1) + 2}`,
    back: `M${left} ${at(from, 0.7)}H3V${at(to, 0.3)}H${left - 2}`,
    trunk: `M${right} ${at(from, 0.7)}H${trunk}V${at(to, 0.3)}H${right + 2}`,
  };
  return svg('g', {class: `edge ${edge.isCause ? 'cause' : ''}`, 'data-from': edge.from,
                   'data-to': edge.to},
      svg('path', {d: paths[edge.route],
          'marker-end': `url(#arrow${edge.isCause ? '-cause' : ''})`}),
      edge.route === 'trunk' &&
          svg('circle', {cx: trunk, cy: edge.fansOut ? at(to, 0.3) : at(from, 0.7), r: 2.5}));
}

function waitGraph(waits, isOfRealJob) {
  const edges = routeEdges(waits);
  const lanes = placeTrunks(edges.filter(edge => edge.route === 'trunk'));
  const pitch = Math.min(TRUNK_PITCH, 8 * TRUNK_PITCH / lanes);
  const hasCycle = edges.some(edge => edge.route === 'back');
  const cards = waits.map((wait, i) => waitCard(wait, i, isOfRealJob));
  const arrows = svg('svg', {'aria-hidden': true});
  const padding = `0 ${lanes ? 24 + pitch * (lanes - 1) : 0}px 0 ${hasCycle ? 24 : 0}px`;
  const graph = html('div', {class: 'wait-graph'}, html('ol', {style: {padding}}, cards), arrows);
  whenSized(graph, () => refill(arrows, edges.map(edge => edgeDrawing(edge, cards, pitch))));
  return html('figure', {}, graph, html('figcaption', {class: 'note'},
      `An arrow reads “waits for”. Filled letters mark the ${hasCycle ? 'cycle' : 'cause'}. ` +
      `${isOfRealJob ? 'Ranks' : 'Devices'} that are stuck alike share a box.`));
}
