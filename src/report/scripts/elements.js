// Builds the page. A child that is a string becomes a text node, so users' text is never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') node.addEventListener(name, value);
    else if (name === 'style') Object.assign(node.style, value);
    else if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

function refill(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

// Calls `draw(width)` once the node is laid out, and whenever its width changes.
function whenSized(node, draw) {
  let drawnWidth = 0;
  new ResizeObserver(() => {
    if (node.clientWidth === 0 || node.clientWidth === drawnWidth) return;
    drawnWidth = node.clientWidth;
    requestAnimationFrame(() => draw(drawnWidth));
  }).observe(node);
  return node;
}

function note(...children) {
  return html('p', {class: 'note'}, children);
}

function emptyState(text, command) {
  return html('div', {class: 'empty'}, html('p', {}, text), command && html('code', {}, command));
}

// A column is [heading, cellOf, class].
function table(label, columns, rows) {
  const cells = row => columns.map(([, cellOf, kind]) => html('td', {class: kind}, cellOf(row)));
  const headings = columns.map(([text, , kind]) => html('th', {class: kind, scope: 'col'}, text));
  return html('div', {class: 'scroller', tabindex: 0, role: 'region', 'aria-label': label},
      html('table', {},
          html('thead', {}, html('tr', {}, headings)),
          html('tbody', {}, rows.map(row => html('tr', {}, cells(row))))));
}

// An item is [what is drawn, its meaning].
function legend(items) {
  return html('ul', {class: 'legend'}, items.map(([sample, text]) =>
      html('li', {}, svg('svg', {width: 26, height: 14, 'aria-hidden': true}, sample), text)));
}

// The groups in the order of their first items.
function groupsOf(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups.values()];
}

function distinct(values) {
  return [...new Set(values)];
}

function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}

const tooltip = html('div', {id: 'tooltip', role: 'status'});

// Beside a point of the window. A row is [name, value], or false.
function showTooltip(x, y, title, rows) {
  refill(tooltip, html('strong', {}, title), html('dl', {}, rows.filter(Boolean).map(
      ([name, value]) => [html('dt', {}, name), html('dd', {}, value)])));
  const {offsetWidth: width, offsetHeight: height} = tooltip;
  const room = document.documentElement.clientWidth;
  tooltip.style.left = `${Math.max(x + width + 20 < room ? x + 14 : x - width - 14, 4)}px`;
  tooltip.style.top = `${Math.max(y + height + 20 < innerHeight ? y + 16 : y - height - 16, 4)}px`;
}

function hideTooltip() {
  tooltip.replaceChildren();
}
