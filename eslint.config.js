import js from '@eslint/js';
import globals from 'globals';

export default [
  {ignores: ['.ci/tools/', 'clients/js/types/']},
  js.configs.recommended,
  {
    languageOptions: {globals: globals.browser},
    rules: {
      'eqeqeq': 'error',
      'no-eval': 'error',
      'no-implied-eval': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({property, message: "Users' text must stay text."})),
      ],
    },
  },
];
