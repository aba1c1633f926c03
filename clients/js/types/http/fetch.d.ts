/** @param {Target} target @returns {Network} */
export function fetchNetwork(target: Target): Network;
import type { Target } from './url.js';
import type { Network } from './transport.js';
