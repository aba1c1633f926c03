// The browser lays the map out. This draws the wires between its boxes, and flies what has changed place.

import {h, patch} from './patch.js';

/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/** @typedef {{from: string, to: string, kind: 'peer' | 'uplink', state: 'idle' | 'live' | 'broken'}} Wire */

const calm = matchMedia('(prefers-reduced-motion: reduce)');
/** A baton is at no station while the hubs pass it on, so a place is remembered for this many updates. */
const MEMORY = 8;

/** Returns where an element rests in the map, even while it is flying. @param {HTMLElement} element @param {HTMLElement} map @returns {Box} */
function boxOf(element, map) {
  const box = {x: 0, y: 0, width: element.offsetWidth, height: element.offsetHeight};
  for (let at = /** @type {Element | null} */ (element); at instanceof HTMLElement && at !== map; at = at.offsetParent) {
    box.x += at.offsetLeft + (at === element ? 0 : at.clientLeft);
    box.y += at.offsetTop + (at === element ? 0 : at.clientTop);
  }
  return box;
}

/** @param {Box} box */
const centre = (box) => ({x: box.x + box.width / 2, y: box.y + box.height / 2});

/** @param {HTMLElement} map @param {string} attribute @returns {[string, HTMLElement][]} */
function marked(map, attribute) {
  return [...map.querySelectorAll(`[${attribute}]`)].filter((e) => e instanceof HTMLElement).map((e) => [e.getAttribute(attribute) ?? '', e]);
}

/** @param {Wire} wire @param {Box} from @param {Box} to */
function course(wire, from, to) {
  const a = centre(from), b = centre(to);
  if (wire.kind === 'peer') return `M${a.x} ${a.y}L${b.x} ${b.y}`;
  const foot = to.y + to.height, bend = Math.min(from.y - foot, 90) * 0.7;
  return `M${b.x} ${foot}C${b.x} ${from.y - bend / 3} ${a.x} ${from.y - bend} ${a.x} ${from.y}`;
}

export class Motion {
  /** @type {Map<string, {box: Box, place: string, seen: number}>} */ #last = new Map();
  #width = 0;
  #updates = 0;

  /** @param {HTMLElement} map @param {Wire[]} wires */
  update(map, wires) {
    const nodes = new Map(marked(map, 'data-node').map(([name, element]) => [name, boxOf(element, map)]));
    patch(/** @type {Element} */ (map.querySelector('.wires')), wires.map((wire) => {
      const from = nodes.get(wire.from), to = nodes.get(wire.to);
      return from && to && h(`path.${wire.kind}`, {'data-key': `${wire.from}\n${wire.to}`, 'data-state': wire.state, d: course(wire, from, to)});
    }));
    if (this.#width !== map.offsetWidth) this.#last.clear();
    this.#width = map.offsetWidth;
    /** @param {string} place */
    const hubOf = (place) => nodes.get(wires.find((wire) => wire.kind === 'uplink' && wire.from === place)?.to ?? '');

    const now = ++this.#updates, done = new Set();
    for (const [key, {seen}] of this.#last) if (now - seen > MEMORY) this.#last.delete(key);
    const movers = marked(map, 'data-moves').map(([key, element]) => ({key, element, place: element.closest('[data-node]')?.getAttribute('data-node') ?? ''}));
    // A client that is at two stations is followed at the one where it was.
    for (const {key, element, place} of [...movers.filter((m) => m.place === this.#last.get(m.key)?.place), ...movers]) {
      if (done.has(key)) continue;
      done.add(key);
      const last = this.#last.get(key), box = boxOf(element, map);
      this.#last.set(key, {box, place, seen: now});
      if (!last || calm.matches || (last.box.x === box.x && last.box.y === box.y)) continue;
      const far = last.place !== place;
      // Clients go their own way. Batons and agents cross by the hubs.
      const via = far && !key.startsWith('client ') ? new Set([hubOf(last.place), hubOf(place)]) : [];
      const stops = [last.box, ...[...via].filter((hub) => hub !== undefined).map((hub) => ({x: centre(hub).x - box.width / 2, y: hub.y + hub.height - 8})), box];
      element.animate(stops.map(({x, y}) => ({transform: `translate(${x - box.x}px, ${y - box.y}px)`})), {duration: far ? 750 : 250, easing: 'ease-in-out', composite: 'add'});
    }
  }
}
