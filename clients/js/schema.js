// Code generated from internal/base/proto by `go generate ./internal/door/web`. DO NOT EDIT.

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
export const messages = {
  AgentAnswer: {error: [1, 'WireError', 'optional'], news: [4, 'AgentAnswerNews', 'optional'], agents: [5, 'AgentStatus', 'repeated'], schedules: [12, 'AgentScheduleStatus', 'repeated']},
  AgentAnswerNews: {log: [1, 'bytes']},
  AgentAsk: {site: [1, 'string'], follow: [5, 'AgentAskFollow', 'optional'], show: [8, 'string', 'optional'], schedules: [16, 'bool', 'optional']},
  AgentAskFollow: {id: [1, 'string'], logOffset: [2, 'uint64'], noWait: [4, 'bool']},
  AgentFrame: {ask: [1, 'AgentAsk', 'optional'], answer: [2, 'AgentAnswer', 'optional']},
  AgentProgram: {step: [1, 'string'], service: [2, 'string'], moduleHash: [3, 'bytes'], args: [4, 'bytes', 'repeated']},
  AgentSchedule: {name: [1, 'string'], cron: [2, 'string'], zone: [3, 'string'], overlap: [4, 'bool'], skipMissed: [5, 'bool']},
  AgentScheduleRun: {time: [1, 'int64'], id: [2, 'string'], state: [3, 'AgentState'], why: [4, 'string'], skipped: [5, 'uint32']},
  AgentScheduleStatus: {id: [1, 'string'], owner: [2, 'string'], site: [3, 'string'], schedule: [4, 'AgentSchedule', 'optional'], next: [5, 'int64'], stopped: [6, 'string'], runs: [7, 'AgentScheduleRun', 'repeated'], after: [8, 'string', 'repeated'], lost: [9, 'bool']},
  AgentStatus: {id: [1, 'string'], name: [2, 'string'], owner: [3, 'string'], state: [4, 'AgentState'], urgency: [5, 'uint32'], arrived: [6, 'int64'], ended: [7, 'int64'], step: [8, 'string'], site: [9, 'string'], why: [10, 'string'], position: [11, 'uint32'], exitCode: [14, 'uint32'], route: [15, 'AgentVisit', 'repeated'], clones: [16, 'AgentStatus', 'repeated'], tally: [17, 'AgentTally', 'optional'], members: [18, 'AgentStatus', 'repeated'], line: [19, 'bytes'], programs: [20, 'AgentProgram', 'repeated'], after: [21, 'string', 'repeated']},
  AgentTally: {total: [1, 'uint32'], queued: [2, 'uint32'], running: [3, 'uint32'], done: [4, 'uint32'], failed: [5, 'uint32'], timedOut: [6, 'uint32'], cancelled: [7, 'uint32'], lost: [8, 'uint32']},
  AgentVisit: {step: [1, 'string'], site: [2, 'string'], worker: [3, 'string'], state: [4, 'AgentState'], started: [5, 'int64'], took: [6, 'int64']},
  Amendment: {name: [1, 'string'], revoke: [4, 'bool', 'optional']},
  AuctionAct: {auction: [1, 'string'], incarnation: [2, 'uint64'], nonce: [3, 'bytes'], bearer: [22, 'bool'], bid: [4, 'AuctionActBid', 'optional'], join: [5, 'AuctionActPlain', 'optional'], leave: [6, 'AuctionActPlain', 'optional'], create: [7, 'AuctionActCreate', 'optional'], start: [8, 'AuctionActStart', 'optional'], pause: [9, 'AuctionActPlain', 'optional'], resume: [10, 'AuctionActPlain', 'optional'], close: [11, 'AuctionActClose', 'optional'], add: [12, 'AuctionActAdd', 'optional'], edit: [13, 'AuctionActEdit', 'optional'], withdraw: [14, 'string', 'optional'], extend: [15, 'AuctionActExtend', 'optional'], void: [16, 'AuctionActVoid', 'optional'], invite: [17, 'AuctionActInvite', 'optional'], remove: [18, 'string', 'optional'], link: [19, 'AuctionActLink', 'optional'], unlink: [20, 'AuctionActUnlink', 'optional'], delete: [21, 'AuctionActPlain', 'optional'], confirmed: [23, 'AuctionActConfirmed', 'optional'], reopen: [24, 'string', 'optional'], call: [25, 'AuctionActCall', 'optional'], merge: [26, 'AuctionActMerge', 'optional'], checkout: [27, 'AuctionCheckout', 'optional'], pay: [28, 'AuctionActPay', 'optional'], voidPayment: [29, 'AuctionActVoidPayment', 'optional'], collect: [30, 'AuctionActCollect', 'optional'], describe: [31, 'AuctionActDescribe', 'optional']},
  AuctionActAdd: {lots: [1, 'AuctionLot', 'repeated'], catalogue: [2, 'WireBlob', 'optional'], closes: [3, 'AuctionTime', 'optional'], update: [4, 'bool']},
  AuctionActAmounts: {amounts: [1, 'int64', 'repeated']},
  AuctionActBid: {lot: [1, 'string'], amount: [2, 'int64'], exact: [3, 'bool'], bidder: [4, 'string']},
  AuctionActCall: {lot: [1, 'string'], call: [2, 'AuctionBlockCall'], version: [3, 'uint64']},
  AuctionActClose: {lot: [1, 'string']},
  AuctionActCollect: {paddle: [1, 'uint64'], lots: [2, 'string', 'repeated'], undo: [3, 'bool']},
  AuctionActConfirmed: {close: [1, 'AuctionActClose', 'optional'], void: [2, 'AuctionActVoid', 'optional'], withdraw: [3, 'string', 'optional'], reopen: [6, 'string', 'optional'], expect: [4, 'AuctionRuling', 'optional'], until: [5, 'int64']},
  AuctionActCreate: {terms: [1, 'AuctionTerms', 'optional'], add: [2, 'AuctionActAdd', 'optional'], clerks: [3, 'string', 'repeated'], invited: [4, 'string', 'repeated'], checkout: [5, 'AuctionCheckout', 'optional']},
  AuctionActDescribe: {paddle: [1, 'uint64'], name: [2, 'string'], contact: [3, 'string']},
  AuctionActEdit: {lot: [1, 'string'], title: [2, 'string', 'optional'], description: [3, 'string', 'optional'], lowEstimate: [4, 'int64', 'optional'], highEstimate: [5, 'int64', 'optional'], start: [6, 'int64', 'optional'], reserve: [7, 'int64', 'optional'], buyNow: [8, 'int64', 'optional'], pictures: [9, 'AuctionPicture', 'repeated'], noPictures: [10, 'bool'], pledges: [11, 'AuctionActAmounts', 'optional']},
  AuctionActExtend: {lot: [1, 'string'], closes: [2, 'AuctionTime', 'optional']},
  AuctionActInvite: {names: [1, 'string', 'repeated'], clerks: [2, 'bool']},
  AuctionActLink: {key: [1, 'bytes'], kind: [2, 'AuctionLinkKind'], paddle: [3, 'uint64']},
  AuctionActMerge: {from: [1, 'uint64'], into: [2, 'uint64']},
  AuctionActPay: {paddle: [1, 'uint64'], amount: [2, 'int64'], method: [3, 'string'], refund: [4, 'bool'], due: [5, 'int64', 'optional']},
  AuctionActPlain: {},
  AuctionActStart: {closes: [1, 'AuctionTime', 'optional']},
  AuctionActUnlink: {key: [1, 'bytes']},
  AuctionActVoid: {bid: [1, 'uint64'], why: [2, 'string']},
  AuctionActVoidPayment: {paddle: [1, 'uint64'], payment: [2, 'uint64'], why: [3, 'string']},
  AuctionBidView: {id: [1, 'uint64'], time: [2, 'int64'], paddle: [3, 'uint64'], bidder: [4, 'string'], amount: [5, 'int64'], hasAmount: [6, 'bool'], exact: [7, 'bool'], floor: [8, 'bool'], voided: [9, 'bool'], price: [10, 'int64'], why: [11, 'string']},
  AuctionBill: {seat: [1, 'AuctionSeat', 'optional'], checkout: [2, 'AuctionCheckout', 'optional'], items: [3, 'AuctionBillItem', 'repeated'], next: [4, 'uint64'], payments: [5, 'AuctionPayment', 'repeated'], lots: [6, 'string', 'repeated'], itemCount: [7, 'uint64'], uncollected: [8, 'uint64'], leading: [9, 'uint64'], hammer: [10, 'int64'], pledged: [11, 'int64'], premium: [12, 'int64'], tax: [13, 'int64'], total: [14, 'int64'], paid: [15, 'int64'], due: [16, 'int64']},
  AuctionBillItem: {lot: [1, 'string'], title: [2, 'string'], amount: [3, 'int64'], pledge: [4, 'bool'], collected: [5, 'bool']},
  AuctionBlock: {lot: [1, 'string'], call: [2, 'AuctionBlockCall'], version: [3, 'uint64'], previous: [4, 'string']},
  AuctionCatalogue: {lots: [1, 'AuctionLot', 'repeated'], next: [2, 'uint64'], reading: [3, 'AuctionReading', 'optional']},
  AuctionCheckout: {premium: [1, 'uint32'], tax: [2, 'uint32'], instructions: [3, 'string'], link: [4, 'string']},
  AuctionChoices: {columns: [1, 'string', 'repeated'], firstNumber: [2, 'uint64'], hiddenRows: [3, 'string']},
  AuctionEnrol: {linkKey: [1, 'bytes'], key: [2, 'bytes'], name: [3, 'string'], contact: [4, 'string'], signature: [5, 'bytes']},
  AuctionEvent: {kind: [1, 'AuctionEventKind'], info: [2, 'AuctionInfo', 'optional'], standing: [3, 'AuctionStanding', 'optional'], lot: [4, 'AuctionLot', 'optional'], bid: [5, 'uint64'], paddle: [6, 'uint64'], block: [7, 'AuctionBlock', 'optional']},
  AuctionForecast: {lot: [1, 'string'], before: [2, 'AuctionRuling', 'optional'], after: [3, 'AuctionRuling', 'optional'], buyer: [4, 'string']},
  AuctionFrame: {auction: [1, 'string'], incarnation: [2, 'uint64'], act: [4, 'Signed', 'optional'], outcome: [5, 'AuctionOutcome', 'optional'], look: [8, 'AuctionFrameLook', 'optional'], snapshot: [9, 'AuctionSnapshot', 'optional'], bids: [10, 'AuctionFrameBids', 'optional'], bidPage: [11, 'AuctionFrameBidPage', 'optional'], seats: [12, 'AuctionFrameSeats', 'optional'], seatPage: [13, 'AuctionFrameSeatPage', 'optional'], blob: [16, 'BlobFrame', 'optional'], parse: [17, 'AuctionFrameParse', 'optional'], catalogue: [18, 'AuctionCatalogue', 'optional'], enrol: [21, 'AuctionEnrol', 'optional'], results: [22, 'uint64', 'optional'], sheet: [23, 'AuctionSheet', 'optional'], ifVoided: [24, 'uint64', 'optional'], forecast: [25, 'AuctionForecast', 'optional'], askBill: [26, 'AuctionFrameAskBill', 'optional'], bill: [27, 'AuctionBill', 'optional'], bills: [28, 'uint64', 'optional'], billPage: [29, 'AuctionFrameBillPage', 'optional'], invoices: [30, 'uint64', 'optional']},
  AuctionFrameAskBill: {paddle: [1, 'uint64'], from: [2, 'uint64']},
  AuctionFrameBidPage: {bids: [1, 'AuctionBidView', 'repeated'], next: [2, 'uint64']},
  AuctionFrameBids: {lot: [1, 'string'], from: [2, 'uint64']},
  AuctionFrameBillPage: {bills: [1, 'AuctionBill', 'repeated'], next: [2, 'uint64']},
  AuctionFrameLook: {from: [1, 'uint64'], lot: [2, 'string'], noLots: [3, 'bool'], brief: [4, 'bool'], link: [5, 'bytes']},
  AuctionFrameParse: {file: [1, 'WireBlob', 'optional'], from: [2, 'uint64'], choices: [3, 'AuctionChoices', 'optional']},
  AuctionFrameSeatPage: {seats: [1, 'AuctionSeat', 'repeated'], next: [2, 'uint64']},
  AuctionFrameSeats: {from: [1, 'uint64'], limit: [2, 'uint32']},
  AuctionInfo: {name: [1, 'string'], incarnation: [2, 'uint64'], owner: [3, 'string'], terms: [4, 'AuctionTerms', 'optional'], state: [5, 'AuctionInfoState'], lots: [6, 'uint64'], openLots: [7, 'uint64'], pausedAt: [8, 'int64'], recordFormat: [9, 'uint32'], bytes: [10, 'uint64'], checkout: [11, 'AuctionCheckout', 'optional']},
  AuctionLink: {auction: [1, 'string'], pin: [2, 'bytes'], secret: [3, 'bytes'], kind: [4, 'AuctionLinkKind'], paddle: [5, 'uint64']},
  AuctionLot: {id: [1, 'string'], title: [2, 'string'], description: [3, 'string'], lowEstimate: [4, 'int64'], highEstimate: [5, 'int64'], start: [6, 'int64'], reserve: [7, 'int64'], buyNow: [8, 'int64'], pictures: [9, 'AuctionPicture', 'repeated'], pictureFiles: [10, 'string', 'repeated'], pledges: [11, 'int64', 'repeated']},
  AuctionLotView: {lot: [1, 'AuctionLot', 'optional'], standing: [2, 'AuctionStanding', 'optional'], myAmount: [3, 'int64'], hasBid: [4, 'bool'], myVoided: [5, 'AuctionBidView', 'optional']},
  AuctionOutcome: {error: [1, 'WireError', 'optional'], duplicate: [2, 'bool'], incarnation: [3, 'uint64'], step: [4, 'uint64'], verdict: [5, 'AuctionVerdict', 'optional'], message: [6, 'string'], standing: [7, 'AuctionStanding', 'optional'], receipt: [8, 'AuctionProof', 'optional'], baseUrl: [9, 'string'], payment: [10, 'uint64']},
  AuctionPayment: {id: [1, 'uint64'], time: [2, 'int64'], amount: [3, 'int64'], method: [4, 'string'], clerk: [5, 'string'], voided: [6, 'bool'], why: [7, 'string']},
  AuctionPicture: {blob: [1, 'WireBlob', 'optional'], type: [2, 'string']},
  AuctionProof: {mark: [1, 'Signed', 'optional'], certificates: [2, 'bytes', 'repeated']},
  AuctionReading: {columns: [1, 'AuctionReadingColumn', 'repeated'], open: [2, 'string', 'repeated'], hiddenRows: [3, 'uint64'], problem: [4, 'string'], notes: [5, 'string', 'repeated']},
  AuctionReadingColumn: {letters: [1, 'string'], header: [2, 'string'], sample: [3, 'string'], meaning: [4, 'string']},
  AuctionRuling: {status: [1, 'AuctionStandingStatus'], paddle: [2, 'uint64'], price: [3, 'int64']},
  AuctionSeat: {paddle: [1, 'uint64'], name: [2, 'string'], kind: [3, 'AuctionSeatKind'], staff: [4, 'bool'], left: [5, 'bool'], removed: [6, 'bool'], guestName: [7, 'string'], contact: [8, 'string'], mergedInto: [9, 'uint64'], merged: [10, 'uint64', 'repeated']},
  AuctionSheet: {csv: [1, 'bytes'], next: [2, 'uint64']},
  AuctionSnapshot: {info: [1, 'AuctionInfo', 'optional'], seat: [2, 'AuctionSeat', 'optional'], lots: [3, 'AuctionLotView', 'repeated'], nextLot: [4, 'uint64'], nextSeq: [5, 'uint64'], now: [6, 'int64'], groupIncarnation: [7, 'uint64'], confirms: [8, 'bool'], block: [9, 'AuctionBlock', 'optional'], linkWorks: [10, 'bool']},
  AuctionStanding: {lot: [1, 'string'], number: [2, 'uint64'], version: [3, 'uint64'], status: [4, 'AuctionStandingStatus'], price: [5, 'int64'], leader: [6, 'uint64'], nextBid: [7, 'int64'], bids: [8, 'uint64'], closes: [9, 'int64'], belowReserve: [10, 'bool'], winner: [11, 'string'], pledge: [12, 'bool']},
  AuctionTerms: {kind: [1, 'AuctionTermsKind'], currency: [2, 'string'], decimals: [3, 'uint32'], increments: [4, 'AuctionTermsIncrement', 'repeated'], closes: [5, 'AuctionTime', 'optional'], stagger: [6, 'int64'], softClose: [7, 'int64'], invitedOnly: [8, 'bool'], noLateJoin: [9, 'bool'], signedOnly: [10, 'bool']},
  AuctionTermsIncrement: {from: [1, 'int64'], step: [2, 'int64']},
  AuctionTime: {at: [1, 'int64'], after: [2, 'int64']},
  AuctionVerdict: {outcome: [1, 'string'], reason: [2, 'string'], price: [3, 'int64'], paddle: [4, 'uint64']},
  BearerKey: {label: [2, 'string']},
  BlobChunk: {blob: [1, 'WireBlob', 'optional'], offset: [2, 'uint64'], data: [3, 'bytes']},
  BlobFrame: {put: [1, 'BlobChunk', 'optional'], seal: [2, 'WireBlob', 'optional'], progress: [3, 'BlobProgress', 'optional'], get: [4, 'BlobChunk', 'optional'], data: [5, 'bytes', 'optional']},
  BlobProgress: {received: [1, 'uint64'], stored: [2, 'bool']},
  ClusterFrame: {order: [3, 'Signed', 'optional']},
  ConsoleDemo: {switches: [1, 'ConsoleDemoSwitch', 'repeated'], checks: [2, 'ConsoleDemoCheck', 'repeated'], sale: [3, 'string']},
  ConsoleDemoCheck: {claim: [1, 'string'], detail: [2, 'string'], failed: [3, 'bool']},
  ConsoleDemoSwitch: {node: [1, 'string'], broken: [2, 'bool'], hub: [3, 'bool']},
  ConsoleFrame: {caller: [1, 'string'], look: [2, 'ConsoleLook', 'optional'], survey: [3, 'ConsoleLook', 'optional'], view: [4, 'ConsoleView', 'optional'], pagesUrl: [5, 'string', 'optional'], flip: [6, 'ConsoleDemoSwitch', 'optional'], demo: [7, 'ConsoleDemo', 'optional'], checkLink: [8, 'bytes', 'optional']},
  ConsoleGroup: {realm: [1, 'string'], name: [2, 'string'], incarnation: [3, 'uint64'], owner: [4, 'string'], first: [5, 'uint64'], last: [6, 'uint64'], bytes: [7, 'uint64'], readers: [8, 'ConsoleReader', 'repeated'], moreReaders: [9, 'bool'], site: [10, 'string'], copy: [11, 'bool'], outline: [12, 'bool'], retention: [13, 'GroupRetention', 'optional'], retained: [14, 'uint64'], retainedBytes: [15, 'uint64'], topics: [16, 'ConsoleTopic', 'repeated']},
  ConsoleLock: {name: [1, 'string'], lentTo: [2, 'string'], limit: [3, 'uint32'], holders: [4, 'LockParty', 'repeated'], holderCount: [5, 'uint32'], waiters: [6, 'LockParty', 'repeated'], waiterCount: [7, 'uint32'], unreachable: [8, 'string', 'repeated'], site: [9, 'string'], revoked: [10, 'string', 'repeated']},
  ConsoleLook: {locks: [1, 'string', 'optional'], groups: [2, 'string', 'optional'], identities: [3, 'string', 'optional'], group: [4, 'string'], alone: [5, 'bool']},
  ConsoleReader: {incarnation: [1, 'uint64'], identity: [2, 'string'], station: [3, 'string'], cursor: [4, 'string'], next: [5, 'uint64']},
  ConsoleSite: {name: [1, 'string'], hub: [2, 'string'], clients: [3, 'string', 'repeated'], clientCount: [4, 'uint32'], workers: [5, 'WorkerStatus', 'repeated'], workerCount: [6, 'uint32'], agents: [7, 'AgentStatus', 'repeated'], moreAgents: [8, 'bool'], readers: [9, 'ConsoleReader', 'repeated'], moreReaders: [10, 'bool'], logSilent: [11, 'bool']},
  ConsoleTopic: {name: [1, 'string'], seq: [2, 'uint64'], bytes: [3, 'uint64'], expires: [4, 'int64']},
  ConsoleView: {status: [1, 'Status', 'optional'], sites: [2, 'ConsoleSite', 'repeated'], locks: [3, 'ConsoleLock', 'repeated'], groups: [4, 'ConsoleGroup', 'repeated'], identities: [5, 'Identity', 'repeated'], tokens: [6, 'Voucher', 'repeated'], moreNodes: [7, 'bool'], moreLocks: [8, 'bool'], moreGroups: [9, 'bool'], moreIdentities: [10, 'bool'], moreTokens: [11, 'bool'], time: [12, 'int64'], forces: [13, 'LockForce', 'repeated'], members: [14, 'GroupListingMember', 'repeated'], moreForces: [15, 'bool'], moreMembers: [16, 'bool'], morePlaces: [17, 'bool'], alone: [18, 'string'], watchOnly: [19, 'bool']},
  Enrol: {tokenKey: [1, 'bytes'], key: [2, 'bytes'], signature: [3, 'bytes'], name: [70, 'string']},
  Frame: {id: [2, 'uint64'], replyTo: [3, 'uint64'], error: [4, 'WireError', 'optional'], group: [8, 'GroupFrame', 'optional'], agent: [9, 'AgentFrame', 'optional'], identity: [11, 'IdentityFrame', 'optional'], cluster: [12, 'ClusterFrame', 'optional'], auction: [15, 'AuctionFrame', 'optional'], console: [40, 'ConsoleFrame', 'optional']},
  GroupBlock: {first: [1, 'uint64'], last: [2, 'uint64'], kind: [3, 'GroupBlockKind'], sender: [4, 'string'], time: [5, 'int64'], packed: [6, 'bytes']},
  GroupCursor: {group: [1, 'string'], incarnation: [3, 'uint64'], next: [4, 'uint64'], realm: [5, 'string']},
  GroupFrame: {page: [4, 'GroupFramePage', 'optional'], read: [5, 'GroupFrameRead', 'optional'], credit: [6, 'GroupFrameCredit', 'optional'], stop: [7, 'uint64', 'optional']},
  GroupFrameCredit: {id: [1, 'uint64'], pages: [2, 'uint32']},
  GroupFramePage: {id: [1, 'uint64'], start: [2, 'GroupStart', 'optional'], blocks: [3, 'GroupBlock', 'repeated'], error: [4, 'WireError', 'optional']},
  GroupFrameRead: {id: [1, 'uint64'], cursor: [2, 'GroupCursor', 'optional']},
  GroupListingMember: {name: [1, 'string'], joined: [2, 'uint64'], owner: [3, 'bool'], stations: [4, 'string', 'repeated']},
  GroupRetention: {age: [1, 'int64'], count: [2, 'uint64'], bytes: [3, 'uint64']},
  GroupStart: {incarnation: [1, 'uint64'], next: [2, 'uint64']},
  Identity: {name: [1, 'string'], role: [2, 'Role'], rights: [4, 'string', 'repeated'], revoked: [5, 'bool'], bearerKeys: [7, 'BearerKey', 'repeated'], suspended: [20, 'bool']},
  IdentityFrame: {challenge: [1, 'IdentityFrameChallenge', 'optional'], login: [2, 'IdentityFrameLogin', 'optional'], enrol: [3, 'Enrol', 'optional'], identity: [4, 'Identity', 'optional']},
  IdentityFrameChallenge: {station: [1, 'string'], nonce: [2, 'bytes']},
  IdentityFrameLogin: {name: [1, 'string'], signature: [2, 'bytes'], routes: [80, 'bool'], site: [81, 'string']},
  LockForce: {name: [1, 'string'], fence: [2, 'uint64'], why: [3, 'string'], by: [4, 'string'], time: [5, 'int64'], identity: [6, 'string'], owner: [7, 'string']},
  LockParty: {fence: [2, 'uint64'], identity: [3, 'string'], owner: [4, 'string'], station: [5, 'string'], shared: [6, 'bool'], age: [9, 'int64'], away: [11, 'bool'], reserved: [12, 'bool'], any: [70, 'bool']},
  Move: {site: [2, 'string']},
  Node: {name: [1, 'string'], role: [2, 'Role'], address: [3, 'string'], version: [4, 'string'], site: [6, 'string'], leader: [7, 'bool'], voter: [8, 'bool'], up: [9, 'bool'], seat: [11, 'Seat']},
  Order: {id: [1, 'bytes'], made: [50, 'int64'], createToken: [2, 'Voucher', 'optional'], createFleetToken: [70, 'Voucher', 'optional'], withdrawToken: [41, 'bytes', 'optional'], force: [3, 'LockForce', 'optional'], amend: [14, 'Amendment', 'optional']},
  PlaceList: {views: [1, 'PlaceView', 'repeated'], unheard: [2, 'string', 'repeated']},
  PlaceView: {placement: [1, 'Placement', 'optional'], state: [2, 'string'], behind: [4, 'uint64', 'optional'], copied: [5, 'int64']},
  Placement: {prefix: [1, 'string'], site: [3, 'string'], noCopy: [4, 'bool'], move: [6, 'Move', 'optional']},
  Signed: {signer: [1, 'string'], payload: [2, 'bytes'], signature: [3, 'bytes'], bearer: [4, 'bytes']},
  Status: {nodes: [1, 'Node', 'repeated'], entries: [3, 'uint64'], places: [80, 'PlaceList', 'optional']},
  Token: {name: [1, 'string'], role: [2, 'Role'], addresses: [3, 'string', 'repeated'], pin: [4, 'bytes'], secret: [5, 'bytes'], fleet: [70, 'bool']},
  Voucher: {name: [1, 'string'], role: [2, 'Role'], rights: [3, 'string', 'repeated'], tokenKey: [4, 'bytes'], lifetime: [5, 'int64'], expires: [6, 'int64'], uses: [70, 'uint32'], used: [71, 'uint32']},
  WireBlob: {hash: [1, 'bytes'], size: [2, 'uint64'], data: [3, 'bytes']},
  WireError: {code: [1, 'string'], message: [2, 'string'], noRoom: [3, 'bool'], elsewhere: [4, 'bool']},
  WorkerOffer: {slots: [1, 'uint32'], draining: [9, 'bool']},
  WorkerStatus: {name: [1, 'string'], offer: [2, 'WorkerOffer', 'optional'], running: [3, 'uint32'], waiting: [4, 'uint32']},
};

