// What a run was given, by name: its parameters, machine, seed, options, tag and file.

// A table or a legend shows these in words of its own.
const ORIGIN_SETTINGS = ['machine', 'tag'];

// A parameter keeps its name, and an option of the same name gets dashes.
function settingsOf(run) {
  const {machine_set: figures, assume, machine, ...options} = run.options;
  const others = {...figures, ...assume, ...options, machine: run.machine, machine_file: machine,
                  seed: run.seed, file: run.scenario_file, tag: run.tag};
  const settings = new Map(Object.entries(run.parameters));
  for (const [name, value] of Object.entries(others))
    if (value != null) settings.set(settings.has(name) ? `--${name}` : name, value);
  return settings;
}

function settingOf(run, name) {
  return run.settings.get(name) ?? 'default';
}

function settingsText(run, names) {
  return parametersText(
      names.filter(name => run.settings.has(name)).map(name => [name, run.settings.get(name)]));
}

// Those that tell a scenario's runs apart. Derived parameters count only if nothing else does, and
// a machine's file only if its name does not.
function varyingNames(runs) {
  const names = distinct(runs.flatMap(run => [...run.settings.keys()]))
      .filter(name => runs.some(run => settingOf(run, name) !== settingOf(runs[0], name)));
  const count = keys => groupsOf(runs, run => keys.map(key => settingOf(run, key))).length;
  const given = names.filter(name => name === 'machine_file'
      ? count(['machine', name]) > count(['machine'])
      : runs.some(run => !run.derived_parameters.includes(name)));
  return given.length ? given : names;
}

// Those of them that go beside a scenario's name.
function tellingNames(runs) {
  return varyingNames(runs).filter(name => !ORIGIN_SETTINGS.includes(name));
}

function runParametersText(run) {
  return parametersText(
      Object.entries(run.parameters).filter(([name]) => !run.derived_parameters.includes(name)));
}
