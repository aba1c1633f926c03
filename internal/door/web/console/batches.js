// The parts of the Agents tab that show a batch, and what an agent runs.

/** @import {AgentProgram, AgentStatus, AgentTally, Bytes} from '../js/schema.js' */
import {stateBadge} from './dock.js';
import {number} from './parts.js';
import {h} from './patch.js';

const MEMBERS_SHOWN = 20;

/** @param {Bytes} data */
export const textOf = (data) => new TextDecoder().decode(data);

/** @param {AgentTally} tally */
function describe({total, done, failed, timedOut, cancelled, lost, running, queued}) {
  const others = Object.entries({failed, 'timed out': timedOut, cancelled, lost, running, queued}).filter(([, n]) => n > 0);
  return [`${number(done)} of ${number(total)} done`, ...others.map(([state, n]) => `${number(n)} ${state}`)].join(', ');
}

/** @param {AgentTally} tally */
export function progress(tally) {
  const ended = tally.total - tally.queued - tally.running;
  return h('div.tally', h('progress', {max: String(tally.total), value: String(ended), 'aria-hidden': 'true'}), h('small', describe(tally)));
}

/** Quotes what would not read as one argument. @param {Bytes} arg */
function quoted(arg) {
  const text = textOf(arg);
  return /^[\w./:=,@{}+-]+$/.test(text) ? text : JSON.stringify(text);
}

/** @param {AgentProgram[]} list */
export function programs(list) {
  return list.map(({step, service, args}) => h('code', [service || step, ...args.map(quoted)].join(' ')));
}

/** A batch's failures come first. @param {AgentStatus} batch @param {(id: string) => void} choose */
export function members(batch, choose) {
  const items = batch.members.slice(0, MEMBERS_SHOWN).map((member) => h('li', {'data-key': member.id},
    h('button.link', {onclick: () => choose(member.id)}, h('bdi', textOf(member.line) || member.id)), stateBadge(member.state), h('small', member.why)));
  return [
    items.length > 0 && h('ul.members', items),
    batch.members.length > items.length && h('p.note', `There are more; “baton agent list --batch ${batch.id}” has them.`),
  ];
}