/** @type {Record<string, Record<number, string>>} */
export const enums = {
  AgentState: {0: 'agent_state_queued', 1: 'agent_state_running', 2: 'agent_state_moving', 3: 'agent_state_done', 4: 'agent_state_failed', 5: 'agent_state_timed_out', 6: 'agent_state_cancelled', 7: 'agent_state_lost'},
  AuctionBlockCall: {0: 'none', 1: 'once', 2: 'twice', 3: 'fair_warning', 4: 'pass'},
  AuctionEventKind: {0: 'unknown', 1: 'started', 2: 'paused', 3: 'resumed', 4: 'closed', 5: 'catalogue', 6: 'added', 7: 'edited', 8: 'bid', 9: 'voided', 10: 'extended', 11: 'lot_closed', 12: 'withdrawn', 13: 'reopened', 14: 'owner', 15: 'called', 16: 'merged', 17: 'checkout'},
  AuctionInfoState: {0: 'ready', 1: 'running', 2: 'paused', 3: 'closed'},
  AuctionLinkKind: {0: 'guests', 1: 'desk', 2: 'rekey'},
  AuctionSeatKind: {0: 'user', 1: 'guest', 2: 'floor'},
  AuctionStandingStatus: {0: 'open', 1: 'sold', 2: 'unsold', 3: 'withdrawn'},
  AuctionTermsKind: {0: 'english', 1: 'sealed', 2: 'vickrey', 3: 'reverse'},
  GroupBlockKind: {0: 'message', 1: 'joined', 2: 'left', 3: 'gap', 4: 'invitation', 5: 'refused'},
  Role: {0: 'role_none', 1: 'role_admin', 2: 'role_user', 3: 'role_hub', 4: 'role_station', 5: 'role_worker', 6: 'role_resolver'},
  Seat: {0: 'seat_none', 1: 'seat_joining', 2: 'seat_learner', 3: 'seat_voter', 4: 'seat_leader'},
};
