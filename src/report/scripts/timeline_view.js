// Draws the stretch of a timeline that is in view.

const AXIS_HEIGHT = 40;
const ROW_HEIGHT = 24;
const BAR_HEIGHT = 18;
const HEADING_HEIGHT = 24;
const LETTER_WIDTH = 6.7;
const SHORTEST_VIEW = 10; // nanoseconds

function box(left, top, width, height) {
  return `M${left.toFixed(1)} ${top.toFixed(1)}h${width.toFixed(1)}v${height.toFixed(1)}` +
      `h${(-width).toFixed(1)}z`;
}

function cutText(text, width) {
  const letters = [...text];
  const room = Math.floor(width / LETTER_WIDTH);
  return letters.length <= room ? text : `${letters.slice(0, Math.max(room - 1, 0)).join('')}…`;
}

class TimelineView {
  constructor(model, clock) {
    Object.assign(this, {model, clock, from: 0, to: model.length, width: 0, cursor: null});
    this.height = 4;
    model.rows.forEach((row, i) => {
      row.opensFold = row.fold && row.fold !== model.rows[i - 1]?.fold;
      row.top = this.height + (row.opensFold ? HEADING_HEIGHT : 0);
      this.height = row.top + ROW_HEIGHT;
    });
    this.axis = svg('svg', {class: 'axis', height: AXIS_HEIGHT});
    this.plot = svg('svg', {class: 'plot', height: this.height + 4});
    this.node = html('div', {class: 'timeline', tabindex: 0, role: 'application',
                             'aria-label': 'Timeline. The arrow keys go from op to op.'},
        this.axis, this.plot);
    whenSized(this.node, width => {
      const longest = Math.max(...model.rows.map(row => rowName(row).length));
      this.left = Math.round(Math.min(longest * LETTER_WIDTH + 30, width / 4));
      this.width = width - this.left - 12;
      this.draw();
    });
  }

  xOf(time) {
    return this.left + clamp((time - this.from) / (this.to - this.from), 0, 1) * this.width;
  }

  timeAt(x) {
    return this.from + (x - this.left) / this.width * (this.to - this.from);
  }

  show(from, length) {
    const whole = this.model.length;
    length = clamp(length, Math.min(SHORTEST_VIEW, whole), whole);
    this.from = clamp(from, 0, whole - length);
    this.to = this.from + length;
    this.draw();
  }

  // `time` keeps its place.
  zoom(factor, time = (this.from + this.to) / 2) {
    const length = this.to - this.from;
    const shrunk = Math.max(length / factor, SHORTEST_VIEW);
    this.show(time - (time - this.from) * shrunk / length, shrunk);
  }

  draw() {
    const [unit, size] = unitFor(TIME_UNITS, this.to);
    const ticks = ticksOf(this.from, this.to, Math.max(this.width / 100, 4));
    const title = this.clock === 'simulated' ? 'Simulated time' : `Time, ${clockText(this.clock)}`;
    refill(this.axis,
        svg('text', {class: 'axis-title', x: this.left, y: 15}, `${title} (${unit})`),
        ticks.map(time => svg('text', {
          class: 'tick', x: this.xOf(time), y: 33,
          'text-anchor': this.xOf(time) > this.left + this.width - 20 ? 'end' : 'middle',
        }, digits(time / size, 13))));
    refill(this.plot,
        svg('path', {class: 'grid', d: ticks.map(time => this.upright(time)).join('')}),
        this.gapDrawing(), this.model.rows.map(row => this.rowDrawing(row)), this.stopDrawing(),
        this.cursor && this.cursorDrawing(this.cursor));
  }

  upright(time) {
    return `M${Math.round(this.xOf(time)) + 0.5} 0v${this.height + 4}`;
  }

  gapDrawing() {
    const [left, right] = this.model.gap?.map(time => this.xOf(time)) ?? [0, 0];
    return right > left && [
      svg('path', {class: 'gap', d: box(left, 0, right - left, this.height + 4)}),
      right - left > 90 && svg('text', {class: 'tick', x: (left + right) / 2,
                                        y: Math.min(this.height / 2, 100), 'text-anchor': 'middle'},
          'ops left out'),
    ];
  }

  stopDrawing() {
    const {stop} = this.model;
    return stop > this.from && stop < this.to &&
        svg('path', {class: 'stop', d: this.upright(stop)});
  }

