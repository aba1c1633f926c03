// What the views of agents, batches and schedules have in common.

/** @import {Client} from '../js/client.js' */
/** @import {Draft} from '../js/codec.js' */
/** @import {AgentAsk} from '../js/schema.js' */
import {BatonError, required} from '../js/error.js';
import {badge, word} from './parts.js';

/** @param {string} state */
export function stateBadge(state, text = word(state)) {
  return badge(text, {running: 'agent', moving: 'agent', queued: '', done: 'good', cancelled: 'warn'}[word(state)] ?? 'bad');
}

/** @param {Client} client @param {string} site @param {Draft<AgentAsk>} question */
export async function askDock(client, site, question) {
  const reply = await (await client.link()).call({agent: {ask: {...question, site}}});
  const answer = required(reply.agent?.answer);
  if (answer.error) throw new BatonError(answer.error.code, answer.error.message);
  return answer;
}
