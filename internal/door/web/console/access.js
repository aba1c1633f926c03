/** @import {Tab} from './main.js' */
/** @import {ConsoleView, Identity, Role, Voucher} from '../js/schema.js' */
/** @import {Watch} from './watch.js' */
import {button, dialog, find, input, onSubmit, show, write} from '../auction/dom.js';
import {createToken, revoke, withdrawToken} from '../js/admin.js';
import {toBase64URL} from '../js/bytes.js';
import {attempt, confirmed} from './ask.js';
import {badge, count, cutShort, duration, noMatch, number, person, table, word} from './parts.js';
import {h} from './patch.js';

const MAX_ADDRESSES = 8;
const RIGHTS_SHOWN = 8;

/** Returns where a new client should look: at the stations, and then at the hubs. @param {ConsoleView | undefined} view */
function clientAddresses(view) {
  const nodes = view?.status?.nodes ?? [];
  return ['role_station', 'role_hub'].flatMap((role) => nodes.filter((node) => node.role === role)).map((node) => node.address).slice(0, MAX_ADDRESSES);
}

/** @param {Watch} watch */
function offerTokens(watch) {
  const box = dialog('token-dialog'), form = find('token-form', HTMLFormElement), role = find('token-role', HTMLSelectElement), text = find('token-text', HTMLTextAreaElement);
  let opened = 0;
  const fitRole = () => ['token-rights-field', 'token-rights-help', 'token-uses-field'].forEach((id) => show(id, role.value === 'user'));
  role.onchange = () => {
    input('token-uses').value = '';
    fitRole();
  };
  button('token-cancel').onclick = () => box.close();
  box.onclose = () => void (text.value = '');
  button('new-token').onclick = () => {
    opened++;
    form.reset();
    write('token-error', '');
    write('token-copy', 'Copy');
    button('token-make').disabled = false;
    show('token-form', true);
    show('token-made', false);
    fitRole();
    box.showModal();
  };
  button('token-copy').onclick = () => navigator.clipboard.writeText(text.value).then(() => write('token-copy', 'Copied'), () => text.select());
  onSubmit('token-form', () => attempt(async () => {
    const mine = opened, kind = role.value, client = kind === 'user' || kind === 'admin';
    const rights = kind === 'user' ? find('token-rights', HTMLTextAreaElement).value.split('\n').map((line) => line.trim()).filter(Boolean) : [];
    const uses = Number(input('token-uses').value);
    button('token-make').disabled = true;
    const token = await createToken(watch.client, {
      name: input('token-name').value.trim(), role: /** @type {Role} */ (`role_${kind}`), rights, uses,
      seconds: Number(find('token-life', HTMLSelectElement).value), addresses: client ? clientAddresses(watch.latest?.view) : [],
    }).finally(() => void (button('token-make').disabled = false));
    if (mine !== opened || !box.open) return; // it was cancelled while the hubs were out of reach
    text.value = token;
    write('token-next', client ? `Its holder runs: baton login TOKEN${uses ? ' --name NAME' : ''}` : `Start the node with: baton ${kind} --token TOKEN`);
    show('token-form', false);
    show('token-made', true);
    text.focus();
    text.select();
    watch.hurry();
  }, 'token-error'));
}

/** @param {{role: Role, rights: string[]}} holder */
function rightsOf({role, rights}) {
  if (role !== 'role_user') return h('span.soft', role === 'role_admin' ? 'all' : `those of a ${word(role)}`);
  return h('span.rights', rights.slice(0, RIGHTS_SHOWN).map((right) => h('code', right)),
    rights.length > RIGHTS_SHOWN && `and ${rights.length - RIGHTS_SHOWN} more`, !rights.length && 'none');
}

/** @param {Watch} watch @returns {Tab} */
export function accessTab(watch) {
  const {client} = watch;
  offerTokens(watch);

  /** @param {string} verb @param {string} object @param {string} consequence @param {() => Promise<void>} act */
  const action = (verb, object, consequence, act) => h('button.small', {
    'aria-label': `${verb} ${object}`,
    onclick: () => attempt(async () => {
      if (await confirmed(verb, object, consequence)) await act();
      watch.hurry();
    }),
  }, verb);

  /** @param {Voucher} token @param {bigint} now */
  const tokenRow = (token, now) => ({
    key: toBase64URL(token.tokenKey),
    cells: [
      [person(token.name), token.uses > 0 && h('span.soft', ` a fleet: ${number(token.used)} of ${number(token.uses)} enrolled`)],
      word(token.role), rightsOf(token), `in ${duration(token.expires - now)}`,
      action('Withdraw', `the token for ${token.name}`, `Nobody will be able to use it.${token.used ? ' Those whom it has enrolled stay.' : ''}`, () => withdrawToken(client, token.tokenKey)),
    ],
  });

  /** @param {Identity} identity @param {boolean} changeable */
  function identityRow(identity, changeable) {
    const {name, role, revoked, suspended} = identity, keys = identity.bearerKeys.length, own = name === client.credentials.name;
    const maker = `${client.credentials.name}/`.startsWith(`${name}/console/`);
    const consequence = {
      hub: 'The hub is removed from the cluster for good.',
      admin: 'Its connections are closed, and its consoles are signed out.',
    }[word(role)] ?? 'Its connections are closed. It can come back only with a new token.';
    return {
      key: name,
      cells: [person(name), word(role), [rightsOf(identity), keys > 0 && h('span.soft', ` · ${count(keys, 'bearer key')}`)],
        revoked ? badge(suspended ? 'suspended' : 'revoked', 'bad') : badge(own ? 'this browser' : maker ? 'you' : 'enrolled', own || maker ? 'accent' : 'good'),
        changeable && (!revoked || suspended) && !own && !maker && action('Revoke', name, consequence, () => revoke(client, name))],
    };
  }

  return {
    title: 'Access',
    about: 'Everyone and everything that the cluster knows, and the tokens that would enrol more.',
    look: (identities) => ({identities}),
    render({view}, prefix) {
      const gap = view.alone && h('p.gap', `These are the identities as ${view.alone} last heard of them. Tokens, and any change, need the hubs.`);
      if (!view.identities.length && !view.tokens.length) return [gap, noMatch('name', prefix)];
      return [
        gap || h('section.card.listing.actions', {id: 'tokens'}, h('header', h('h3', 'Tokens that can still be used')),
          view.tokens.length ? table(['For', 'Role', 'Rights', 'Expires', 'Action'], view.tokens.map((token) => tokenRow(token, view.time))) : h('p.note', 'None.'),
          cutShort(view.moreTokens, 'tokens')),
        h('section.card.listing.actions', {id: 'identities'}, h('header', h('h3', 'Identities')),
          view.identities.length ? table(['Name', 'Role', 'Rights', 'State', 'Action'], view.identities.map((identity) => identityRow(identity, !view.alone))) : h('p.note', 'None.'),
          cutShort(view.moreIdentities, 'identities')),
      ];
    },
  };
}
