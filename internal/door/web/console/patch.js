// Views are built afresh from each answer, and patched into the page, so that focus and selections survive.
// Strings only ever become text nodes or attribute values.

/** @typedef {Node | string | false | undefined} Child */
/** @typedef {Record<string, string | boolean | undefined | (() => unknown)>} Attributes */

/** @param {Element} made @param {string[]} classes @param {(Attributes | Child | Child[])[]} parts */
function fill(made, classes, parts) {
  if (classes.length) made.setAttribute('class', classes.join(' '));
  for (const part of parts.flat()) {
    if (part instanceof Node || typeof part === 'string') {
      if (part) made.append(part);
    } else if (part) {
      for (const [name, value] of Object.entries(part)) {
        if (typeof value === 'function') Object.assign(made, {onclick: value});
        else if (value) made.setAttribute(name, String(value));
      }
    }
  }
  return made;
}

/** Makes an element, as in h('li.client', {title}, name). Siblings that may change places need a data-key. @param {string} spec @param {...(Attributes | Child | Child[])} parts */
export function h(spec, ...parts) {
  const [tag, ...classes] = spec.split('.');
  const drawn = ['svg', 'path', 'use'].includes(tag);
  return fill(drawn ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag), classes, parts);
}

/** @param {string} name */
export const icon = (name) => h('svg.icon', {'aria-hidden': 'true'}, h('use', {href: `#i-${name}`}));

/** Names nodes by their key, or else by their kind, and by how many like them came before. @param {Node[]} nodes */
function byKey(nodes) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  return new Map(nodes.map((node) => {
    const kind = node instanceof Element ? `${node.nodeName} ${node.getAttribute('data-key') ?? node.classList[0]}` : 'text';
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return [`${counts.get(kind)} ${kind}`, node];
  }));
}

/** @param {Node} old @param {Node} fresh */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name) && name !== 'open') old.removeAttribute(name);
  for (const {name, value} of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (old instanceof HTMLElement && fresh instanceof HTMLElement) old.onclick = fresh.onclick;
  if (!fresh.hasAttribute('data-drawn')) patch(old, [...fresh.childNodes]);
}

/** Makes parent's children like these. It leaves alone what is inside an element with data-drawn. @param {Element} parent @param {Child[]} children */
export function patch(parent, children) {
  const old = byKey([...parent.childNodes]), fresh = byKey(children.filter((child) => child instanceof Node));
  const focused = document.activeElement;
  for (const [key, node] of old) if (!fresh.has(key)) parent.removeChild(node);
  let next = parent.firstChild;
  for (const [key, node] of fresh) {
    const kept = old.get(key);
    if (kept) update(kept, node);
    if (kept === next) next = next.nextSibling;
    else parent.insertBefore(kept ?? node, next);
  }
  if (focused instanceof HTMLElement && focused !== document.activeElement && focused.isConnected) focused.focus({preventScroll: true});
}
