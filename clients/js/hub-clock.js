/** How many milliseconds the device's two clocks may differ by before either is doubted. */
const TOLERANCE = 1000;

/** The hubs' clock, carried on by a timer that nobody can set. */
export class HubClock {
  /** All three clocks at one moment, in milliseconds. */
  #heard = {hubs: Date.now(), timer: performance.now(), device: Date.now()};

  /** The time that the answer took on its way makes this late by that much; the hubs decide anyway. @param {bigint} now in Unix nanoseconds */
  set(now) {
    this.#heard = {hubs: Number(now / 1_000_000n), timer: performance.now(), device: Date.now()};
  }

  /** In whole Unix milliseconds. */
  get now() {
    return this.#heard.hubs + Math.round(performance.now() - this.#heard.timer);
  }

  /** Whether the hubs must be asked again. The timer may stand still while a phone sleeps, which looks just like a change of its clock. */
  get doubtful() {
    const byTimer = performance.now() - this.#heard.timer, byDevice = Date.now() - this.#heard.device;
    return Math.abs(byDevice - byTimer) > TOLERANCE;
  }
}
