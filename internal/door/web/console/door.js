// Signing in and out.

/** @import {Credentials} from '../js/keys.js' */
import {button, dialog, show, write} from '../auction/dom.js';
import {enrolWithToken, parseToken} from '../js/enrol.js';
import {BatonError, hasCode, isPassing} from '../js/error.js';
import {checkBrowser, forget, savedCredentials} from '../js/keys.js';
import {explain} from './parts.js';

export const hasToken = () => location.hash.startsWith('#baton1_');

/** @param {Credentials} credentials */
const isConsole = (credentials) => !credentials.auction && /\/console(\/|$)/.test(credentials.name);

/** Shows the door in place of the console. @param {string} why */
export function turnAway(why) {
  for (const id of ['token-dialog', 'force-dialog', 'confirm']) dialog(id).close();
  show('app', false);
  show('door', true);
  write('door-why', why);
}

/** @param {string} fragment */
async function spendLink(fragment) {
  const token = fragment.replace(/(%20|[^\w-])+$/, ''); // a message may add a full stop or a bracket
  const {role, name} = parseToken(token);
  if (role !== 'role_admin' || name) throw new BatonError('invalid', 'that token is for `baton login`, not for the console, and has not been spent');
  const credentials = await enrolWithToken(token);
  for (const old of await savedCredentials()) if (isConsole(old) && old.id !== credentials.id) await forget(old);
  return credentials;
}

/** Returns the credentials from the link in the address, or else the saved ones. Without any, it shows why. */
export async function signIn() {
  const fragment = hasToken() ? location.hash.slice(1) : '';
  /** @type {Credentials | undefined} */
  let saved;
  try {
    await checkBrowser();
    saved = (await savedCredentials()).find(isConsole);
    if (!fragment) {
      if (!saved) turnAway('This browser is not signed in.');
      return saved;
    }
    turnAway('Signing in…');
    const credentials = await spendLink(fragment);
    history.replaceState(null, '', '#map');
    return credentials;
  } catch (error) {
    turnAway(hasCode(error, 'unauthenticated') ? 'This link has been used, has expired, or has been replaced by a newer one.' : explain(error));
    show('door-retry', isPassing(error));
    button('door-retry').onclick = () => location.reload();
    show('door-saved', saved);
    write('door-saved', `Carry on as ${saved?.name}`);
    button('door-saved').onclick = () => location.replace(location.pathname);
    return undefined;
  }
}
