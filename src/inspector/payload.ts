/** What the page is given as it loads. */
export interface Payload {
  /** SVG, by the chart's name. */
  readonly charts: Readonly<Record<string, string>>;
  readonly title: string;
  /** Nothing, a stream from the server, or a journal's text. */
  readonly source: null | { readonly stream: string } | { readonly text: string };
}
