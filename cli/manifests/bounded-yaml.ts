import { Composer, CST, Lexer, Parser, type Document } from 'yaml';

// The parser needs a hundred times a document's size in memory.
const LONGEST_DOCUMENT = 10_000_000;
// Far more than a CRD's schema has. Near the end of the stack, V8 may abort instead of throwing.
const DEEPEST_NESTING = 200;
// To resolve one alias, the parser may walk the whole document. This allows 1,000 in about 150 KB.
const MOST_ALIASES_TIMES_LEXEMES = 50_000_000;

// A key that is given twice counts with its last value, as it does for kubectl and Helm.
const OPTIONS = { merge: true, uniqueKeys: false, logLevel: 'error' } as const;

export type BoundedYaml = { document: Document } | { problem: string; offset: number };

/** As `parseDocument`, but it stops at a limit before the costly part begins. */
export function parseBoundedYaml(text: string): BoundedYaml {
  if (text.length > LONGEST_DOCUMENT) {
    return { problem: 'one YAML document is over 10 MB; split it, or pass JSON', offset: 0 };
  }
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  let aliases = 0;
  let lexemes = 0;
  for (const lexeme of new Lexer().lex(text)) {
    const { offset } = parser;
    tokens.push(...parser.next(lexeme));
    if (parser.stack.length > DEEPEST_NESTING) {
      return { problem: `it is nested over ${DEEPEST_NESTING} levels deep`, offset };
    }
    lexemes++;
    if (CST.tokenType(lexeme) === 'alias') aliases++;
    if (aliases * lexemes > MOST_ALIASES_TIMES_LEXEMES) {
      return {
        problem: 'one document has too many aliases for its size; split it, or pass JSON',
        offset,
      };
    }
  }
  tokens.push(...parser.end());

  const [document, second] = new Composer(OPTIONS).compose(tokens, true, text.length);
  if (document !== undefined && second === undefined) return { document };
  const problem = 'not valid YAML or JSON: start each document with ---';
  return { problem, offset: second?.range[0] ?? 0 };
}
