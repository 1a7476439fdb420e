import { fail, ok, type Parsed } from '../core/parsed.ts';
import { errorText } from '../core/text.ts';

/** For a read that the caller can do without: any failure becomes a value. */
export function tried<T>(reading: Promise<T>): Promise<Parsed<T>> {
  return reading.then(ok, (error: unknown) => fail(errorText(error)));
}
