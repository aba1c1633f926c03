/** @param {string} directory @param {string} identity @returns {Promise<Journal>} */
export function openJournal(directory: string, identity: string): Promise<Journal>;
import type { Journal } from '../http/outbox.js';
