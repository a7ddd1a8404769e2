// Draws the stretch of a timeline that is in view.

const AXIS_HEIGHT = 40;
const ROW_HEIGHT = 24;
const BAR_HEIGHT = 18;
const HEADING_HEIGHT = 24;
const OVERVIEW_HEIGHT = 520; // that its rows share, while each has a few pixels
const LETTER_WIDTH = 6.7;
const FEW_BARS = 100;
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

// The place of the first bar for which `isPast` holds. It holds for all later ones.
function firstBarThat(bars, isPast) {
  let [low, high] = [0, bars.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(bars[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

// An op's pieces, each [kind, start, end].
function piecesOf({shape, start}) {
  let end = start;
  return shape.times.map(([kind, time]) => [kind, end, end += time]);
}

class TimelineView {
  constructor(model, title) {
    Object.assign(this, {model, title, from: 0, to: model.length, width: 0, cursor: null});
    const thin = model.rows.filter(row => row.is_overview);
    const pitch = clamp(Math.floor(OVERVIEW_HEIGHT / thin.length), 2, ROW_HEIGHT);
    const namedEvery = 2 ** Math.max(Math.ceil(Math.log2(15 / pitch)), 0);
    thin.forEach((row, i) => row.isNameless = i % namedEvery !== 0);
    this.height = 4;
    for (const row of model.rows) {
      row.pitch = row.is_overview ? pitch : ROW_HEIGHT;
      row.height = Math.min(row.pitch > 4 ? row.pitch - 1 : row.pitch, BAR_HEIGHT);
      row.top = this.height + (row.heading ? HEADING_HEIGHT : 0);
      this.height = row.top + row.pitch;
    }
    this.axis = svg('svg', {class: 'axis', height: AXIS_HEIGHT});
    this.plot = svg('svg', {class: 'plot', height: this.height + 4});
    this.node = html('div', {class: 'timeline', tabindex: 0, role: 'application',
                             'aria-label': 'Timeline. The arrow keys go from op to op.'},
        this.axis, this.plot);
    whenSized(this.node, width => {
      const longest = Math.max(...model.rows.map(row => row.name.length));
      this.left = Math.round(Math.min(longest * LETTER_WIDTH + 34, width / 4));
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
    refill(this.axis,
        svg('text', {class: 'axis-title', x: this.left, y: 15}, `${this.title} (${unit})`),
        ticks.map(time => svg('text', {
          class: 'tick', x: this.xOf(time), y: 33,
          'text-anchor': this.xOf(time) > this.left + this.width - 20 ? 'end' : 'middle',
        }, digits(time / size, 13))));
    refill(this.plot,
        svg('path', {class: 'grid', d: ticks.map(time => this.upright(time)).join('')}),
        this.rangeDrawing(), this.model.rows.map(row => this.rowDrawing(row)), this.stopDrawing(),
        this.cursor && this.cursorDrawing(this.cursor));
  }

  upright(time) {
    return `M${Math.round(this.xOf(time)) + 0.5} 0v${this.height + 4}`;
  }

  rangeDrawing() {
    const [low, high] = this.model.range ?? [];
    return high >= this.from && low <= this.to && svg('path', {class: 'range',
        d: box(this.xOf(low), 0, Math.max(this.xOf(high) - this.xOf(low), 2), this.height + 4)});
  }

  stopDrawing() {
    const {stop} = this.model;
    return stop > this.from && stop < this.to &&
        svg('path', {class: 'stop', d: this.upright(stop)});
  }

  cursorDrawing({row, bar}) {
    const left = this.xOf(bar.start);
    const d = box(left - 1, row.top - 1, this.xOf(bar.end) - left + 2, row.height + 2);
    return bar.end >= this.from && bar.start <= this.to && svg('path', {class: 'cursor', d});
  }

  headingDrawing({heading, top}) {
    return [
      svg('path', {class: 'rule',
          d: `M0 ${top - HEADING_HEIGHT + 1.5}h${this.left + this.width + 12}`}),
      svg('text', {class: 'heading', x: 10, y: top - 6},
          cutText(heading.text, this.left + this.width - 80),
          heading.isCulprit && svg('tspan', {class: 'culprit', dx: 8}, 'culprit')),
    ];
  }

  nameDrawing(row) {
    const {deviceClass, name} = row;
    const shown = cutText(name, this.left - (deviceClass ? 22 : 10));
    const kind = !deviceClass ? 'heading' : row.is_overview && deviceClass.is_culprit ? 'culprit' : 'tick';
    return svg('text', {class: kind, x: deviceClass ? 18 : 10, y: row.top + row.height / 2 + 4},
        shown, shown !== name && svg('title', {}, name));
  }

  rowDrawing(row) {
    const bars = row.bars.slice(firstBarThat(row.bars, bar => bar.end >= this.from),
        firstBarThat(row.bars, bar => bar.start > this.to));
    const paths = new Map();
    const add = (kind, path) => paths.set(kind, (paths.get(kind) ?? '') + path);
    const pixel = (this.to - this.from) / this.width;
    // A narrow op that stands alone is widened. Among many that would overstate their time.
    const spacing = i => (bars[i + 1] ?? bars[i]).start - (bars[i - 1] ?? bars[i]).start;
    const isCrowded = (bar, i) => bar.end - bar.start <= 4 * pixel &&
        (bar.shape.count > 1 || (bars.length > FEW_BARS && spacing(i) < 6 * pixel));
    const [wide, crowded] = [[], []];
    bars.forEach((bar, i) => (isCrowded(bar, i) ? crowded : wide).push(bar));
    for (const bar of wide) {
      if (bar.shape.count > 1) this.addSummary(row, bar, add);
      else this.addOp(row, bar, add);
    }
    if (crowded.length) this.addColumns(row, crowded, add);
    this.addCritical(row, bars, add);
    return svg('g', {class: 'row'},
        row.heading && this.headingDrawing(row),
        row.name && !row.isNameless && this.nameDrawing(row),
        [...PIECE_KINDS, 'critical'].map(
            kind => paths.has(kind) && svg('path', {class: kind, d: paths.get(kind)})),
        row.height === BAR_HEIGHT && wide.map(bar => this.labelDrawing(row, bar)));
  }

  addOp(row, bar, add) {
    for (const [kind, start, end] of piecesOf(bar)) {
      if (end < this.from || start > this.to) continue;
      const width = this.xOf(end) - this.xOf(start);
      const parting = end === bar.end && width > 5 ? 1 : 0;
      add(kind, box(this.xOf(start), row.top, Math.max(width - parting, 1.5), row.height));
    }
  }

  // Divides a box's height among the kinds, by each one's share of the time.
  addShares(row, left, width, shareOf, add) {
    let top = row.top + row.height;
    for (const kind of Object.keys(PIECE_NAMES)) {
      const height = shareOf(kind) * row.height;
      if (height > 0.05) add(kind, box(left, top -= height, width, height));
    }
  }

  addSummary(row, {shape, start, end}, add) {
    const times = new Map(shape.times);
    this.addShares(row, this.xOf(start), this.xOf(end) - this.xOf(start),
        kind => (times.get(kind) ?? 0) / (end - start), add);
  }

  // These bars are too narrow to tell apart, so each column of pixels is divided as its time is.
  addColumns(row, bars, add) {
    const shares = Object.fromEntries(
        PIECE_KINDS.map(kind => [kind, new Float32Array(this.width + 1)]));
    for (const {shape, start, end} of bars) {
      const [left, right] = [this.xOf(start) - this.left, this.xOf(end) - this.left];
      for (let x = Math.floor(left); x < right && end > start; x++) {
        const weight = (Math.min(right, x + 1) - Math.max(left, x)) / (end - start);
        for (const piece of shape.times) shares[piece[0]][x] += weight * piece[1];
      }
    }
    for (let x = 0; x < this.width; x++)
      this.addShares(row, this.left + x, 1, kind => shares[kind][x], add);
  }

  addCritical(row, bars, add) {
    const height = Math.min(3, row.pitch / 3);
    const top = row.top + Math.min(row.height + 1, row.pitch - height);
    let marked = 0;
    for (const bar of bars) {
      if (!bar.shape.isCritical || this.xOf(bar.end) <= marked) continue;
      const left = Math.max(this.xOf(bar.start), marked);
      marked = Math.max(this.xOf(bar.end), left + 1);
      add('critical', box(left, top, marked - left, height));
    }
  }

  // On an op's widest piece.
  labelDrawing(row, bar) {
    const {thunk, count} = bar.shape;
    const widthOf = ([, start, end]) => this.xOf(end) - this.xOf(start);
    const piece = count > 1 ? ['summary', bar.start, bar.end]
                            : piecesOf(bar).reduce((a, b) => widthOf(b) > widthOf(a) ? b : a);
    if (widthOf(piece) < 44) return null;
    const name = count > 1 ? barTitle(row, bar) : thunk.name ?? thunk.kind;
    const text = cutText(name, widthOf(piece) - 8);
    const left = this.xOf(piece[1]) + 5;
    return svg('g', {class: `label on-${piece[0]}`},
        svg('path',
            {d: box(left - 2, row.top + 2, text.length * LETTER_WIDTH + 4, BAR_HEIGHT - 4)}),
        svg('text', {x: left, y: row.top + 13}, text));
  }
}
