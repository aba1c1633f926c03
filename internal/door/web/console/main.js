// The console's frame: its tabs, its theme, and whether what it shows is current.

/** @import {Draft} from '../js/codec.js' */
/** @import {Child} from './patch.js' */
/** @import {Scene} from './scene.js' */
/** @import {ConsoleLook} from '../js/schema.js' */
import {button, element, input, show, write} from '../auction/dom.js';
import {Client} from '../js/client.js';
import {hasCode} from '../js/error.js';
import {forget} from '../js/keys.js';
import {accessTab} from './access.js';
import {agentsTab} from './agents.js';
import {attempt, confirmed} from './ask.js';
import {hasToken, signIn, turnAway} from './door.js';
import {groupsTab} from './groups.js';
import {locksTab} from './locks.js';
import {mapTab} from './map.js';
import {clock, explain} from './parts.js';
import {h, patch} from './patch.js';
import {Watch} from './watch.js';

/**
 * @typedef {object} Tab
 * @property {string} title
 * @property {string} [about] is shown under the title, beside the filter. A tab without it has neither
 * @property {(prefix: string) => Draft<ConsoleLook>} look
 * @property {(scene: Scene, prefix: string) => Child[]} render
 * @property {() => void} [rendered]
 * @property {() => void} [left]
 */

function offerThemes() {
  const themes = ['auto', 'light', 'dark'];
  /** @param {string | null} theme */
  const use = (theme) => {
    document.documentElement.dataset.theme = themes.find((t) => t === theme) ?? 'auto';
    write('theme', `Theme: ${document.documentElement.dataset.theme}`);
  };
  use(localStorage.getItem('baton theme'));
  button('theme').onclick = () => {
    const next = themes[(themes.indexOf(document.documentElement.dataset.theme ?? '') + 1) % themes.length];
    use(next);
    localStorage.setItem('baton theme', next);
  };
}

/** @param {HTMLAnchorElement[]} links */
function offerShortcuts(links) {
  addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || (event.target instanceof Element && event.target.closest('input, dialog'))) return;
    const link = links[Number(event.key) - 1];
    if (!link && event.key !== '/') return;
    event.preventDefault();
    (link ?? input('filter')).focus();
    link?.click();
  });
}

/** @param {Watch} watch */
function showHealth(watch) {
  const {state, why} = watch.health;
  write('pulse', state, state === 'Live' ? 'good' : why ? 'bad' : 'warn');
  const since = watch.latest ? ` What you see is from ${clock(watch.latest.at)}.` : '';
  write('trouble', why && `${why}${since} The console resumes by itself.`, 'warn');
  element('view').classList.toggle('stale', Boolean(why));
}

/** @param {Client} client */
function run(client) {
  const watch = new Watch(client), filter = input('filter'), links = [...document.querySelectorAll('nav a')].filter((a) => a instanceof HTMLAnchorElement);
  /** @type {Map<string, Tab>} */
  const tabs = new Map([
    ['#map', mapTab(watch)], ['#locks', locksTab(watch)], ['#groups', groupsTab(lookAgain)], ['#agents', agentsTab(watch, render)], ['#access', accessTab(watch)],
  ]);
  /** @type {Tab | undefined} */
  let tab;

  function lookAgain() {
    watch.lookAt(tab?.look(filter.value) ?? {});
  }

  function render() {
    if (client.error || !tab) return;
    showHealth(watch);
    show('new-token', tab === tabs.get('#access') && !watch.latest?.view.alone);
    // Any view has the nodes. So with no answer the last one will do for the map, which has the demo's controls.
    if (watch.scene && (watch.answered || (!tab.about && watch.scene.source === 'nobody'))) {
      patch(element('view'), tab.render(watch.scene, filter.value));
      tab.rendered?.();
    }
  }

  function route() {
    const hash = tabs.has(location.hash) ? location.hash : '#map';
    tab?.left?.();
    tab = /** @type {Tab} */ (tabs.get(hash));
    for (const link of links) link.ariaCurrent = link.hash === hash ? 'page' : null;
    document.title = `${tab.title} · Baton console`;
    write('title', tab.title);
    write('about', tab.about ?? '');
    write('failure', '');
    show('heading', tab.about);
    watch.lookAt(tab.look(filter.value = ''));
    patch(element('view'), [h('p.note', 'Waiting for an answer…')]);
    render();
  }

  filter.oninput = lookAgain;
  watch.addEventListener('change', render);
  addEventListener('resize', render);
  addEventListener('hashchange', route);
  offerShortcuts(links);
  client.addEventListener('status', () => {
    if (!client.error) return;
    tab?.left?.();
    patch(element('view'), []);
    if (hasCode(client.error, 'closed')) turnAway('You have signed out.');
    else if (hasCode(client.error, 'unauthenticated')) turnAway('This browser has been signed out: its identity was revoked, a newer link was opened elsewhere, or the hubs refused a link that was opened without them.');
    else turnAway(explain(client.error));
  });
  button('leave').title = `Signed in as ${client.credentials.name}`;
  button('leave').onclick = () => attempt(async () => {
    if (!await confirmed('Sign out', 'this browser', 'Its key is destroyed, and you will need a new link to come back.')) return;
    await forget(client.credentials);
    client.close();
  });
  show('door', false);
  show('app', true);
  route();
}

addEventListener('hashchange', () => hasToken() && location.reload()); // a link pasted over this page's address does not load it again
const credentials = await signIn();
if (credentials) {
  offerThemes();
  run(new Client(credentials));
}
