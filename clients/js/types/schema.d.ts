/** @typedef {Uint8Array<ArrayBuffer>} Bytes */
/** @typedef {{error?: WireError, news?: AgentAnswerNews, agents: AgentStatus[], schedules: AgentScheduleStatus[]}} AgentAnswer */
/** @typedef {{log: Bytes}} AgentAnswerNews */
/** @typedef {{site: string, follow?: AgentAskFollow, show?: string, schedules?: boolean}} AgentAsk */
/** @typedef {{id: string, logOffset: bigint, noWait: boolean}} AgentAskFollow */
/** @typedef {{ask?: AgentAsk, answer?: AgentAnswer}} AgentFrame */
/** @typedef {{step: string, service: string, moduleHash: Bytes, args: Bytes[]}} AgentProgram */
/** @typedef {{name: string, cron: string, zone: string, overlap: boolean, skipMissed: boolean}} AgentSchedule */
/** @typedef {{time: bigint, id: string, state: AgentState, why: string, skipped: number}} AgentScheduleRun */
/** @typedef {{id: string, owner: string, site: string, schedule?: AgentSchedule, next: bigint, stopped: string, runs: AgentScheduleRun[], after: string[], lost: boolean}} AgentScheduleStatus */
/** @typedef {'agent_state_queued' | 'agent_state_running' | 'agent_state_moving' | 'agent_state_done' | 'agent_state_failed' | 'agent_state_timed_out' | 'agent_state_cancelled' | 'agent_state_lost'} AgentState */
/** @typedef {{id: string, name: string, owner: string, state: AgentState, urgency: number, arrived: bigint, ended: bigint, step: string, site: string, why: string, position: number, exitCode: number, route: AgentVisit[], clones: AgentStatus[], tally?: AgentTally, members: AgentStatus[], line: Bytes, programs: AgentProgram[], after: string[]}} AgentStatus */
/** @typedef {{total: number, queued: number, running: number, done: number, failed: number, timedOut: number, cancelled: number, lost: number}} AgentTally */
/** @typedef {{step: string, site: string, worker: string, state: AgentState, started: bigint, took: bigint}} AgentVisit */
/** @typedef {{name: string, revoke?: boolean}} Amendment */
/** @typedef {{auction: string, incarnation: bigint, nonce: Bytes, bearer: boolean, bid?: AuctionActBid, join?: AuctionActPlain, leave?: AuctionActPlain, create?: AuctionActCreate, start?: AuctionActStart, pause?: AuctionActPlain, resume?: AuctionActPlain, close?: AuctionActClose, add?: AuctionActAdd, edit?: AuctionActEdit, withdraw?: string, extend?: AuctionActExtend, void?: AuctionActVoid, invite?: AuctionActInvite, remove?: string, link?: AuctionActLink, unlink?: AuctionActUnlink, delete?: AuctionActPlain, confirmed?: AuctionActConfirmed, reopen?: string, call?: AuctionActCall, merge?: AuctionActMerge, checkout?: AuctionCheckout, pay?: AuctionActPay, voidPayment?: AuctionActVoidPayment, collect?: AuctionActCollect, describe?: AuctionActDescribe}} AuctionAct */
/** @typedef {{lots: AuctionLot[], catalogue?: WireBlob, closes?: AuctionTime, update: boolean}} AuctionActAdd */
/** @typedef {{amounts: bigint[]}} AuctionActAmounts */
/** @typedef {{lot: string, amount: bigint, exact: boolean, bidder: string}} AuctionActBid */
/** @typedef {{lot: string, call: AuctionBlockCall, version: bigint}} AuctionActCall */
/** @typedef {{lot: string}} AuctionActClose */
/** @typedef {{paddle: bigint, lots: string[], undo: boolean}} AuctionActCollect */
/** @typedef {{close?: AuctionActClose, void?: AuctionActVoid, withdraw?: string, reopen?: string, expect?: AuctionRuling, until: bigint}} AuctionActConfirmed */
/** @typedef {{terms?: AuctionTerms, add?: AuctionActAdd, clerks: string[], invited: string[], checkout?: AuctionCheckout}} AuctionActCreate */
/** @typedef {{paddle: bigint, name: string, contact: string}} AuctionActDescribe */
/** @typedef {{lot: string, title?: string, description?: string, lowEstimate?: bigint, highEstimate?: bigint, start?: bigint, reserve?: bigint, buyNow?: bigint, pictures: AuctionPicture[], noPictures: boolean, pledges?: AuctionActAmounts}} AuctionActEdit */
/** @typedef {{lot: string, closes?: AuctionTime}} AuctionActExtend */
/** @typedef {{names: string[], clerks: boolean}} AuctionActInvite */
/** @typedef {{key: Bytes, kind: AuctionLinkKind, paddle: bigint}} AuctionActLink */
/** @typedef {{from: bigint, into: bigint}} AuctionActMerge */
/** @typedef {{paddle: bigint, amount: bigint, method: string, refund: boolean, due?: bigint}} AuctionActPay */
/** @typedef {{}} AuctionActPlain */
/** @typedef {{closes?: AuctionTime}} AuctionActStart */
/** @typedef {{key: Bytes}} AuctionActUnlink */
/** @typedef {{bid: bigint, why: string}} AuctionActVoid */
/** @typedef {{paddle: bigint, payment: bigint, why: string}} AuctionActVoidPayment */
/** @typedef {{id: bigint, time: bigint, paddle: bigint, bidder: string, amount: bigint, hasAmount: boolean, exact: boolean, floor: boolean, voided: boolean, price: bigint, why: string}} AuctionBidView */
/** @typedef {{seat?: AuctionSeat, checkout?: AuctionCheckout, items: AuctionBillItem[], next: bigint, payments: AuctionPayment[], lots: string[], itemCount: bigint, uncollected: bigint, leading: bigint, hammer: bigint, pledged: bigint, premium: bigint, tax: bigint, total: bigint, paid: bigint, due: bigint}} AuctionBill */
/** @typedef {{lot: string, title: string, amount: bigint, pledge: boolean, collected: boolean}} AuctionBillItem */
/** @typedef {{lot: string, call: AuctionBlockCall, version: bigint, previous: string}} AuctionBlock */
/** @typedef {'none' | 'once' | 'twice' | 'fair_warning' | 'pass'} AuctionBlockCall */
/** @typedef {{lots: AuctionLot[], next: bigint, reading?: AuctionReading}} AuctionCatalogue */
/** @typedef {{premium: number, tax: number, instructions: string, link: string}} AuctionCheckout */
/** @typedef {{columns: string[], firstNumber: bigint, hiddenRows: string}} AuctionChoices */
/** @typedef {{linkKey: Bytes, key: Bytes, name: string, contact: string, signature: Bytes}} AuctionEnrol */
/** @typedef {{kind: AuctionEventKind, info?: AuctionInfo, standing?: AuctionStanding, lot?: AuctionLot, bid: bigint, paddle: bigint, block?: AuctionBlock}} AuctionEvent */
/** @typedef {'unknown' | 'started' | 'paused' | 'resumed' | 'closed' | 'catalogue' | 'added' | 'edited' | 'bid' | 'voided' | 'extended' | 'lot_closed' | 'withdrawn' | 'reopened' | 'owner' | 'called' | 'merged' | 'checkout'} AuctionEventKind */
/** @typedef {{lot: string, before?: AuctionRuling, after?: AuctionRuling, buyer: string}} AuctionForecast */
/** @typedef {{auction: string, incarnation: bigint, act?: Signed, outcome?: AuctionOutcome, look?: AuctionFrameLook, snapshot?: AuctionSnapshot, bids?: AuctionFrameBids, bidPage?: AuctionFrameBidPage, seats?: AuctionFrameSeats, seatPage?: AuctionFrameSeatPage, blob?: BlobFrame, parse?: AuctionFrameParse, catalogue?: AuctionCatalogue, enrol?: AuctionEnrol, results?: bigint, sheet?: AuctionSheet, ifVoided?: bigint, forecast?: AuctionForecast, askBill?: AuctionFrameAskBill, bill?: AuctionBill, bills?: bigint, billPage?: AuctionFrameBillPage, invoices?: bigint}} AuctionFrame */
/** @typedef {{paddle: bigint, from: bigint}} AuctionFrameAskBill */
/** @typedef {{bids: AuctionBidView[], next: bigint}} AuctionFrameBidPage */
/** @typedef {{lot: string, from: bigint}} AuctionFrameBids */
/** @typedef {{bills: AuctionBill[], next: bigint}} AuctionFrameBillPage */
/** @typedef {{from: bigint, lot: string, noLots: boolean, brief: boolean, link: Bytes}} AuctionFrameLook */
/** @typedef {{file?: WireBlob, from: bigint, choices?: AuctionChoices}} AuctionFrameParse */
/** @typedef {{seats: AuctionSeat[], next: bigint}} AuctionFrameSeatPage */
/** @typedef {{from: bigint, limit: number}} AuctionFrameSeats */
/** @typedef {{name: string, incarnation: bigint, owner: string, terms?: AuctionTerms, state: AuctionInfoState, lots: bigint, openLots: bigint, pausedAt: bigint, recordFormat: number, bytes: bigint, checkout?: AuctionCheckout}} AuctionInfo */
/** @typedef {'ready' | 'running' | 'paused' | 'closed'} AuctionInfoState */
/** @typedef {{auction: string, pin: Bytes, secret: Bytes, kind: AuctionLinkKind, paddle: bigint}} AuctionLink */
/** @typedef {'guests' | 'desk' | 'rekey'} AuctionLinkKind */
/** @typedef {{id: string, title: string, description: string, lowEstimate: bigint, highEstimate: bigint, start: bigint, reserve: bigint, buyNow: bigint, pictures: AuctionPicture[], pictureFiles: string[], pledges: bigint[]}} AuctionLot */
/** @typedef {{lot?: AuctionLot, standing?: AuctionStanding, myAmount: bigint, hasBid: boolean, myVoided?: AuctionBidView}} AuctionLotView */
/** @typedef {{error?: WireError, duplicate: boolean, incarnation: bigint, step: bigint, verdict?: AuctionVerdict, message: string, standing?: AuctionStanding, receipt?: AuctionProof, baseUrl: string, payment: bigint}} AuctionOutcome */
/** @typedef {{id: bigint, time: bigint, amount: bigint, method: string, clerk: string, voided: boolean, why: string}} AuctionPayment */
/** @typedef {{blob?: WireBlob, type: string}} AuctionPicture */
/** @typedef {{mark?: Signed, certificates: Bytes[]}} AuctionProof */
/** @typedef {{columns: AuctionReadingColumn[], open: string[], hiddenRows: bigint, problem: string, notes: string[]}} AuctionReading */
/** @typedef {{letters: string, header: string, sample: string, meaning: string}} AuctionReadingColumn */
/** @typedef {{status: AuctionStandingStatus, paddle: bigint, price: bigint}} AuctionRuling */
/** @typedef {{paddle: bigint, name: string, kind: AuctionSeatKind, staff: boolean, left: boolean, removed: boolean, guestName: string, contact: string, mergedInto: bigint, merged: bigint[]}} AuctionSeat */
/** @typedef {'user' | 'guest' | 'floor'} AuctionSeatKind */
/** @typedef {{csv: Bytes, next: bigint}} AuctionSheet */
/** @typedef {{info?: AuctionInfo, seat?: AuctionSeat, lots: AuctionLotView[], nextLot: bigint, nextSeq: bigint, now: bigint, groupIncarnation: bigint, confirms: boolean, block?: AuctionBlock, linkWorks: boolean}} AuctionSnapshot */
/** @typedef {{lot: string, number: bigint, version: bigint, status: AuctionStandingStatus, price: bigint, leader: bigint, nextBid: bigint, bids: bigint, closes: bigint, belowReserve: boolean, winner: string, pledge: boolean}} AuctionStanding */
/** @typedef {'open' | 'sold' | 'unsold' | 'withdrawn'} AuctionStandingStatus */
/** @typedef {{kind: AuctionTermsKind, currency: string, decimals: number, increments: AuctionTermsIncrement[], closes?: AuctionTime, stagger: bigint, softClose: bigint, invitedOnly: boolean, noLateJoin: boolean, signedOnly: boolean}} AuctionTerms */
/** @typedef {{from: bigint, step: bigint}} AuctionTermsIncrement */
/** @typedef {'english' | 'sealed' | 'vickrey' | 'reverse'} AuctionTermsKind */
/** @typedef {{at: bigint, after: bigint}} AuctionTime */
/** @typedef {{outcome: string, reason: string, price: bigint, paddle: bigint}} AuctionVerdict */
/** @typedef {{label: string}} BearerKey */
/** @typedef {{blob?: WireBlob, offset: bigint, data: Bytes}} BlobChunk */
/** @typedef {{put?: BlobChunk, seal?: WireBlob, progress?: BlobProgress, get?: BlobChunk, data?: Bytes}} BlobFrame */
/** @typedef {{received: bigint, stored: boolean}} BlobProgress */
/** @typedef {{order?: Signed}} ClusterFrame */
/** @typedef {{switches: ConsoleDemoSwitch[], checks: ConsoleDemoCheck[], sale: string}} ConsoleDemo */
/** @typedef {{claim: string, detail: string, failed: boolean}} ConsoleDemoCheck */
/** @typedef {{node: string, broken: boolean, hub: boolean}} ConsoleDemoSwitch */
/** @typedef {{caller: string, look?: ConsoleLook, survey?: ConsoleLook, view?: ConsoleView, pagesUrl?: string, flip?: ConsoleDemoSwitch, demo?: ConsoleDemo, checkLink?: Bytes}} ConsoleFrame */
/** @typedef {{realm: string, name: string, incarnation: bigint, owner: string, first: bigint, last: bigint, bytes: bigint, readers: ConsoleReader[], moreReaders: boolean, site: string, copy: boolean, outline: boolean, retention?: GroupRetention, retained: bigint, retainedBytes: bigint, topics: ConsoleTopic[]}} ConsoleGroup */
/** @typedef {{name: string, lentTo: string, limit: number, holders: LockParty[], holderCount: number, waiters: LockParty[], waiterCount: number, unreachable: string[], site: string, revoked: string[]}} ConsoleLock */
/** @typedef {{locks?: string, groups?: string, identities?: string, group: string, alone: boolean}} ConsoleLook */
/** @typedef {{incarnation: bigint, identity: string, station: string, cursor: string, next: bigint}} ConsoleReader */
/** @typedef {{name: string, hub: string, clients: string[], clientCount: number, workers: WorkerStatus[], workerCount: number, agents: AgentStatus[], moreAgents: boolean, readers: ConsoleReader[], moreReaders: boolean, logSilent: boolean}} ConsoleSite */
/** @typedef {{name: string, seq: bigint, bytes: bigint, expires: bigint}} ConsoleTopic */
/** @typedef {{status?: Status, sites: ConsoleSite[], locks: ConsoleLock[], groups: ConsoleGroup[], identities: Identity[], tokens: Voucher[], moreNodes: boolean, moreLocks: boolean, moreGroups: boolean, moreIdentities: boolean, moreTokens: boolean, time: bigint, forces: LockForce[], members: GroupListingMember[], moreForces: boolean, moreMembers: boolean, morePlaces: boolean, alone: string, watchOnly: boolean}} ConsoleView */
/** @typedef {{tokenKey: Bytes, key: Bytes, signature: Bytes, name: string}} Enrol */
/** @typedef {{id: bigint, replyTo: bigint, error?: WireError, group?: GroupFrame, agent?: AgentFrame, identity?: IdentityFrame, cluster?: ClusterFrame, auction?: AuctionFrame, console?: ConsoleFrame}} Frame */
/** @typedef {{first: bigint, last: bigint, kind: GroupBlockKind, sender: string, time: bigint, packed: Bytes}} GroupBlock */
/** @typedef {'message' | 'joined' | 'left' | 'gap' | 'invitation' | 'refused'} GroupBlockKind */
/** @typedef {{group: string, incarnation: bigint, next: bigint, realm: string}} GroupCursor */
/** @typedef {{page?: GroupFramePage, read?: GroupFrameRead, credit?: GroupFrameCredit, stop?: bigint}} GroupFrame */
/** @typedef {{id: bigint, pages: number}} GroupFrameCredit */
/** @typedef {{id: bigint, start?: GroupStart, blocks: GroupBlock[], error?: WireError}} GroupFramePage */
/** @typedef {{id: bigint, cursor?: GroupCursor}} GroupFrameRead */
/** @typedef {{name: string, joined: bigint, owner: boolean, stations: string[]}} GroupListingMember */
/** @typedef {{age: bigint, count: bigint, bytes: bigint}} GroupRetention */
/** @typedef {{incarnation: bigint, next: bigint}} GroupStart */
/** @typedef {{name: string, role: Role, rights: string[], revoked: boolean, bearerKeys: BearerKey[], suspended: boolean}} Identity */
/** @typedef {{challenge?: IdentityFrameChallenge, login?: IdentityFrameLogin, enrol?: Enrol, identity?: Identity}} IdentityFrame */
/** @typedef {{station: string, nonce: Bytes}} IdentityFrameChallenge */
/** @typedef {{name: string, signature: Bytes, routes: boolean, site: string}} IdentityFrameLogin */
/** @typedef {{name: string, fence: bigint, why: string, by: string, time: bigint, identity: string, owner: string}} LockForce */
/** @typedef {{fence: bigint, identity: string, owner: string, station: string, shared: boolean, age: bigint, away: boolean, reserved: boolean, any: boolean}} LockParty */
/** @typedef {{site: string}} Move */
/** @typedef {{name: string, role: Role, address: string, version: string, site: string, leader: boolean, voter: boolean, up: boolean, seat: Seat}} Node */
/** @typedef {{id: Bytes, made: bigint, createToken?: Voucher, createFleetToken?: Voucher, withdrawToken?: Bytes, force?: LockForce, amend?: Amendment}} Order */
/** @typedef {{views: PlaceView[], unheard: string[]}} PlaceList */
/** @typedef {{placement?: Placement, state: string, behind?: bigint, copied: bigint}} PlaceView */
/** @typedef {{prefix: string, site: string, noCopy: boolean, move?: Move}} Placement */
/** @typedef {'role_none' | 'role_admin' | 'role_user' | 'role_hub' | 'role_station' | 'role_worker' | 'role_resolver'} Role */
/** @typedef {'seat_none' | 'seat_joining' | 'seat_learner' | 'seat_voter' | 'seat_leader'} Seat */
/** @typedef {{signer: string, payload: Bytes, signature: Bytes, bearer: Bytes}} Signed */
/** @typedef {{nodes: Node[], entries: bigint, places?: PlaceList}} Status */
/** @typedef {{name: string, role: Role, addresses: string[], pin: Bytes, secret: Bytes, fleet: boolean}} Token */
/** @typedef {{name: string, role: Role, rights: string[], tokenKey: Bytes, lifetime: bigint, expires: bigint, uses: number, used: number}} Voucher */
/** @typedef {{hash: Bytes, size: bigint, data: Bytes}} WireBlob */
/** @typedef {{code: string, message: string, noRoom: boolean, elsewhere: boolean}} WireError */
/** @typedef {{slots: number, draining: boolean}} WorkerOffer */
/** @typedef {{name: string, offer?: WorkerOffer, running: number, waiting: number}} WorkerStatus */
/** @typedef {{Frame: Frame, Token: Token, Order: Order, AuctionAct: AuctionAct, AuctionEvent: AuctionEvent, AuctionLink: AuctionLink, AuctionCatalogue: AuctionCatalogue, AuctionProof: AuctionProof}} Roots */
/** @type {Record<string, Record<string, [number, string, ('optional' | 'repeated')?]>>} */
export const messages: Record<string, Record<string, [number, string, ("optional" | "repeated")?]>>;
/** @type {Record<string, Record<number, string>>} */
export const enums: Record<string, Record<number, string>>;
export type Bytes = Uint8Array<ArrayBuffer>;
export type AgentAnswer = {
    error?: WireError;
    news?: AgentAnswerNews;
    agents: AgentStatus[];
    schedules: AgentScheduleStatus[];
};
export type AgentAnswerNews = {
    log: Bytes;
};
export type AgentAsk = {
    site: string;
    follow?: AgentAskFollow;
    show?: string;
    schedules?: boolean;
};
export type AgentAskFollow = {
    id: string;
    logOffset: bigint;
    noWait: boolean;
};
export type AgentFrame = {
    ask?: AgentAsk;
    answer?: AgentAnswer;
};
export type AgentProgram = {
    step: string;
    service: string;
    moduleHash: Bytes;
    args: Bytes[];
};
export type AgentSchedule = {
    name: string;
    cron: string;
    zone: string;
    overlap: boolean;
    skipMissed: boolean;
};
export type AgentScheduleRun = {
    time: bigint;
    id: string;
    state: AgentState;
    why: string;
    skipped: number;
};
export type AgentScheduleStatus = {
    id: string;
    owner: string;
    site: string;
    schedule?: AgentSchedule;
    next: bigint;
    stopped: string;
    runs: AgentScheduleRun[];
    after: string[];
    lost: boolean;
};
export type AgentState = "agent_state_queued" | "agent_state_running" | "agent_state_moving" | "agent_state_done" | "agent_state_failed" | "agent_state_timed_out" | "agent_state_cancelled" | "agent_state_lost";
export type AgentStatus = {
    id: string;
    name: string;
    owner: string;
    state: AgentState;
    urgency: number;
    arrived: bigint;
    ended: bigint;
    step: string;
    site: string;
    why: string;
    position: number;
    exitCode: number;
    route: AgentVisit[];
    clones: AgentStatus[];
    tally?: AgentTally;
    members: AgentStatus[];
    line: Bytes;
    programs: AgentProgram[];
    after: string[];
};
export type AgentTally = {
    total: number;
    queued: number;
    running: number;
    done: number;
    failed: number;
    timedOut: number;
    cancelled: number;
    lost: number;
};
export type AgentVisit = {
    step: string;
    site: string;
    worker: string;
    state: AgentState;
    started: bigint;
    took: bigint;
};
export type Amendment = {
    name: string;
    revoke?: boolean;
};
export type AuctionAct = {
    auction: string;
    incarnation: bigint;
    nonce: Bytes;
    bearer: boolean;
    bid?: AuctionActBid;
    join?: AuctionActPlain;
    leave?: AuctionActPlain;
    create?: AuctionActCreate;
    start?: AuctionActStart;
    pause?: AuctionActPlain;
    resume?: AuctionActPlain;
    close?: AuctionActClose;
    add?: AuctionActAdd;
    edit?: AuctionActEdit;
    withdraw?: string;
    extend?: AuctionActExtend;
    void?: AuctionActVoid;
    invite?: AuctionActInvite;
    remove?: string;
    link?: AuctionActLink;
    unlink?: AuctionActUnlink;
    delete?: AuctionActPlain;
    confirmed?: AuctionActConfirmed;
    reopen?: string;
    call?: AuctionActCall;
    merge?: AuctionActMerge;
    checkout?: AuctionCheckout;
    pay?: AuctionActPay;
    voidPayment?: AuctionActVoidPayment;
    collect?: AuctionActCollect;
    describe?: AuctionActDescribe;
};
export type AuctionActAdd = {
    lots: AuctionLot[];
    catalogue?: WireBlob;
    closes?: AuctionTime;
    update: boolean;
};
export type AuctionActAmounts = {
    amounts: bigint[];
};
export type AuctionActBid = {
    lot: string;
    amount: bigint;
    exact: boolean;
    bidder: string;
};
export type AuctionActCall = {
    lot: string;
    call: AuctionBlockCall;
    version: bigint;
};
export type AuctionActClose = {
    lot: string;
};
export type AuctionActCollect = {
    paddle: bigint;
    lots: string[];
    undo: boolean;
};
export type AuctionActConfirmed = {
    close?: AuctionActClose;
    void?: AuctionActVoid;
    withdraw?: string;
    reopen?: string;
    expect?: AuctionRuling;
    until: bigint;
};
export type AuctionActCreate = {
    terms?: AuctionTerms;
    add?: AuctionActAdd;
    clerks: string[];
    invited: string[];
    checkout?: AuctionCheckout;
};
export type AuctionActDescribe = {
    paddle: bigint;
    name: string;
    contact: string;
};
export type AuctionActEdit = {
    lot: string;
    title?: string;
    description?: string;
    lowEstimate?: bigint;
    highEstimate?: bigint;
    start?: bigint;
    reserve?: bigint;
    buyNow?: bigint;
    pictures: AuctionPicture[];
    noPictures: boolean;
    pledges?: AuctionActAmounts;
};
export type AuctionActExtend = {
    lot: string;
    closes?: AuctionTime;
};
export type AuctionActInvite = {
    names: string[];
    clerks: boolean;
};
export type AuctionActLink = {
    key: Bytes;
    kind: AuctionLinkKind;
    paddle: bigint;
};
export type AuctionActMerge = {
    from: bigint;
    into: bigint;
};
export type AuctionActPay = {
    paddle: bigint;
    amount: bigint;
    method: string;
    refund: boolean;
    due?: bigint;
};
export type AuctionActPlain = {};
export type AuctionActStart = {
    closes?: AuctionTime;
};
export type AuctionActUnlink = {
    key: Bytes;
};
export type AuctionActVoid = {
    bid: bigint;
    why: string;
};
export type AuctionActVoidPayment = {
    paddle: bigint;
    payment: bigint;
    why: string;
};
export type AuctionBidView = {
    id: bigint;
    time: bigint;
    paddle: bigint;
    bidder: string;
    amount: bigint;
    hasAmount: boolean;
    exact: boolean;
    floor: boolean;
    voided: boolean;
    price: bigint;
    why: string;
};
export type AuctionBill = {
    seat?: AuctionSeat;
    checkout?: AuctionCheckout;
    items: AuctionBillItem[];
    next: bigint;
    payments: AuctionPayment[];
    lots: string[];
    itemCount: bigint;
    uncollected: bigint;
    leading: bigint;
    hammer: bigint;
    pledged: bigint;
    premium: bigint;
    tax: bigint;
    total: bigint;
    paid: bigint;
    due: bigint;
};
export type AuctionBillItem = {
    lot: string;
    title: string;
    amount: bigint;
    pledge: boolean;
    collected: boolean;
};
export type AuctionBlock = {
    lot: string;
    call: AuctionBlockCall;
    version: bigint;
    previous: string;
};
export type AuctionBlockCall = "none" | "once" | "twice" | "fair_warning" | "pass";
export type AuctionCatalogue = {
    lots: AuctionLot[];
    next: bigint;
    reading?: AuctionReading;
};
export type AuctionCheckout = {
    premium: number;
    tax: number;
    instructions: string;
    link: string;
};
export type AuctionChoices = {
    columns: string[];
    firstNumber: bigint;
    hiddenRows: string;
};
export type AuctionEnrol = {
    linkKey: Bytes;
    key: Bytes;
    name: string;
    contact: string;
    signature: Bytes;
};
export type AuctionEvent = {
    kind: AuctionEventKind;
    info?: AuctionInfo;
    standing?: AuctionStanding;
    lot?: AuctionLot;
    bid: bigint;
    paddle: bigint;
    block?: AuctionBlock;
};
export type AuctionEventKind = "unknown" | "started" | "paused" | "resumed" | "closed" | "catalogue" | "added" | "edited" | "bid" | "voided" | "extended" | "lot_closed" | "withdrawn" | "reopened" | "owner" | "called" | "merged" | "checkout";
export type AuctionForecast = {
    lot: string;
    before?: AuctionRuling;
    after?: AuctionRuling;
    buyer: string;
};
export type AuctionFrame = {
    auction: string;
    incarnation: bigint;
    act?: Signed;
    outcome?: AuctionOutcome;
    look?: AuctionFrameLook;
    snapshot?: AuctionSnapshot;
    bids?: AuctionFrameBids;
    bidPage?: AuctionFrameBidPage;
    seats?: AuctionFrameSeats;
    seatPage?: AuctionFrameSeatPage;
    blob?: BlobFrame;
    parse?: AuctionFrameParse;
    catalogue?: AuctionCatalogue;
    enrol?: AuctionEnrol;
    results?: bigint;
    sheet?: AuctionSheet;
    ifVoided?: bigint;
    forecast?: AuctionForecast;
    askBill?: AuctionFrameAskBill;
    bill?: AuctionBill;
    bills?: bigint;
    billPage?: AuctionFrameBillPage;
    invoices?: bigint;
};
export type AuctionFrameAskBill = {
    paddle: bigint;
    from: bigint;
};
export type AuctionFrameBidPage = {
    bids: AuctionBidView[];
    next: bigint;
};
export type AuctionFrameBids = {
    lot: string;
    from: bigint;
};
export type AuctionFrameBillPage = {
    bills: AuctionBill[];
    next: bigint;
};
export type AuctionFrameLook = {
    from: bigint;
    lot: string;
    noLots: boolean;
    brief: boolean;
    link: Bytes;
};
export type AuctionFrameParse = {
    file?: WireBlob;
    from: bigint;
    choices?: AuctionChoices;
};
export type AuctionFrameSeatPage = {
    seats: AuctionSeat[];
    next: bigint;
};
export type AuctionFrameSeats = {
    from: bigint;
    limit: number;
};
export type AuctionInfo = {
    name: string;
    incarnation: bigint;
    owner: string;
    terms?: AuctionTerms;
    state: AuctionInfoState;
    lots: bigint;
    openLots: bigint;
    pausedAt: bigint;
    recordFormat: number;
    bytes: bigint;
    checkout?: AuctionCheckout;
};
export type AuctionInfoState = "ready" | "running" | "paused" | "closed";
export type AuctionLink = {
    auction: string;
    pin: Bytes;
    secret: Bytes;
    kind: AuctionLinkKind;
    paddle: bigint;
};
export type AuctionLinkKind = "guests" | "desk" | "rekey";
export type AuctionLot = {
    id: string;
    title: string;
    description: string;
    lowEstimate: bigint;
    highEstimate: bigint;
    start: bigint;
    reserve: bigint;
    buyNow: bigint;
    pictures: AuctionPicture[];
    pictureFiles: string[];
    pledges: bigint[];
};
export type AuctionLotView = {
    lot?: AuctionLot;
    standing?: AuctionStanding;
    myAmount: bigint;
    hasBid: boolean;
    myVoided?: AuctionBidView;
};
export type AuctionOutcome = {
    error?: WireError;
    duplicate: boolean;
    incarnation: bigint;
    step: bigint;
    verdict?: AuctionVerdict;
    message: string;
    standing?: AuctionStanding;
    receipt?: AuctionProof;
    baseUrl: string;
    payment: bigint;
};
export type AuctionPayment = {
    id: bigint;
    time: bigint;
    amount: bigint;
    method: string;
    clerk: string;
    voided: boolean;
    why: string;
};
export type AuctionPicture = {
    blob?: WireBlob;
    type: string;
};
export type AuctionProof = {
    mark?: Signed;
    certificates: Bytes[];
};
export type AuctionReading = {
    columns: AuctionReadingColumn[];
    open: string[];
    hiddenRows: bigint;
    problem: string;
    notes: string[];
};
export type AuctionReadingColumn = {
    letters: string;
    header: string;
    sample: string;
    meaning: string;
};
export type AuctionRuling = {
    status: AuctionStandingStatus;
    paddle: bigint;
    price: bigint;
};
export type AuctionSeat = {
    paddle: bigint;
    name: string;
    kind: AuctionSeatKind;
    staff: boolean;
    left: boolean;
    removed: boolean;
    guestName: string;
    contact: string;
    mergedInto: bigint;
    merged: bigint[];
};
export type AuctionSeatKind = "user" | "guest" | "floor";
export type AuctionSheet = {
    csv: Bytes;
    next: bigint;
};
export type AuctionSnapshot = {
    info?: AuctionInfo;
    seat?: AuctionSeat;
    lots: AuctionLotView[];
    nextLot: bigint;
    nextSeq: bigint;
    now: bigint;
    groupIncarnation: bigint;
    confirms: boolean;
    block?: AuctionBlock;
    linkWorks: boolean;
};
export type AuctionStanding = {
    lot: string;
    number: bigint;
    version: bigint;
    status: AuctionStandingStatus;
    price: bigint;
    leader: bigint;
    nextBid: bigint;
    bids: bigint;
    closes: bigint;
    belowReserve: boolean;
    winner: string;
    pledge: boolean;
};
export type AuctionStandingStatus = "open" | "sold" | "unsold" | "withdrawn";
export type AuctionTerms = {
    kind: AuctionTermsKind;
    currency: string;
    decimals: number;
    increments: AuctionTermsIncrement[];
    closes?: AuctionTime;
    stagger: bigint;
    softClose: bigint;
    invitedOnly: boolean;
    noLateJoin: boolean;
    signedOnly: boolean;
};
export type AuctionTermsIncrement = {
    from: bigint;
    step: bigint;
};
export type AuctionTermsKind = "english" | "sealed" | "vickrey" | "reverse";
export type AuctionTime = {
    at: bigint;
    after: bigint;
};
export type AuctionVerdict = {
    outcome: string;
    reason: string;
    price: bigint;
    paddle: bigint;
};
export type BearerKey = {
    label: string;
};
export type BlobChunk = {
    blob?: WireBlob;
    offset: bigint;
    data: Bytes;
};
export type BlobFrame = {
    put?: BlobChunk;
    seal?: WireBlob;
    progress?: BlobProgress;
    get?: BlobChunk;
    data?: Bytes;
};
export type BlobProgress = {
    received: bigint;
    stored: boolean;
};
export type ClusterFrame = {
    order?: Signed;
};
export type ConsoleDemo = {
    switches: ConsoleDemoSwitch[];
    checks: ConsoleDemoCheck[];
    sale: string;
};
export type ConsoleDemoCheck = {
    claim: string;
    detail: string;
    failed: boolean;
};
export type ConsoleDemoSwitch = {
    node: string;
    broken: boolean;
    hub: boolean;
};
export type ConsoleFrame = {
    caller: string;
    look?: ConsoleLook;
    survey?: ConsoleLook;
    view?: ConsoleView;
    pagesUrl?: string;
    flip?: ConsoleDemoSwitch;
    demo?: ConsoleDemo;
    checkLink?: Bytes;
};
export type ConsoleGroup = {
    realm: string;
    name: string;
    incarnation: bigint;
    owner: string;
    first: bigint;
    last: bigint;
    bytes: bigint;
    readers: ConsoleReader[];
    moreReaders: boolean;
    site: string;
    copy: boolean;
    outline: boolean;
    retention?: GroupRetention;
    retained: bigint;
    retainedBytes: bigint;
    topics: ConsoleTopic[];
};
export type ConsoleLock = {
    name: string;
    lentTo: string;
    limit: number;
    holders: LockParty[];
    holderCount: number;
    waiters: LockParty[];
    waiterCount: number;
    unreachable: string[];
    site: string;
    revoked: string[];
};
export type ConsoleLook = {
    locks?: string;
    groups?: string;
    identities?: string;
    group: string;
    alone: boolean;
};
export type ConsoleReader = {
    incarnation: bigint;
    identity: string;
    station: string;
    cursor: string;
    next: bigint;
};
export type ConsoleSite = {
    name: string;
    hub: string;
    clients: string[];
    clientCount: number;
    workers: WorkerStatus[];
    workerCount: number;
    agents: AgentStatus[];
    moreAgents: boolean;
    readers: ConsoleReader[];
    moreReaders: boolean;
    logSilent: boolean;
};
export type ConsoleTopic = {
    name: string;
    seq: bigint;
    bytes: bigint;
    expires: bigint;
};
export type ConsoleView = {
    status?: Status;
    sites: ConsoleSite[];
    locks: ConsoleLock[];
    groups: ConsoleGroup[];
    identities: Identity[];
    tokens: Voucher[];
    moreNodes: boolean;
    moreLocks: boolean;
    moreGroups: boolean;
    moreIdentities: boolean;
    moreTokens: boolean;
    time: bigint;
    forces: LockForce[];
    members: GroupListingMember[];
    moreForces: boolean;
    moreMembers: boolean;
    morePlaces: boolean;
    alone: string;
    watchOnly: boolean;
};
export type Enrol = {
    tokenKey: Bytes;
    key: Bytes;
    signature: Bytes;
    name: string;
};
export type Frame = {
    id: bigint;
    replyTo: bigint;
    error?: WireError;
    group?: GroupFrame;
    agent?: AgentFrame;
    identity?: IdentityFrame;
    cluster?: ClusterFrame;
    auction?: AuctionFrame;
    console?: ConsoleFrame;
};
export type GroupBlock = {
    first: bigint;
    last: bigint;
    kind: GroupBlockKind;
    sender: string;
    time: bigint;
    packed: Bytes;
};
export type GroupBlockKind = "message" | "joined" | "left" | "gap" | "invitation" | "refused";
export type GroupCursor = {
    group: string;
    incarnation: bigint;
    next: bigint;
    realm: string;
};
export type GroupFrame = {
    page?: GroupFramePage;
    read?: GroupFrameRead;
    credit?: GroupFrameCredit;
    stop?: bigint;
};
export type GroupFrameCredit = {
    id: bigint;
    pages: number;
};
export type GroupFramePage = {
    id: bigint;
    start?: GroupStart;
    blocks: GroupBlock[];
    error?: WireError;
};
export type GroupFrameRead = {
    id: bigint;
    cursor?: GroupCursor;
};
export type GroupListingMember = {
    name: string;
    joined: bigint;
    owner: boolean;
    stations: string[];
};
export type GroupRetention = {
    age: bigint;
    count: bigint;
    bytes: bigint;
};
export type GroupStart = {
    incarnation: bigint;
    next: bigint;
};
export type Identity = {
    name: string;
    role: Role;
    rights: string[];
    revoked: boolean;
    bearerKeys: BearerKey[];
    suspended: boolean;
};
export type IdentityFrame = {
    challenge?: IdentityFrameChallenge;
    login?: IdentityFrameLogin;
    enrol?: Enrol;
    identity?: Identity;
};
export type IdentityFrameChallenge = {
    station: string;
    nonce: Bytes;
};
export type IdentityFrameLogin = {
    name: string;
    signature: Bytes;
    routes: boolean;
    site: string;
};
export type LockForce = {
    name: string;
    fence: bigint;
    why: string;
    by: string;
    time: bigint;
    identity: string;
    owner: string;
};
export type LockParty = {
    fence: bigint;
    identity: string;
    owner: string;
    station: string;
    shared: boolean;
    age: bigint;
    away: boolean;
    reserved: boolean;
    any: boolean;
};
export type Move = {
    site: string;
};
export type Node = {
    name: string;
    role: Role;
    address: string;
    version: string;
    site: string;
    leader: boolean;
    voter: boolean;
    up: boolean;
    seat: Seat;
};
export type Order = {
    id: Bytes;
    made: bigint;
    createToken?: Voucher;
    createFleetToken?: Voucher;
    withdrawToken?: Bytes;
    force?: LockForce;
    amend?: Amendment;
};
export type PlaceList = {
    views: PlaceView[];
    unheard: string[];
};
export type PlaceView = {
    placement?: Placement;
    state: string;
    behind?: bigint;
    copied: bigint;
};
export type Placement = {
    prefix: string;
    site: string;
    noCopy: boolean;
    move?: Move;
};
export type Role = "role_none" | "role_admin" | "role_user" | "role_hub" | "role_station" | "role_worker" | "role_resolver";
export type Seat = "seat_none" | "seat_joining" | "seat_learner" | "seat_voter" | "seat_leader";
export type Signed = {
    signer: string;
    payload: Bytes;
    signature: Bytes;
    bearer: Bytes;
};
export type Status = {
    nodes: Node[];
    entries: bigint;
    places?: PlaceList;
};
export type Token = {
    name: string;
    role: Role;
    addresses: string[];
    pin: Bytes;
    secret: Bytes;
    fleet: boolean;
};
export type Voucher = {
    name: string;
    role: Role;
    rights: string[];
    tokenKey: Bytes;
    lifetime: bigint;
    expires: bigint;
    uses: number;
    used: number;
};
export type WireBlob = {
    hash: Bytes;
    size: bigint;
    data: Bytes;
};
export type WireError = {
    code: string;
    message: string;
    noRoom: boolean;
    elsewhere: boolean;
};
export type WorkerOffer = {
    slots: number;
    draining: boolean;
};
export type WorkerStatus = {
    name: string;
    offer?: WorkerOffer;
    running: number;
    waiting: number;
};
export type Roots = {
    Frame: Frame;
    Token: Token;
    Order: Order;
    AuctionAct: AuctionAct;
    AuctionEvent: AuctionEvent;
    AuctionLink: AuctionLink;
    AuctionCatalogue: AuctionCatalogue;
    AuctionProof: AuctionProof;
};
