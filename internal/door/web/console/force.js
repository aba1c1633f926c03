// The dialog that ends a hold without its holder's consent.

/** @import {LockParty} from '../js/schema.js' */
/** @import {Watch} from './watch.js' */
import {button, dialog, input, onSubmit, write} from '../auction/dom.js';
import {force} from '../js/admin.js';
import {hasCode} from '../js/error.js';
import {explain} from './parts.js';

/** Returns a function that opens the dialog for one hold. Its fence keeps the order from ending any later one. @param {Watch} watch */
export function offerForce(watch) {
  const box = dialog('force-dialog');
  button('force-cancel').onclick = () => box.close();

  /** @param {string} name @param {LockParty} holder */
  return (name, {identity, owner, fence}) => {
    const closed = new AbortController(), {signal} = closed;
    box.onclose = () => closed.abort();
    /** @param {string} text @param {'bad' | 'warn'} tone */
    const say = (text, tone) => signal.aborted || write('force-error', text, tone);
    write('force-title', `Force the hold on ${name}?`);
    write('force-holder', `Its holder is ${identity}${owner && `, for ${owner}`}, with the fence ${fence}.`);
    write('force-error', '');
    input('force-why').value = '';
    button('force-yes').disabled = false;
    onSubmit('force-form', async () => {
      const why = input('force-why').value.trim();
      if (!why) return say('Give a reason, for the record.', 'bad');
      button('force-yes').disabled = true;
      try {
        await force(watch.client, {name, fence, why}, {signal, waiting: (holdup) => say(`Still trying. ${explain(holdup)}`, 'warn')});
        if (!signal.aborted) box.close();
      } catch (error) {
        say(hasCode(error, 'conflict') && explain(error).includes('has the fence') ? 'That hold has ended already, and nothing was forced.' : explain(error), 'bad');
        if (!signal.aborted) button('force-yes').disabled = false;
      }
      watch.hurry();
    });
    box.showModal();
  };
}
