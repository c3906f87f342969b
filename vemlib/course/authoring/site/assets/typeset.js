// Answers each line of input, [formula, displayed] in JSON, with a line of {html} or {error}. See katex_extension.py.
import { createInterface } from "node:readline";
import katex from "katex";

for await (const line of createInterface({ input: process.stdin })) {
  const [formula, displayMode] = JSON.parse(line);
  // Where two formulas stand side by side, a narrow page may wrap between them.
  const breakable = formula.replaceAll("\\qquad", "\\qquad\\allowbreak ");
  try {
    console.log(JSON.stringify({ html: katex.renderToString(breakable, { displayMode, strict: false }) }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
}
