/** @import {Link} from './link.js' */
/** @import {GroupCursor, GroupFramePage} from './schema.js' */
import {unpack} from './codec.js';
import {BatonError} from './error.js';
import {Mailbox} from './link.js';

/** Yields a group's messages from the cursor on, until the link ends. @param {Link} link @param {GroupCursor} cursor */
export async function* readMessages(link, cursor) {
  const id = link.nextId();
  /** @type {Mailbox<GroupFramePage>} */
  const pages = new Mailbox(link.ended);
  link.readers.set(id, pages);
  link.send({group: {read: {id, cursor}}});
  try {
    for (let next = cursor.next; ;) {
      const page = await pages.take();
      if (page.error) throw new BatonError(page.error.code, page.error.message);
      for (const block of page.blocks) {
        let seq = block.first;
        for (const data of block.kind === 'message' ? unpack(block.packed) : []) {
          if (seq++ >= next) yield data; // blocks come whole
        }
        next = block.last + 1n;
      }
      if (!page.start) link.send({group: {credit: {id, pages: 1}}});
    }
  } finally {
    link.readers.delete(id);
    link.send({group: {stop: id}});
  }
}
