/** @param {Target} target @returns {Network} */
export function nodeNetwork(target: Target): Network;
import type { Target } from '../http/url.js';
import type { Network } from '../http/transport.js';
