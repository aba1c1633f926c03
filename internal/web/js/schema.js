// Code generated from internal/proto by `go generate ./internal/web`. DO NOT EDIT.

/** @typedef {Uint8Array<ArrayBuffer>} Bytes */
/** @typedef {{auction: string, incarnation: bigint, nonce: Bytes, bid?: AuctionActBid, join?: AuctionActPlain, leave?: AuctionActPlain, create?: AuctionActCreate, start?: AuctionActStart, pause?: AuctionActPlain, resume?: AuctionActPlain, close?: AuctionActClose, add?: AuctionActAdd, edit?: AuctionActEdit, withdraw?: string, extend?: AuctionActExtend, void?: AuctionActVoid, invite?: AuctionActInvite, remove?: string, link?: AuctionActLink, unlink?: AuctionActUnlink, delete?: AuctionActPlain}} AuctionAct */
/** @typedef {{lots: AuctionLot[], catalogue?: WireBlob, closes?: AuctionTime}} AuctionActAdd */
/** @typedef {{lot: string, amount: bigint, exact: boolean, bidder: string}} AuctionActBid */
/** @typedef {{lot: string}} AuctionActClose */
/** @typedef {{terms?: AuctionTerms, add?: AuctionActAdd, clerks: string[], invited: string[]}} AuctionActCreate */
/** @typedef {{lot: string, title?: string, description?: string, lowEstimate?: bigint, highEstimate?: bigint, start?: bigint, reserve?: bigint, buyNow?: bigint, pictures: AuctionPicture[]}} AuctionActEdit */
/** @typedef {{lot: string, closes?: AuctionTime}} AuctionActExtend */
/** @typedef {{names: string[], clerks: boolean}} AuctionActInvite */
/** @typedef {{key: Bytes, kind: AuctionLinkKind, paddle: bigint}} AuctionActLink */
/** @typedef {{}} AuctionActPlain */
/** @typedef {{closes?: AuctionTime}} AuctionActStart */
/** @typedef {{key: Bytes}} AuctionActUnlink */
/** @typedef {{bid: bigint, why: string}} AuctionActVoid */
/** @typedef {{id: bigint, time: bigint, paddle: bigint, bidder: string, amount: bigint, hasAmount: boolean, exact: boolean, floor: boolean, voided: boolean, price: bigint}} AuctionBidView */
/** @typedef {{lots: AuctionLot[], next: bigint}} AuctionCatalogue */
/** @typedef {{linkKey: Bytes, key: Bytes, name: string, contact: string, signature: Bytes}} AuctionEnrol */
/** @typedef {{kind: AuctionEventKind, info?: AuctionInfo, standing?: AuctionStanding, lot?: AuctionLot, bid: bigint, paddle: bigint}} AuctionEvent */
/** @typedef {'unknown' | 'started' | 'paused' | 'resumed' | 'closed' | 'catalogue' | 'added' | 'edited' | 'bid' | 'voided' | 'extended' | 'lot_closed' | 'withdrawn'} AuctionEventKind */
/** @typedef {{auction: string, incarnation: bigint, act?: Signed, outcome?: AuctionOutcome, look?: AuctionFrameLook, snapshot?: AuctionSnapshot, bids?: AuctionFrameBids, bidPage?: AuctionFrameBidPage, seats?: AuctionFrameSeats, seatPage?: AuctionFrameSeatPage, blob?: BlobFrame, parse?: AuctionFrameParse, catalogue?: AuctionCatalogue, enrol?: AuctionEnrol, results?: bigint, sheet?: AuctionSheet}} AuctionFrame */
/** @typedef {{bids: AuctionBidView[], next: bigint}} AuctionFrameBidPage */
/** @typedef {{lot: string, from: bigint}} AuctionFrameBids */
/** @typedef {{from: bigint, lot: string, noLots: boolean, brief: boolean}} AuctionFrameLook */
/** @typedef {{file?: WireBlob, from: bigint}} AuctionFrameParse */
/** @typedef {{seats: AuctionSeat[], next: bigint}} AuctionFrameSeatPage */
/** @typedef {{from: bigint, limit: number}} AuctionFrameSeats */
/** @typedef {{name: string, incarnation: bigint, owner: string, terms?: AuctionTerms, state: AuctionInfoState, lots: bigint, openLots: bigint, pausedAt: bigint}} AuctionInfo */
/** @typedef {'ready' | 'running' | 'paused' | 'closed'} AuctionInfoState */
/** @typedef {{auction: string, pin: Bytes, secret: Bytes, kind: AuctionLinkKind}} AuctionLink */
/** @typedef {'guests' | 'desk' | 'rekey'} AuctionLinkKind */
/** @typedef {{id: string, title: string, description: string, lowEstimate: bigint, highEstimate: bigint, start: bigint, reserve: bigint, buyNow: bigint, pictures: AuctionPicture[], pictureFiles: string[]}} AuctionLot */
/** @typedef {{lot?: AuctionLot, standing?: AuctionStanding, myAmount: bigint, hasBid: boolean}} AuctionLotView */
/** @typedef {{error?: WireError, duplicate: boolean, incarnation: bigint, step: bigint, verdict?: AuctionVerdict, message: string, standing?: AuctionStanding, receipt?: AuctionProof, baseUrl: string}} AuctionOutcome */
/** @typedef {{blob?: WireBlob, type: string}} AuctionPicture */
/** @typedef {{mark?: Signed, certificates: Bytes[]}} AuctionProof */
/** @typedef {{paddle: bigint, name: string, kind: AuctionSeatKind, staff: boolean, left: boolean, removed: boolean, guestName: string, contact: string}} AuctionSeat */
/** @typedef {'user' | 'guest' | 'floor'} AuctionSeatKind */
/** @typedef {{csv: Bytes, next: bigint}} AuctionSheet */
/** @typedef {{info?: AuctionInfo, seat?: AuctionSeat, lots: AuctionLotView[], nextLot: bigint, nextSeq: bigint, now: bigint, groupIncarnation: bigint}} AuctionSnapshot */
/** @typedef {{lot: string, number: bigint, version: bigint, status: AuctionStandingStatus, price: bigint, leader: bigint, nextBid: bigint, bids: bigint, closes: bigint, belowReserve: boolean, winner: string}} AuctionStanding */
/** @typedef {'open' | 'sold' | 'unsold' | 'withdrawn'} AuctionStandingStatus */
/** @typedef {{kind: AuctionTermsKind, currency: string, decimals: number, increments: AuctionTermsIncrement[], closes?: AuctionTime, stagger: bigint, softClose: bigint, invitedOnly: boolean, noLateJoin: boolean}} AuctionTerms */
/** @typedef {{from: bigint, step: bigint}} AuctionTermsIncrement */
/** @typedef {'english' | 'sealed' | 'vickrey' | 'reverse'} AuctionTermsKind */
/** @typedef {{at: bigint, after: bigint}} AuctionTime */
/** @typedef {{outcome: string, reason: string, price: bigint, paddle: bigint}} AuctionVerdict */
/** @typedef {{blob?: WireBlob, offset: bigint, data: Bytes}} BlobChunk */
/** @typedef {{put?: BlobChunk, seal?: WireBlob, progress?: BlobProgress, get?: BlobChunk, data?: Bytes}} BlobFrame */
/** @typedef {{received: bigint, stored: boolean}} BlobProgress */
/** @typedef {{tokenKey: Bytes, key: Bytes, signature: Bytes}} Enrol */
/** @typedef {{id: bigint, replyTo: bigint, error?: WireError, group?: GroupFrame, identity?: IdentityFrame, auction?: AuctionFrame}} Frame */
/** @typedef {{first: bigint, last: bigint, kind: GroupBlockKind, sender: string, time: bigint, packed: Bytes}} GroupBlock */
/** @typedef {'message' | 'joined' | 'left' | 'gap' | 'invitation' | 'refused'} GroupBlockKind */
/** @typedef {{group: string, incarnation: bigint, next: bigint, realm: string}} GroupCursor */
/** @typedef {{page?: GroupFramePage, read?: GroupFrameRead, credit?: GroupFrameCredit, stop?: bigint}} GroupFrame */
/** @typedef {{id: bigint, pages: number}} GroupFrameCredit */
/** @typedef {{id: bigint, start?: GroupStart, blocks: GroupBlock[], error?: WireError}} GroupFramePage */
/** @typedef {{id: bigint, cursor?: GroupCursor}} GroupFrameRead */
/** @typedef {{incarnation: bigint, next: bigint}} GroupStart */
/** @typedef {{name: string}} Identity */
/** @typedef {{challenge?: IdentityFrameChallenge, login?: IdentityFrameLogin, enrol?: Enrol, identity?: Identity}} IdentityFrame */
/** @typedef {{station: string, nonce: Bytes}} IdentityFrameChallenge */
/** @typedef {{name: string, signature: Bytes}} IdentityFrameLogin */
/** @typedef {{signer: string, payload: Bytes, signature: Bytes}} Signed */
/** @typedef {{name: string, pin: Bytes, secret: Bytes}} Token */
/** @typedef {{hash: Bytes, size: bigint, data: Bytes}} WireBlob */
/** @typedef {{code: string, message: string}} WireError */
/** @typedef {{Frame: Frame, Token: Token, AuctionAct: AuctionAct, AuctionEvent: AuctionEvent, AuctionLink: AuctionLink, AuctionCatalogue: AuctionCatalogue, AuctionProof: AuctionProof}} Roots */

