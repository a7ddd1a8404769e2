// Numbers with their units, and the names of things.

const TIME_UNITS = [['ns', 1], ['µs', 1e3], ['ms', 1e6], ['s', 1e9]];
const SIZE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'].map((name, i) => [name, 1024 ** i]);

const CLOCK_WORDS = {
  simulated: 'simulated',
  gpu: 'measured on GPUs',
  shared_gpu: 'measured on a shared GPU',
  host: 'host clock',
};

// By their significant digits. Making one takes far longer than using it.
const NUMBER_FORMATS = [];

function digits(value, significant = 4) {
  NUMBER_FORMATS[significant] ??= new Intl.NumberFormat('en', {maximumSignificantDigits: significant});
  return NUMBER_FORMATS[significant].format(value);
}

// The largest [name, size] that the value reaches.
function unitFor(units, value) {
  return units.filter(([, size]) => size <= value).pop() ?? units[0];
}

function inUnits(units, value, significant) {
  const [name, size] = unitFor(units, value);
  return `${digits(value / size, significant)}\u00a0${name}`;
}

function timeText(nanoseconds, significant) {
  return inUnits(TIME_UNITS, nanoseconds, significant);
}

function microsecondsText(microseconds) {
  return microseconds == null ? '' : timeText(1000 * microseconds);
}

// Gives '' for a time that has no range, or is exact. A narrow range gets more digits.
function rangeText({time_low_us: low, time_high_us: high}) {
  const ends = significant => [low, high].map(time => timeText(1000 * time, significant));
  const texts = high > low && [4, 5, 6].map(ends).find(([from, to]) => from !== to);
  return texts ? texts.join(' to ') : '';
}

function sizeText(bytes) {
  return inUnits(SIZE_UNITS, bytes);
}

function percentText(percent) {
  return percent > 0 && percent < 0.05 ? '<0.1%' : `${(percent ?? 0).toFixed(1)}%`;
}

function countText(count, noun) {
  return `${count.toLocaleString('en')}${noun ? ` ${noun}${count === 1 ? '' : 's'}` : ''}`;
}

function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function clockText(clock) {
  return CLOCK_WORDS[clock] ?? `${clock} clock`;
}

// Only a prediction and what it predicts may share an axis.
function axisOf(clock) {
  return clock === 'simulated' ? 'gpu' : clock;
}

// `entries` are [name, value].
function parametersText(entries) {
  return entries.map(([name, value]) => `${name}=${value}`).join(' ');
}

function thunkText(thunk) {
  return thunk.kind + (thunk.name ? ` '${thunk.name}'` : '') +
      (thunk.clique ? ` on ${thunk.clique}` : '');
}

// Where a run or a curve comes from: "simulated, h100, tag before".
function originText(run) {
  return [clockText(run.clock), run.machine ?? run.gpu ?? (!run.file && run.backend),
          run.tag && `tag ${run.tag}`]
      .filter(Boolean).join(', ');
}

// Round values from `low` to `high`, about `count` of them.
function ticksOf(low, high, count) {
  const rough = (high - low) / Math.max(count, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough * 0.999);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({length}, (_, i) => (first + i) * step + 0);
}
