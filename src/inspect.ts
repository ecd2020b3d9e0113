export { type Inspector, inspect } from './inspector/server.ts';
