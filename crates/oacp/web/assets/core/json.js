/** Past this depth lines stop moving right, or deep nesting would square the size of the text. */
const DEEPEST_INDENT = 32;

/**
 * Indents JSON as text. Parsing it would round integers past 2^53 and respell numbers such as `1.50`.
 * Text that does not start like JSON is returned as it is, and JSON that was cut short is indented as far as it goes.
 * @param {string} text
 */
export function indentJson(text) {
  if (!/^\s*[[{]/.test(text)) return text;
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(Math.max(depth, 0), DEEPEST_INDENT))}`;
  return text.replace(/"[^"\\]*(?:\\.?[^"\\]*)*"?|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") {
      depth += 1;
      return token + newLine();
    }
    if (token === "}" || token === "]") {
      depth -= 1;
      return newLine() + token;
    }
    if (token === ",") return token + newLine();
    if (token === ":") return ": ";
    return token.startsWith('"') ? token : token.replace(/\s+/, "");
  });
}
