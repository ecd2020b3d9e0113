/** Made by scripts/inspector-assets.mjs. */
declare module 'inspector:assets' {
  export const charts: Readonly<Record<string, Readonly<Record<'svg' | 'outline' | 'mermaid', string>>>>;
  export const script: string;
  export const style: string;
}
