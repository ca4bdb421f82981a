// What the package exports. It runs in Node and in browsers, and loads nothing from outside this folder.
export { Client, type Reconnection, type Request } from './client.ts';
export { ApiError, ConnectionError } from './errors.ts';
export { LiveText } from './live-text.ts';
export type { ItemOf, ListOperation } from './paging.ts';
export type { Frame, StreamOptions, StreamState } from './stream.ts';
export type * from './types.ts';
