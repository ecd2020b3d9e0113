/**
 * State is bytes, whatever the locale. It is held as latin1 strings, one character for each byte,
 * so that it can be matched and joined and still come back unchanged.
 */
export const toBytes = (text: string): string => Buffer.from(text).toString('latin1');

export const toText = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

export const quote = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
