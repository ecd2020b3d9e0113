declare module '*?raw' {
  const text: string;
  export default text;
}

/** A module and all that it imports, as one script for another Node process. */
declare module '*?program' {
  const script: string;
  export default script;
}
