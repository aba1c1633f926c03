// The desk's form for the terms of checkout: the premium, the tax, and how to pay.

/** @import {Sale} from '../js/sale.js' */
import {reporting} from './ask.js';
import {button, dialog, find, input, onSubmit, write} from './dom.js';

/** Reads a percentage as millionths, with no float on the way. The servers have the same reader. @param {string} label @param {string} text */
function readPercent(label, text) {
  const [, whole, decimals = ''] = /^(\d{1,3})(?:[.,](\d{1,4}))?\s*%?$/.exec(text.normalize('NFKC').trim() || '0') ?? [];
  const rate = Number(whole + decimals.padEnd(4, '0'));
  if (whole === undefined || rate > 1e6) throw new Error(`the ${label}, “${text}”, is not a percentage; type one from 0 to 100, such as 12.5`);
  return rate;
}

/** @param {Sale} sale @param {() => unknown} saved */
export function offerCharges(sale, saved) {
  const instructions = find('charges-instructions', HTMLTextAreaElement);
  /** @param {number | undefined} rate */
  const typedForm = (rate) => rate ? String(rate / 1e4) : '';

  button('open-charges').onclick = () => {
    const {checkout} = sale.info;
    input('charges-premium').value = typedForm(checkout?.premium);
    input('charges-tax').value = typedForm(checkout?.tax);
    input('charges-link').value = checkout?.link ?? '';
    instructions.value = checkout?.instructions ?? '';
    write('charges-note', '');
    dialog('charges').showModal();
  };
  button('charges-cancel').onclick = () => dialog('charges').close();
  onSubmit('charges-form', reporting('charges-note', async () => {
    const checkout = {
      premium: readPercent('premium', input('charges-premium').value),
      tax: readPercent('tax', input('charges-tax').value),
      link: input('charges-link').value.trim(),
      instructions: instructions.value.trim(),
    };
    await sale.auction.act({checkout});
    dialog('charges').close();
    saved();
  }));
}
