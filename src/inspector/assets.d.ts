/** Made by scripts/inspector-assets.mjs. */
declare module 'inspector:assets' {
  export const charts: Readonly<Record<string, { readonly svg: string; readonly mermaid: string }>>;
  export const script: string;
  export const style: string;
}
