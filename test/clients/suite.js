// The JavaScript client's own tests. suites_test.go runs them, with the command line as the admin of a server.

import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import process from 'node:process';
import {after, test} from 'node:test';
import {setTimeout as sleep} from 'node:timers/promises';
import {inspect} from 'node:util';
import * as baton from '../../clients/js/node/index.js';

/** @param {...string} args */
const cli = (...args) => execFileSync('baton', args, {encoding: 'utf8'}).trim();

const url = cli('key', 'create', '--url');
const key = url.slice('baton://'.length, url.indexOf('@'));
const stranger = String(process.env.STRANGER_URL);
cli('login', cli('token', 'create', 'ann', '--role', 'user'), '--creds', 'ann.creds');
const annURL = cli('key', 'create', '--url', '--for', 'ann');
const c = await baton.connect(url);
const ann = await baton.connect(annURL);
after(() => Promise.all([c.close(), ann.close()]));

/** Waits until a lock has so many holders and waiters. @param {string} name @param {number} holders @param {number} waiters */
async function parties(name, holders, waiters) {
  for (;; await sleep(10)) {
    const [lock = {holders: [], waiters: []}] = await c.locks(name);
    if (lock.holders.length === holders && lock.waiters.length === waiters) return;
  }
}

/** @template T @param {AsyncIterable<T>} items */
async function all(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

/** @param {AsyncIterable<baton.Entry>} entries */
const texts = async (entries) => (await all(entries)).map(({text}) => text);

/** @param {string} name */
async function newGroup(name) {
  const group = c.group(`a/ü?#${name}`);
  await group.create({history: true});
  return group;
}

/** @param {Promise<unknown>} attempt @param {new (message: string) => Error} kind @param {RegExp} cause */
const refused = (attempt, kind, cause) => assert.rejects(attempt, (error) => {
  assert.ok(error instanceof kind && error instanceof baton.BatonError, inspect(error));
  assert.match(error.message, cause);
  return !inspect(error).includes(key.slice(10, 30));
});

test('a string is read however it was copied', async () => {
  for (const copied of [`"${url}"\r\n`, `\ufeff ${url.slice(0, 70)}\n  ${url.slice(70)}`, `“${url}”`]) {
    const client = await baton.connect(copied);
    assert.equal(client.name, 'admin');
    await client.close();
  }
});

test('each mistake has its type and hides the key', async () => {
  await refused(baton.connect(), baton.InvalidURL, /BATON_URL/);
  await refused(baton.connect(key), baton.InvalidURL, /key create --url/);
  await refused(baton.connect(url.replace(key, key.slice(0, -2))), baton.InvalidURL, /key .* mistyped/);
  await refused(baton.connect(url.slice(0, -20)), baton.InvalidURL, /certificate .* cut short/);
  await refused(baton.connect(url, {stations: `${key}:x`}), baton.InvalidURL, /not a station's address/);
  await refused(baton.connect(`http://${key}@depot.invalid`), baton.InvalidURL, /in the clear/);
  await refused(baton.connect(`${url.split('?')[0]}?${stranger.split('?')[1]}`), baton.Untrusted, /not trusted/);
  await refused(baton.connect(`${stranger.split('@')[0]}@${url.split('@')[1]}`), baton.Unauthenticated, /another cluster's/);
  const narrow = await baton.connect(cli('key', 'create', '--url', '--allow', 'lock:lift/*'));
  await refused(narrow.lock(key), baton.Denied, /lacks the right/);
  await narrow.close();
  assert.ok(!inspect([c, c.group('g')], {depth: 9, showHidden: true}).includes(key));
});

test('every kind of lock', async () => {
  const both = await c.lock(['k/b', 'k/a']);
  await (await c.lockAny(['k/b', 'k/d', 'k/c'])).during(({name}) => assert.deepEqual([both.names, name], [['k/a', 'k/b'], 'k/d']));
  await assert.rejects(c.lock('k/a', {wait: 0.05}), baton.Busy);
  await both.release();
  for (const kind of [{shared: true}, {limit: 2}]) {
    const holds = [await c.lock('k/a', kind), await c.lock('k/a', {...kind, wait: 0})];
    await assert.rejects(c.lock('k/a', {limit: kind.limit, wait: 0}), baton.Busy);
    await Promise.all(holds.map((hold) => hold.release()));
  }
  const kept = await c.lockKept('k/a', {owner: 'cart'});
  assert.equal((await c.lockKept('k/a', {owner: 'cart'})).fence, kept.fence);
  await kept.release();
  assert.deepEqual(await c.locks('k/'), []);
});

test('callers exclude each other with rising fences', async () => {
  /** @type {bigint[]} */
  const seen = [];
  await Promise.all(Array.from({length: 8}, async () => {
    for (let turn = 0; turn < 25; turn++) {
      await (await c.lock('turns')).during(async ({fence}) => {
        seen.push(fence);
        await sleep(1);
        seen.push(fence);
      });
    }
  }));
  assert.deepEqual([new Set(seen).size, seen], [200, seen.toSorted((a, b) => Number(a - b))]);
});

test('an aborted wait leaves nothing, and a forced holder is told', async () => {
  const hold = await c.lock('forced', {ttl: 8});
  const abort = new AbortController();
  const waiter = assert.rejects(c.lock('forced', {ttl: 600, signal: abort.signal}), {name: 'AbortError'});
  await parties('forced', 1, 1);
  abort.abort();
  await waiter;
  await parties('forced', 1, 0);
  const lost = once(hold.lost, 'abort'); // first, since the command blocks, and may outlast the hold
  cli('unlock', '--force', String(hold.fence), '--why', 'a test', 'forced');
  await lost;
  await assert.rejects(hold.release(), baton.Lost);
});

test('closing releases and withdraws', async () => {
  const other = await baton.connect(url);
  const hold = await other.lock('closed', {ttl: 600});
  const waiter = assert.rejects(other.lock('closed', {ttl: 600}), baton.Closed);
  await parties('closed', 1, 1);
  await other.close();
  await waiter;
  assert.ok(hold.lost.aborted);
  await parties('closed', 0, 0);
});

test('a sleep counts against the lease', async (t) => {
  const hold = await c.lock('asleep', {ttl: 600});
  const wall = Date.now;
  t.mock.method(Date, 'now', () => wall() + 600_000);
  assert.ok(hold.lost.reason instanceof baton.Lost);
});

test('an election', async () => {
  const leaders = c.election('chair').observe();
  assert.equal((await leaders.next()).value, undefined);
  const term = await c.election('chair').campaign('10.0.0.7');
  assert.deepEqual((await leaders.next()).value, {identity: 'admin', value: '10.0.0.7', fence: term.fence});
  await term.release();
});

test('many messages keep their order, and a bad one fails alone', async () => {
  const group = await newGroup('many');
  const sent = [Uint8Array.of(255, 0), '', 'é\n\ndata: x\u2028', new Uint8Array(1 << 20), ...Array.from({length: 3000}, (_, n) => String(n))];
  const early = sent.slice(0, -5).map((data, i) => group.publish(data, {stored: i % 700 === 9}));
  const bad = refused(group.publish('bad', {topic: 'a/+'}), baton.Invalid, /wildcard/);
  const numbers = await Promise.all([...early, ...sent.slice(-5).map((data) => group.publish(data))]);
  await bad;
  assert.deepEqual(numbers, sent.map((_, i) => i % 700 === 9 ? 0 : i + 2));
  const read = await all(group.entries({start: 2, follow: false}));
  assert.deepEqual(read.map(({data, text}, i) => typeof sent[i] === 'string' ? text : data), sent);
  await assert.rejects(group.publish('late', {expect: 1}), baton.Conflict);
  await refused(group.publish('caf\udce9'), baton.Invalid, /lone surrogate/);
});

test('a full outbox has room for a group at a site', async () => {
  cli('place', 'here/', '--site', 'first');
  const client = await baton.connect(url);
  const [atHubs, placed] = [client.group('crowded'), client.group('here/ops')];
  await Promise.all([atHubs.create(), placed.create()]);
  const crowd = Array.from({length: 65_000}, () => atHubs.publish(''));
  const [oneMore, stop] = [atHubs.publish(''), placed.publish('stop')];
  await assert.rejects(oneMore, baton.Full);
  assert.equal(await stop, 2);
  await Promise.all(crowd);
  await client.close();
});

test('topics, retained messages and cursors', async () => {
  const group = await newGroup('topics');
  for (const [topic, text] of [['r/1/state', 'a'], ['r/1/state', 'b'], ['r/2/state', 'c'], ['r/1/log', 'd']]) await group.publish(text, {topic, retain: true});
  assert.deepEqual(await texts(group.entries({topics: 'r/+/state', retained: true, follow: false})), ['b', 'c']);
  assert.equal((await group.latest('r/1/log'))?.text, 'd');
  assert.deepEqual(await texts(group.entries({cursor: 'c', start: 2, count: 2})), ['a', 'b']);
  for await (const {text} of group.entries({cursor: 'c'})) if (text === 'd') break;
  assert.equal(cli('sub', group.name, '--cursor', 'c', '--no-follow'), 'd');
});

test('members and inboxes', async () => {
  const group = await newGroup('members');
  await group.invite('ann');
  await c.send('ann', 'come in');
  assert.deepEqual((await all(ann.inbox().entries({follow: false}))).map(({kind}) => kind), ['invitation', 'message']);
  await ann.group(group.name).join();
  for await (const {name, status, connected} of group.presence()) {
    if (name === 'ann' && connected) await group.remove('ann');
    if (status === 'left') break;
  }
  assert.deepEqual((await group.members()).map(({name}) => name), ['admin']);
});

test('a state directory is for one client of one identity', async () => {
  const first = await baton.connect(url, {stateDir: 'state'});
  await assert.rejects(baton.connect(url, {stateDir: 'state'}), baton.Busy);
  await first.close();
  await assert.rejects(baton.connect(annURL, {stateDir: 'state'}), baton.Conflict);
  fs.appendFileSync('state/outbox.jsonl', 'x\n{}\n');
  await assert.rejects(baton.connect(url, {stateDir: 'state'}), baton.Damaged);
});

test('agents', async () => {
  assert.equal(new TextDecoder().decode((await c.run({service: 'shout', input: 'going up'})).output), 'GOING UP');
  const {code, result} = await c.run({service: 'fail'}).catch((error) => error);
  assert.deepEqual([code, result.exitCode, await c.agent(result.id).log()], ['failed', 3, 'oh\n']);
  const agent = await c.submit({service: 'shout', labels: ['nowhere']});
  assert.ok((await c.agents()).some(({id}) => id === agent.id));
  await agent.cancel();
  await assert.rejects(agent.wait(), {code: 'cancelled'});
});

test('batches, retries and dependencies', async () => {
  const batch = await c.submit({service: 'fail', each: new Set(['a', 2]), atOnce: 1});
  const results = await all(batch.results());
  assert.deepEqual(results.map(({number, line, exitCode, error}) => [number, line, exitCode, error?.code]), [[1, 'a', 3, 'failed'], [2, '2', 3, 'failed']]);
  assert.equal((await batch.wait().catch((error) => error)).result.tally.failed, 2);
  assert.equal((await c.agents({state: 'failed', batch: batch.id})).length, 2);
  assert.equal(await batch.retry(), 2);

  const sites = await c.submit({service: 'shout', input: 'here', everySite: true});
  assert.equal(new TextDecoder().decode((await c.run({service: 'shout', after: sites})).output), 'HERE');
  assert.deepEqual((await c.run({service: 'shout', after: [sites.id], ignoreResults: true})).output, new Uint8Array());
  const stuck = await c.submit({service: 'shout', labels: ['nowhere']});
  await stuck.setUrgency(90);
  assert.equal((await stuck.status()).urgency, 90);
  await stuck.cancel();
  await refused(c.submit({service: 'shout', each: 'lines.txt'}), baton.Invalid, /a list of lines/);
});

test('schedules', async () => {
  await refused(c.addSchedule('tick', 'often', {service: 'shout'}), baton.Invalid, /not a cron line/);
  assert.equal((await c.addSchedule('tick', '@every 1s', {service: 'shout', input: 'tock', zone: 'Asia/Tokyo', skipMissed: true})).zone, 'Asia/Tokyo');
  let run;
  while (!(run = (await c.schedules())[0].runs?.find((/** @type {{id?: string}} */ {id}) => id))) await sleep(50);
  assert.equal(new TextDecoder().decode((await c.agent(run.id).wait()).output), 'TOCK');
  await c.removeSchedule('tick');
  assert.deepEqual(await c.schedules(), []);
});

test('a large request that is refused early gets its own error', async () => {
  const narrow = await baton.connect(cli('key', 'create', '--url', '--allow', 'lock:*'));
  await refused(narrow.submit({service: 'shout', input: new Uint8Array(12 << 20)}), baton.Denied, /right/);
  await refused(narrow.lock('x'.repeat(16 << 20)), baton.TooLarge, /64 KiB/);
  await narrow.close();
});

test('bids', async () => {
  fs.writeFileSync('lots.csv', 'lot,title,start\n27/A,Table,100\n');
  cli('auction', 'create', 'gala', '--lots', 'lots.csv');
  cli('auction', 'start', 'gala');
  const sale = ann.auction('gala');
  await sale.join();
  const {outcome, price} = await sale.bid('27/A', '150', {exact: true});
  assert.deepEqual([outcome, price], ['leading', '150.00']);
  cli('auction', 'close', 'gala');
  assert.equal((await all(sale.events({start: 1}))).at(-1)?.kind, 'closed');
  assert.equal((await sale.results())[0].winner, 'ann');
});
