// What the views have in common: words for numbers, and small pieces of page.

/** @import {Child} from './patch.js' */
/** @import {AgentStatus} from '../js/schema.js' */
import {h} from './patch.js';

/** @param {number | bigint} n */
export const number = (n) => n.toLocaleString('en');

/** @param {number | bigint} n @param {string} one */
export const count = (n, one, many = `${one}s`) => `${number(n)} ${Number(n) === 1 ? one : many}`;

/** @param {bigint} nanoseconds */
export function duration(nanoseconds) {
  const seconds = Math.max(0, Number(nanoseconds) / 1e9);
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

/** @param {bigint} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Number(bytes) || 1) / 10));
  return `${(Number(bytes) / 1024 ** power).toFixed(power && 1)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

/** @param {Date} time */
export const clock = (time) => time.toLocaleTimeString('en-GB');

/** @param {bigint} nanoseconds since 1970 */
export const dateOf = (nanoseconds) => new Date(Number(nanoseconds / 1_000_000n));

/** It leaves out today's date. @param {bigint} nanoseconds since 1970 */
export function dateAndTime(nanoseconds) {
  const time = dateOf(nanoseconds);
  const today = time.toDateString() === new Date().toDateString();
  return today ? clock(time) : `${time.toLocaleDateString('en-GB', {dateStyle: 'medium'})}, ${clock(time)}`;
}

/** Joins the first few names. @param {string[]} names */
export function listOf(names, shown = 6) {
  const rest = names.length > shown ? [`${number(names.length - shown)} more`] : [];
  return new Intl.ListFormat('en-GB').format([...names.slice(0, shown), ...rest]);
}

/** Returns a role or an agent's state as users write it. @param {string} constant */
export const word = (constant) => constant.replace(/^(role|agent_state)_/, '').replace('_', ' ');

/** @param {unknown} error */
export function explain(error) {
  const text = error instanceof Error ? error.message : String(error);
  return `${text.replace(/^(the|this|that|an?|no|only)\b/, (first) => first[0].toUpperCase() + first.slice(1))}.`;
}

/** @param {string} text @param {string} [tone] */
export const badge = (text, tone) => h('span.badge', {'data-tone': tone}, text);

/** Gives a name the same colour wherever it appears. @param {string} name */
export function avatar(name) {
  const hash = [...name].reduce((sum, letter) => (sum * 31 + (letter.codePointAt(0) ?? 0)) % 65521, 0);
  const initials = `${[...name][0] ?? ''}${/\d$/.exec(name.slice(1))?.[0] ?? ''}`.toUpperCase();
  return h('span.avatar', {'data-hue': String(hash % 6), 'data-text': initials, 'aria-hidden': 'true'});
}

/** @param {string} name */
export const person = (name) => h('span.person', avatar(name), h('bdi', name));

/** @param {string} title @param {string} text @param {string} [command] */
export const empty = (title, text, command) => h('div.empty.card', h('h3', title), h('p.soft', text), Boolean(command) && h('code', command));

/** @param {string} what @param {string} prefix */
export const noMatch = (what, prefix) => empty(`No ${what} starts with “${prefix}”`, 'Capitals count. Clear the box to see all.');

/** @param {boolean} more @param {string} what */
export const cutShort = (more, what) => more && h('p.note', `There are more ${what} than are shown. Type the start of a name to find others.`);

/** On a narrow screen each cell shows its own heading. @param {string[]} headings @param {{key: string, cells: (Child | Child[])[]}[]} rows */
export function table(headings, rows) {
  return h('table', h('thead', h('tr', headings.map((heading) => h('th', {scope: 'col'}, heading)))),
    h('tbody', rows.map(({key, cells}) => h('tr', {'data-key': key}, cells.map((cell, i) => h('td', {'data-label': headings[i]}, cell))))));
}

/** @param {AgentStatus} agent */
export const isLive = (agent) => ['running', 'queued', 'moving'].includes(word(agent.state));

/** @param {AgentStatus} agent */
export const agentName = (agent) => agent.name || agent.step || agent.id.slice(0, 8);
