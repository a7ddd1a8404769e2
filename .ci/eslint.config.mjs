// The report's scripts share one scope, so a name at the top of one may be used only in another.
const errors = [
  'array-callback-return', 'no-cond-assign', 'no-const-assign', 'no-constant-binary-expression',
  'no-constant-condition', 'no-dupe-args', 'no-dupe-else-if', 'no-dupe-keys', 'no-duplicate-case',
  'no-empty', 'no-eval', 'no-fallthrough', 'no-implied-eval', 'no-loss-of-precision',
  'no-redeclare', 'no-self-assign', 'no-self-compare', 'no-shadow', 'no-sparse-arrays',
  'no-unreachable', 'no-unsafe-negation', 'no-unsafe-optional-chaining', 'no-useless-escape',
  'no-var', 'prefer-const', 'use-isnan', 'valid-typeof',
];

export default [
  {files: ['**/*.js'], languageOptions: {sourceType: 'script'}},
  {
    rules: {
      ...Object.fromEntries(errors.map(name => [name, 'error'])),
      'eqeqeq': ['error', 'always', {null: 'ignore'}],
      'no-unused-vars': ['error', {vars: 'local'}],
      'no-restricted-properties': ['error', {property: 'innerHTML', message: 'Use text nodes.'}],
    },
  },
];
