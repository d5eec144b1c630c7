import js from '@eslint/js';
import globals from 'globals';

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      'max-len': ['error', { code: 100 }],
      'no-return-assign': ['error', 'always'],
      'no-unused-expressions': 'error',
      'one-var': ['error', 'never'],
    },
  },
  { files: ['tests/**'], languageOptions: { globals: globals.node } },
];