/** @type {Record<string, Record<string, [number, string, ('optional' | 'repeated')?]>>} */
export const messages = {
  AuctionAct: {auction: [1, 'string'], incarnation: [2, 'uint64'], nonce: [3, 'bytes'], bid: [4, 'AuctionActBid', 'optional'], join: [5, 'AuctionActPlain', 'optional'], leave: [6, 'AuctionActPlain', 'optional'], create: [7, 'AuctionActCreate', 'optional'], start: [8, 'AuctionActStart', 'optional'], pause: [9, 'AuctionActPlain', 'optional'], resume: [10, 'AuctionActPlain', 'optional'], close: [11, 'AuctionActClose', 'optional'], add: [12, 'AuctionActAdd', 'optional'], edit: [13, 'AuctionActEdit', 'optional'], withdraw: [14, 'string', 'optional'], extend: [15, 'AuctionActExtend', 'optional'], void: [16, 'AuctionActVoid', 'optional'], invite: [17, 'AuctionActInvite', 'optional'], remove: [18, 'string', 'optional'], link: [19, 'AuctionActLink', 'optional'], unlink: [20, 'AuctionActUnlink', 'optional'], delete: [21, 'AuctionActPlain', 'optional']},
  AuctionActAdd: {lots: [1, 'AuctionLot', 'repeated'], catalogue: [2, 'WireBlob', 'optional'], closes: [3, 'AuctionTime', 'optional']},
  AuctionActBid: {lot: [1, 'string'], amount: [2, 'int64'], exact: [3, 'bool'], bidder: [4, 'string']},
  AuctionActClose: {lot: [1, 'string']},
  AuctionActCreate: {terms: [1, 'AuctionTerms', 'optional'], add: [2, 'AuctionActAdd', 'optional'], clerks: [3, 'string', 'repeated'], invited: [4, 'string', 'repeated']},
  AuctionActEdit: {lot: [1, 'string'], title: [2, 'string', 'optional'], description: [3, 'string', 'optional'], lowEstimate: [4, 'int64', 'optional'], highEstimate: [5, 'int64', 'optional'], start: [6, 'int64', 'optional'], reserve: [7, 'int64', 'optional'], buyNow: [8, 'int64', 'optional'], pictures: [9, 'AuctionPicture', 'repeated']},
  AuctionActExtend: {lot: [1, 'string'], closes: [2, 'AuctionTime', 'optional']},
  AuctionActInvite: {names: [1, 'string', 'repeated'], clerks: [2, 'bool']},
  AuctionActLink: {key: [1, 'bytes'], kind: [2, 'AuctionLinkKind'], paddle: [3, 'uint64']},
  AuctionActPlain: {},
  AuctionActStart: {closes: [1, 'AuctionTime', 'optional']},
  AuctionActUnlink: {key: [1, 'bytes']},
  AuctionActVoid: {bid: [1, 'uint64'], why: [2, 'string']},
  AuctionBidView: {id: [1, 'uint64'], time: [2, 'int64'], paddle: [3, 'uint64'], bidder: [4, 'string'], amount: [5, 'int64'], hasAmount: [6, 'bool'], exact: [7, 'bool'], floor: [8, 'bool'], voided: [9, 'bool'], price: [10, 'int64']},
  AuctionCatalogue: {lots: [1, 'AuctionLot', 'repeated'], next: [2, 'uint64']},
  AuctionEnrol: {linkKey: [1, 'bytes'], key: [2, 'bytes'], name: [3, 'string'], contact: [4, 'string'], signature: [5, 'bytes']},
  AuctionEvent: {kind: [1, 'AuctionEventKind'], info: [2, 'AuctionInfo', 'optional'], standing: [3, 'AuctionStanding', 'optional'], lot: [4, 'AuctionLot', 'optional'], bid: [5, 'uint64'], paddle: [6, 'uint64']},
  AuctionFrame: {auction: [1, 'string'], incarnation: [2, 'uint64'], act: [4, 'Signed', 'optional'], outcome: [5, 'AuctionOutcome', 'optional'], look: [8, 'AuctionFrameLook', 'optional'], snapshot: [9, 'AuctionSnapshot', 'optional'], bids: [10, 'AuctionFrameBids', 'optional'], bidPage: [11, 'AuctionFrameBidPage', 'optional'], seats: [12, 'AuctionFrameSeats', 'optional'], seatPage: [13, 'AuctionFrameSeatPage', 'optional'], blob: [16, 'BlobFrame', 'optional'], parse: [17, 'AuctionFrameParse', 'optional'], catalogue: [18, 'AuctionCatalogue', 'optional'], enrol: [21, 'AuctionEnrol', 'optional'], results: [22, 'uint64', 'optional'], sheet: [23, 'AuctionSheet', 'optional']},
  AuctionFrameBidPage: {bids: [1, 'AuctionBidView', 'repeated'], next: [2, 'uint64']},
  AuctionFrameBids: {lot: [1, 'string'], from: [2, 'uint64']},
  AuctionFrameLook: {from: [1, 'uint64'], lot: [2, 'string'], noLots: [3, 'bool'], brief: [4, 'bool']},
  AuctionFrameParse: {file: [1, 'WireBlob', 'optional'], from: [2, 'uint64']},
  AuctionFrameSeatPage: {seats: [1, 'AuctionSeat', 'repeated'], next: [2, 'uint64']},
  AuctionFrameSeats: {from: [1, 'uint64'], limit: [2, 'uint32']},
  AuctionInfo: {name: [1, 'string'], incarnation: [2, 'uint64'], owner: [3, 'string'], terms: [4, 'AuctionTerms', 'optional'], state: [5, 'AuctionInfoState'], lots: [6, 'uint64'], openLots: [7, 'uint64'], pausedAt: [8, 'int64']},
  AuctionLink: {auction: [1, 'string'], pin: [2, 'bytes'], secret: [3, 'bytes'], kind: [4, 'AuctionLinkKind']},
  AuctionLot: {id: [1, 'string'], title: [2, 'string'], description: [3, 'string'], lowEstimate: [4, 'int64'], highEstimate: [5, 'int64'], start: [6, 'int64'], reserve: [7, 'int64'], buyNow: [8, 'int64'], pictures: [9, 'AuctionPicture', 'repeated'], pictureFiles: [10, 'string', 'repeated']},
  AuctionLotView: {lot: [1, 'AuctionLot', 'optional'], standing: [2, 'AuctionStanding', 'optional'], myAmount: [3, 'int64'], hasBid: [4, 'bool']},
  AuctionOutcome: {error: [1, 'WireError', 'optional'], duplicate: [2, 'bool'], incarnation: [3, 'uint64'], step: [4, 'uint64'], verdict: [5, 'AuctionVerdict', 'optional'], message: [6, 'string'], standing: [7, 'AuctionStanding', 'optional'], receipt: [8, 'AuctionProof', 'optional'], baseUrl: [9, 'string']},
  AuctionPicture: {blob: [1, 'WireBlob', 'optional'], type: [2, 'string']},
  AuctionProof: {mark: [1, 'Signed', 'optional'], certificates: [2, 'bytes', 'repeated']},
  AuctionSeat: {paddle: [1, 'uint64'], name: [2, 'string'], kind: [3, 'AuctionSeatKind'], staff: [4, 'bool'], left: [5, 'bool'], removed: [6, 'bool'], guestName: [7, 'string'], contact: [8, 'string']},
  AuctionSheet: {csv: [1, 'bytes'], next: [2, 'uint64']},
  AuctionSnapshot: {info: [1, 'AuctionInfo', 'optional'], seat: [2, 'AuctionSeat', 'optional'], lots: [3, 'AuctionLotView', 'repeated'], nextLot: [4, 'uint64'], nextSeq: [5, 'uint64'], now: [6, 'int64'], groupIncarnation: [7, 'uint64']},
  AuctionStanding: {lot: [1, 'string'], number: [2, 'uint64'], version: [3, 'uint64'], status: [4, 'AuctionStandingStatus'], price: [5, 'int64'], leader: [6, 'uint64'], nextBid: [7, 'int64'], bids: [8, 'uint64'], closes: [9, 'int64'], belowReserve: [10, 'bool'], winner: [11, 'string']},
  AuctionTerms: {kind: [1, 'AuctionTermsKind'], currency: [2, 'string'], decimals: [3, 'uint32'], increments: [4, 'AuctionTermsIncrement', 'repeated'], closes: [5, 'AuctionTime', 'optional'], stagger: [6, 'int64'], softClose: [7, 'int64'], invitedOnly: [8, 'bool'], noLateJoin: [9, 'bool']},
  AuctionTermsIncrement: {from: [1, 'int64'], step: [2, 'int64']},
  AuctionTime: {at: [1, 'int64'], after: [2, 'int64']},
  AuctionVerdict: {outcome: [1, 'string'], reason: [2, 'string'], price: [3, 'int64'], paddle: [4, 'uint64']},
  BlobChunk: {blob: [1, 'WireBlob', 'optional'], offset: [2, 'uint64'], data: [3, 'bytes']},
  BlobFrame: {put: [1, 'BlobChunk', 'optional'], seal: [2, 'WireBlob', 'optional'], progress: [3, 'BlobProgress', 'optional'], get: [4, 'BlobChunk', 'optional'], data: [5, 'bytes', 'optional']},
  BlobProgress: {received: [1, 'uint64'], stored: [2, 'bool']},
  Enrol: {tokenKey: [1, 'bytes'], key: [2, 'bytes'], signature: [3, 'bytes']},
  Frame: {id: [2, 'uint64'], replyTo: [3, 'uint64'], error: [4, 'WireError', 'optional'], group: [8, 'GroupFrame', 'optional'], identity: [11, 'IdentityFrame', 'optional'], auction: [15, 'AuctionFrame', 'optional']},
  GroupBlock: {first: [1, 'uint64'], last: [2, 'uint64'], kind: [3, 'GroupBlockKind'], sender: [4, 'string'], time: [5, 'int64'], packed: [6, 'bytes']},
  GroupCursor: {group: [1, 'string'], incarnation: [3, 'uint64'], next: [4, 'uint64'], realm: [5, 'string']},
  GroupFrame: {page: [4, 'GroupFramePage', 'optional'], read: [5, 'GroupFrameRead', 'optional'], credit: [6, 'GroupFrameCredit', 'optional'], stop: [7, 'uint64', 'optional']},
  GroupFrameCredit: {id: [1, 'uint64'], pages: [2, 'uint32']},
  GroupFramePage: {id: [1, 'uint64'], start: [2, 'GroupStart', 'optional'], blocks: [3, 'GroupBlock', 'repeated'], error: [4, 'WireError', 'optional']},
  GroupFrameRead: {id: [1, 'uint64'], cursor: [2, 'GroupCursor', 'optional']},
  GroupStart: {incarnation: [1, 'uint64'], next: [2, 'uint64']},
  Identity: {name: [1, 'string']},
  IdentityFrame: {challenge: [1, 'IdentityFrameChallenge', 'optional'], login: [2, 'IdentityFrameLogin', 'optional'], enrol: [3, 'Enrol', 'optional'], identity: [4, 'Identity', 'optional']},
  IdentityFrameChallenge: {station: [1, 'string'], nonce: [2, 'bytes']},
  IdentityFrameLogin: {name: [1, 'string'], signature: [2, 'bytes']},
  Signed: {signer: [1, 'string'], payload: [2, 'bytes'], signature: [3, 'bytes']},
  Token: {name: [1, 'string'], pin: [4, 'bytes'], secret: [5, 'bytes']},
  WireBlob: {hash: [1, 'bytes'], size: [2, 'uint64'], data: [3, 'bytes']},
  WireError: {code: [1, 'string'], message: [2, 'string']},
};

/** @type {Record<string, Record<number, string>>} */
export const enums = {
  AuctionEventKind: {0: 'unknown', 1: 'started', 2: 'paused', 3: 'resumed', 4: 'closed', 5: 'catalogue', 6: 'added', 7: 'edited', 8: 'bid', 9: 'voided', 10: 'extended', 11: 'lot_closed', 12: 'withdrawn'},
  AuctionInfoState: {0: 'ready', 1: 'running', 2: 'paused', 3: 'closed'},
  AuctionLinkKind: {0: 'guests', 1: 'desk', 2: 'rekey'},
  AuctionSeatKind: {0: 'user', 1: 'guest', 2: 'floor'},
  AuctionStandingStatus: {0: 'open', 1: 'sold', 2: 'unsold', 3: 'withdrawn'},
  AuctionTermsKind: {0: 'english', 1: 'sealed', 2: 'vickrey', 3: 'reverse'},
  GroupBlockKind: {0: 'message', 1: 'joined', 2: 'left', 3: 'gap', 4: 'invitation', 5: 'refused'},
};
