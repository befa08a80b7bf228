// The functions that handle an agent's text with no browser involved.

import assert from "node:assert/strict";
import { test } from "node:test";
import { shellWord } from "../../crates/oacp/web/assets/core/curl.js";
import { indentJson } from "../../crates/oacp/web/assets/core/json.js";
import { pieces } from "../../crates/oacp/web/assets/core/pieces.js";

void test("JSON is indented as a parser would, strings untouched", () => {
  const value = { 'a"{,': ["x\\", " [ y ] ", {}, [], null], b: { c: -1 } };
  assert.equal(indentJson(JSON.stringify(value, null, "\t")), JSON.stringify(value, null, 2));
});

void test("JSON keeps the spelling of its numbers", () => {
  assert.equal(indentJson("[9007199254740993,1.50,1E3]"), "[\n  9007199254740993,\n  1.50,\n  1E3\n]");
});

void test("text that is cut short, or is no JSON, loses nothing", () => {
  assert.equal(indentJson('{"a":"b, c'), '{\n  "a": "b, c');
  assert.equal(indentJson("data: {}\n\n"), "data: {}\n\n");
});

void test("deep nesting grows the text by a bounded factor", () => {
  assert.ok(indentJson("[".repeat(10_000)).length < 100 * 10_000);
});

void test("a string of a million escapes is one token", () => {
  const string = JSON.stringify("\n,".repeat(1_000_000));
  assert.ok(indentJson(`[${string}]`) === `[\n  ${string}\n]`);
});

void test("a shell word holds no character that a terminal acts on", () => {
  assert.equal(shellWord("a\u001b[201~\u0003\n\u009b'b"), "'a\\u001b[201~\\u0003 \\u009b'\\''b'");
});

void test("pieces lose nothing, split no character, and stay put as the text grows", () => {
  for (const unit of ["a line\n", "word ", "😀"]) {
    const text = `x${unit.repeat(20_000)}`;
    const cut = pieces(text);
    assert.ok(cut.length > 2 && cut.join("") === text && cut.every((piece) => piece.endsWith(unit)));
    assert.deepEqual(pieces(text + text).slice(0, cut.length - 1), cut.slice(0, -1));
  }
});
