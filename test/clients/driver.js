// Does what each line of its input says, with the JavaScript client. driver_test.go describes the commands.

/** @import {Hold} from '../../clients/js/baton.js' */
import {once} from 'node:events';
import process from 'node:process';
import {createInterface} from 'node:readline';
import {connect} from '../../clients/js/node/index.js';

const client = await connect(undefined, {stateDir: process.env.DRIVER_STATE || undefined, offline: true});
/** @type {Record<string, Hold>} */
const holds = {};

/** @param {...unknown} words */
const say = (...words) => console.log(words.join(' '));

/** @param {string} command @param {string} name @param {string} text */
async function obey(command, name, text) {
  if (command === 'lock') {
    const hold = holds[name] = await client.lock(name, {ttl: Number(process.env.DRIVER_TTL)});
    say('held', name, hold.fence);
    const {lost} = hold; // after a pause just here, it has aborted already
    if (!lost.aborted) await once(lost, 'abort');
    say('lost', name);
  } else if (command === 'trusted') {
    say('trusted', name, holds[name].remaining() ? 'yes' : 'no');
  } else if (command === 'release') {
    await holds[name].release();
    say('released', name);
  } else if (command === 'read') {
    for await (const entry of client.group(name).entries({start: 2})) {
      if (entry.kind === 'message') say('entry', name, entry.text);
    }
  } else {
    say('sent', name, await client.group(name).publish(text, {stored: command === 'store'}));
  }
}

say('ready');
for await (const line of createInterface({input: process.stdin})) {
  const [command, name, text] = line.split(' ');
  obey(command, name, text).catch((error) => say('failed', command, error.code ?? error.stack));
}
process.exit();
