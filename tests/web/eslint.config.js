// Patterns are relative to the repository's root, from which `run` starts the linter.

import js from "@eslint/js";
import globals from "globals";

const message = "Text from an agent must reach the page as text nodes. Use `h`.";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: {
      eqeqeq: "error",
      "max-lines": ["error", 400],
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
    },
  },
  {
    files: ["crates/**/*.js"],
    rules: {
      "no-console": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc"].map((property) => ({ property, message })),
      ],
    },
  },
  { files: ["tests/**/*.js", "bench/*.mjs"], languageOptions: { globals: globals.node } },
];
