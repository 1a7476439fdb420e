import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import regexp from 'eslint-plugin-regexp';
import tseslint from 'typescript-eslint';

const sdks = {
  regex: '^(@aws-sdk|@aws-crypto|@smithy|@kubernetes)/',
  message: 'Only shared/adapters imports an SDK.',
};
const folders = (names, message) => ({ regex: `^(\\.\\./)+(shared/)?(${names})[/.]`, message });
const outerLayers = folders('functions|cli|infra|bench|test', 'shared/ serves the outer layers.');
const forbid = (files, ...patterns) => ({
  files,
  rules: { 'no-restricted-imports': ['error', { patterns }] },
});

export default defineConfig(
  { ignores: ['dist', '.serverless', '.build', 'coverage'] },
  js.configs.recommended,
  {
    // One thread serves the whole cluster, so one slow match on one value stalls every PVC.
    plugins: { regexp },
    rules: {
      'regexp/no-super-linear-backtracking': ['error', { report: 'potential' }],
      'regexp/no-super-linear-move': ['error', { report: 'potential' }],
    },
  },
  {
    files: ['**/*.ts'],
    ignores: ['test/**'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/consistent-type-assertions': ['error', { assertionStyle: 'never' }],
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
    },
  },
  {
    // Those two rules miss /word.*word/, which scans the rest of the text again from each `word`.
    ignores: ['test/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: String.raw`Literal[regex.pattern=/^(?!\^).*[^\\]\.[*+]\??[^)?]/]`,
          message: 'An unanchored .* or .+ takes quadratic time. Start with ^, or write .{0,200}.',
        },
      ],
    },
  },
  { files: ['test/**/*.ts'], extends: [tseslint.configs.recommended] },

  // The import direction: core ← ports ← reconciler, adapters ← runtime ← functions ← cli, infra.
  forbid(['bench/**', 'cli/**', 'infra/**'], sdks),
  forbid(['functions/**'], sdks, folders('cli|infra|bench|test', 'A function ships alone.'), {
    regex: '^(\\.\\./)+(functions/)?(webhook|ebs-event|reconcile|sweep)/',
    message: 'No function imports another.',
  }),
  forbid(['shared/**'], sdks, outerLayers),
  forbid(
    ['shared/adapters/**'],
    outerLayers,
    folders('reconciler|runtime', 'An adapter knows only the ports and core.'),
  ),
  forbid(
    ['shared/reconciler/**', 'shared/ports.ts'],
    sdks,
    outerLayers,
    folders('adapters|runtime', 'The reconciler works through the ports.'),
  ),
  forbid(
    ['shared/core/**'],
    outerLayers,
    folders('adapters|runtime|reconciler|ports', 'core imports nothing of ours outside itself.'),
    { regex: '^(?!\\.|zod$|node:(crypto|util)$)', message: 'core is pure: no I/O and no SDK.' },
  ),
);
