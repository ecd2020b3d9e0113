/** What the page is given as it loads. */
export interface Payload {
  /** By the chart's name: whole, and with only its states and arrows. */
  readonly charts: Readonly<Record<string, { readonly svg: string; readonly outline: string }>>;
  readonly title: string;
  /** Nothing, the server's journals, or a journal's text. */
  readonly source: null | { readonly served: true } | { readonly text: string };
}
