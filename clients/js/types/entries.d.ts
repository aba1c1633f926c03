/** Yields a group's messages from the cursor on, until the link ends. @param {Link} link @param {GroupCursor} cursor */
export function readMessages(link: Link, cursor: GroupCursor): AsyncGenerator<Uint8Array<ArrayBuffer>, void, unknown>;
import type { Link } from './link.js';
import type { GroupCursor } from './schema.js';
