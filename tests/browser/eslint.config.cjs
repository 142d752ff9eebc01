// Lints the exported page's script, its test and OpenCode's plugin. `.ci/run` installs the packages and runs it.

const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'prefer-const': 'error', 'max-len': ['error', 120] } },
  { files: ['**/*.js'], languageOptions: { sourceType: 'script', globals: globals.browser } },
  // The test also has functions that run in the page.
  { files: ['**/*.mjs'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
