/** Frames that wait for their one reader. What the reader has asked for bounds them. @template T */
export class Mailbox<T> {
    /** @param {AbortSignal} ended */
    constructor(ended: AbortSignal);
    /** @param {T} item */
    put(item: T): void;
    take(): Promise<T>;
    #private;
}
export class Link {
    /** @param {string | URL} [station] where the station is; by default, where this module came from */
    constructor(station?: string | URL);
    /** Aborts when the link ends, with the reason. */
    ended: AbortSignal;
    /** The subscriptions, by id. @type {Map<bigint, Mailbox<GroupFramePage>>} */
    readers: Map<bigint, Mailbox<GroupFramePage>>;
    /**
     * Answers the station's challenge, and returns the name by which the station knows the caller.
     * @param {(challenge: IdentityFrameChallenge) => Promise<Draft<Frame>>} answer
     */
    greet(answer: (challenge: IdentityFrameChallenge) => Promise<Draft<Frame>>): Promise<string>;
    nextId(): bigint;
    /** If the link has ended the frame is dropped, as it might be by the network. @param {Draft<Frame>} frame */
    send(frame: Draft<Frame>): void;
    /** If it fails because the link ended, the station may still have acted. @param {Draft<Frame>} frame */
    call(frame: Draft<Frame>): Promise<Frame>;
    /** @param {unknown} reason */
    close(reason?: unknown): void;
    #private;
}
import type { GroupFramePage } from './schema.js';
import type { IdentityFrameChallenge } from './schema.js';
import type { Frame } from './schema.js';
import type { Draft } from './codec.js';