  cursorDrawing({row, bar}) {
    const left = this.xOf(bar.start);
    const d = box(left - 1, row.top - 1, this.xOf(bar.end) - left + 2, BAR_HEIGHT + 2);
    return bar.end >= this.from && bar.start <= this.to && svg('path', {class: 'cursor', d});
  }

  headingDrawing({fold, top}) {
    const text = capitalised(fold.devices).replace(/ \(\d+ in all\)/, '') +
        (fold.count > 1 ? ` · ${countText(fold.count)} alike` : '');
    return [
      svg('path', {class: 'rule',
          d: `M0 ${top - HEADING_HEIGHT + 1.5}h${this.left + this.width + 12}`}),
      svg('text', {class: 'fold', x: 10, y: top - 6}, cutText(text, this.left + this.width - 80),
          fold.is_culprit && svg('tspan', {class: 'culprit', dx: 8}, 'culprit')),
    ];
  }

  rowDrawing(row) {
    const bars = row.bars.filter(bar => bar.end >= this.from && bar.start <= this.to);
    const shapes = new Map();
    const add = (kind, shape) => shapes.set(kind, (shapes.get(kind) ?? '') + shape);
    if (bars.length > this.width / 3) this.addShares(row, bars, add);
    else this.addBars(row, bars, add);
    let marked = 0;
    for (const bar of bars.filter(({isCritical}) => isCritical)) {
      const left = Math.max(this.xOf(bar.start), marked);
      if (this.xOf(bar.end) <= marked) continue;
      marked = Math.max(this.xOf(bar.end), left + 1);
      add('critical', box(left, row.top + BAR_HEIGHT + 1, marked - left, 3));
    }
    const name = row.lane ? `  #${row.lane + 1}` : rowName(row);
    const shown = cutText(name, this.left - (row.fold ? 22 : 10));
    return svg('g', {class: 'row'},
        row.opensFold && this.headingDrawing(row),
        svg('text', {class: row.fold ? 'tick' : 'fold', x: row.fold ? 18 : 10, y: row.top + 13},
            shown, shown !== name && svg('title', {}, name)),
        [...Object.keys(PIECE_NAMES), 'critical'].map(
            kind => shapes.has(kind) && svg('path', {class: kind, d: shapes.get(kind)})),
        bars.map(bar => this.labelDrawing(row, bar)));
  }

  addBars(row, bars, add) {
    for (const bar of bars) {
      for (const [kind, start, end] of bar.pieces) {
        if (end < this.from || start > this.to) continue;
        const width = this.xOf(end) - this.xOf(start);
        const parting = end === bar.end && width > 5 ? 1 : 0;
        add(kind, box(this.xOf(start), row.top, Math.max(width - parting, 1.5), BAR_HEIGHT));
      }
    }
  }

  // Too many to tell apart: each column of pixels is divided as its time is.
  addShares(row, bars, add) {
    const columns = Array.from({length: this.width + 1}, () => new Map());
    for (const [kind, start, end] of bars.flatMap(bar => bar.pieces)) {
      const [left, right] = [start, end].map(time => this.xOf(time) - this.left);
      const isWide = right - left > 4;
      if (isWide) add(kind, box(this.left + left, row.top, right - left, BAR_HEIGHT));
      for (let x = Math.floor(left); x < right && !isWide; x++) {
        const share = Math.min(right, x + 1) - Math.max(left, x);
        columns[x].set(kind, (columns[x].get(kind) ?? 0) + share);
      }
    }
    columns.forEach((shares, x) => {
      let top = row.top + BAR_HEIGHT;
      for (const kind of Object.keys(PIECE_NAMES).filter(name => shares.has(name))) {
        const height = shares.get(kind) * BAR_HEIGHT;
        add(kind, box(this.left + x, top -= height, 1, height));
      }
    });
  }

  // On the bar's widest piece.
  labelDrawing(row, bar) {
    const widthOf = ([, start, end]) => this.xOf(end) - this.xOf(start);
    const piece = bar.pieces.reduce((a, b) => widthOf(b) > widthOf(a) ? b : a, ['', 0, 0]);
    if (widthOf(piece) < 44) return null;
    const text = cutText(bar.thunk.name ?? bar.thunk.kind, widthOf(piece) - 8);
    const left = this.xOf(piece[1]) + 5;
    return svg('g', {class: `label on-${piece[0]}`},
        svg('path',
            {d: box(left - 2, row.top + 2, text.length * LETTER_WIDTH + 4, BAR_HEIGHT - 4)}),
        svg('text', {x: left, y: row.top + 13}, text));
  }
}
