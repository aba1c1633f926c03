// Tests of the JavaScript client with text that is not Unicode. names_test.go runs them.

import assert from 'node:assert/strict';
import {after, test} from 'node:test';
import * as baton from '../../clients/js/node/index.js';

const client = await baton.connect();
after(() => client.close());

test('any character arrives as it is', async () => {
  const {files} = await client.run({service: 'sh', args: ['cp -R $BATON_IN/. $BATON_OUT'], files: {'é😀': '1', 'a%E9': '2'}});
  assert.deepEqual(Object.keys(files).sort(), ['a%E9', 'é😀']);
});

test('a lone surrogate is refused by name', async () => {
  /** @type {[string, any][]} */
  const cases = [
    ['files', {'a\udce8': '', 'a\udce9': ''}], ['files', {a: '\ud83d'}], ['input', '\ud83d'],
    ['args', ['a\udce9']], ['each', new Set(['a\udce9'])], ['env', {X: 'a\udce9'}],
  ];
  for (const [option, value] of cases) {
    await assert.rejects(client.submit({service: 'sh', [option]: value}), {code: 'invalid', message: RegExp(`in ${option} is not valid Unicode`)});
  }
});

test('a line of bytes is refused', async () => {
  /** @type {any} */
  const line = Uint8Array.of(0x61, 0xe9);
  await assert.rejects(client.submit({service: 'sh', each: [line]}), {code: 'invalid', message: /not bytes/});
});
