/** The hubs' clock, carried on by a timer that nobody can set. */
export class HubClock {
    /** The time that the answer took on its way makes this late by that much; the hubs decide anyway. @param {bigint} now in Unix nanoseconds */
    set(now: bigint): void;
    /** In whole Unix milliseconds. */
    get now(): number;
    /** Whether the hubs must be asked again. The timer may stand still while a phone sleeps, which looks just like a change of its clock. */
    get doubtful(): boolean;
    #private;
}
