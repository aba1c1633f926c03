openapi: 3.1.0
info:
  title: Baton
  version: "1"
  description: >
    Locks, ordered groups, auctions and agents, served by every station and hub. Names in a path are percent-encoded,
    so lift/3 is lift%2F3. Unknown fields and parameters are refused. Answers may gain fields.
servers:
  - url: http://127.0.0.1:7400
security:
  - bearer: []
tags: [{name: locks}, {name: groups}, {name: auctions}, {name: agents}]

paths:
  /v1/openapi.yaml:
    get:
      operationId: describe
      summary: This file
      security: []
      responses:
        "200": {description: The file., content: {application/yaml: {}}}

  /v1/locks:
    get:
      operationId: listLocks
      tags: [locks]
      summary: List the locks in use that the key has a right to
      parameters:
        - {name: prefix, in: query, schema: {type: string}}
      responses:
        "200": {description: By name., content: {application/json: {schema: {$ref: "#/components/schemas/LockList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/holds:
    post:
      operationId: acquire
      tags: [locks]
      summary: Wait for a lock, or a set of locks
      description: >
        Hanging up withdraws the request. A repeat with the same bearer key and Idempotency-Key shares the first one's
        wait, or gets its hold, renewed. A lock that is not granted in time gives 409 with the code busy.
      parameters: [{$ref: "#/components/parameters/IdempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Acquisition"}}}}
      responses:
        "201": {description: Granted., content: {application/json: {schema: {$ref: "#/components/schemas/Hold"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/holds/{id}/renew:
    post:
      operationId: renew
      tags: [locks]
      summary: Start a hold's lease afresh, at the station that granted it
      description: A hold that has ended gives 410 with the code lost.
      parameters: [{$ref: "#/components/parameters/Id"}]
      responses:
        "200": {description: Renewed., content: {application/json: {schema: {$ref: "#/components/schemas/Hold"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/holds/{id}:
    delete:
      operationId: release
      tags: [locks]
      summary: End a hold, at the station that granted it
      description: Another station answers 409, and names the right one. A station that has restarted since the grant answers 410, and the lock is free once the hold's ttl has passed.
      parameters: [{$ref: "#/components/parameters/Id"}]
      responses:
        "200": {description: "The hold has ended, now or earlier.", content: {application/json: {schema: {$ref: "#/components/schemas/Release"}}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/groups:
    get:
      operationId: listGroups
      tags: [groups]
      summary: List the groups that the caller is in, is invited to, or could join
      responses:
        "200": {description: By name., content: {application/json: {schema: {$ref: "#/components/schemas/GroupList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createGroup
      tags: [groups]
      summary: Make a group, with the caller as its owner and first member
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/GroupTerms"}}}}
      responses:
        "201": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/groups/{name}/join:
    post:
      operationId: joinGroup
      tags: [groups]
      summary: Become a member; for one, it does nothing
      parameters: [{$ref: "#/components/parameters/Name"}]
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/groups/{name}/leave:
    post:
      operationId: leaveGroup
      tags: [groups]
      summary: Leave, or decline an invitation
      parameters: [{$ref: "#/components/parameters/Name"}]
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/groups/{name}/invite:
    post:
      operationId: invite
      tags: [groups]
      summary: As the owner, let identities join
      parameters: [{$ref: "#/components/parameters/Name"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Invitation"}}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/groups/{name}/messages:
    post:
      operationId: publish
      tags: [groups]
      summary: Append a message
      description: >
        With an Idempotency-Key, a repeat by this identity at any station within 24 hours gets the first one's number.
        Other data under the same key gives 409.
      parameters: [{$ref: "#/components/parameters/Name"}, {$ref: "#/components/parameters/IdempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}}
      responses:
        "200": {description: A majority of the hubs has it., content: {application/json: {schema: {$ref: "#/components/schemas/Published"}}}}
        "202": {description: The station has it on disk., content: {application/json: {schema: {$ref: "#/components/schemas/Published"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/groups/{name}/entries:
    get:
      operationId: readGroup
      tags: [groups]
      summary: Read the group's entries in order
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/Count"
        - $ref: "#/components/parameters/Follow"
        - $ref: "#/components/parameters/LastEventId"
      responses:
        "200":
          description: >
            Server-sent events. The first is named start, and has an id. Each entry is an event with an id and no name,
            whose data has this schema. The last is named end, or error with a Problem. After any other end, resume.
          content: {text/event-stream: {schema: {$ref: "#/components/schemas/Entry"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/auctions:
    get:
      operationId: listAuctions
      tags: [auctions]
      summary: List the auctions that the caller is in or may join
      responses:
        "200": {description: By name., content: {application/json: {schema: {$ref: "#/components/schemas/AuctionList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/auctions/{name}:
    get:
      operationId: showAuction
      tags: [auctions]
      summary: Describe an auction
      parameters: [{$ref: "#/components/parameters/Name"}]
      responses:
        "200": {description: As it stands., content: {application/json: {schema: {$ref: "#/components/schemas/Auction"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/auctions/{name}/join:
    post:
      operationId: joinAuction
      tags: [auctions]
      summary: Get a paddle; for a member, it does nothing
      parameters: [{$ref: "#/components/parameters/Name"}]
      responses:
        "200": {description: With the paddle., content: {application/json: {schema: {$ref: "#/components/schemas/Auction"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/auctions/{name}/lots:
    get:
      operationId: listLots
      tags: [auctions]
      summary: List the lots, to a member
      parameters: [{$ref: "#/components/parameters/Name"}]
      responses:
        "200": {description: In catalogue order., content: {application/json: {schema: {$ref: "#/components/schemas/LotList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/auctions/{name}/lots/{lot}:
    get:
      operationId: showLot
      tags: [auctions]
      summary: Describe one lot, to a member
      parameters:
        - $ref: "#/components/parameters/Name"
        - {name: lot, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: As it stands., content: {application/json: {schema: {$ref: "#/components/schemas/Lot"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/auctions/{name}/bids:
    post:
      operationId: bid
      tags: [auctions]
      summary: Bid
      description: >
        The station signs the bid with the bearer key, and the record says so. An auction that is signed_only gives 403.
        The same bid with the same bearer key and Idempotency-Key counts once, at any station, and keeps its verdict.
      parameters: [{$ref: "#/components/parameters/Name"}, {$ref: "#/components/parameters/IdempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Bid"}}}}
      responses:
        "200": {description: "The referee's verdict, which may be a refusal.", content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/auctions/{name}/events:
    get:
      operationId: watchAuction
      tags: [auctions]
      summary: Follow an auction until it closes
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/Count"
        - $ref: "#/components/parameters/Follow"
        - $ref: "#/components/parameters/LastEventId"
      responses:
        "200":
          description: Server-sent events, as for a group's entries.
          content: {text/event-stream: {schema: {$ref: "#/components/schemas/AuctionEvent"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/auctions/{name}/results:
    get:
      operationId: results
      tags: [auctions]
      summary: What has become of each lot
      parameters:
        - $ref: "#/components/parameters/Name"
        - {name: format, in: query, schema: {type: string, enum: [json, csv], default: json}}
      responses:
        "200": {description: In catalogue order., content: {application/json: {schema: {$ref: "#/components/schemas/ResultList"}}, text/csv: {}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/agents:
    post:
      operationId: submitAgent
      tags: [agents]
      summary: Submit an agent of one step
      description: >
        The station signs it with the bearer key. A repeat at the same station with the same bearer key and
        Idempotency-Key gets the same agent; another plan under that key gives 409.
      parameters: [{$ref: "#/components/parameters/IdempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Submission"}}}}
      responses:
        "201": {description: It is on the station's disk., content: {application/json: {schema: {$ref: "#/components/schemas/Submitted"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/agents/{id}:
    get:
      operationId: showAgent
      tags: [agents]
      summary: Describe one of the caller's agents, from any station
      parameters: [{$ref: "#/components/parameters/Id"}]
      responses:
        "200": {description: As it stands., content: {application/json: {schema: {$ref: "#/components/schemas/Agent"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/agents/{id}/logs:
    get:
      operationId: agentLogs
      tags: [agents]
      summary: Read an agent's standard error
      parameters:
        - $ref: "#/components/parameters/Id"
        - {name: follow, in: query, description: Go on until the agent has ended., schema: {type: boolean, default: false}}
      responses:
        "200": {description: "From its start. If it cannot be finished, the connection breaks.", content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/agents/{id}/result:
    get:
      operationId: agentResult
      tags: [agents]
      summary: Wait for an agent's end
      description: Hanging up does not cancel the agent.
      parameters:
        - $ref: "#/components/parameters/Id"
        - {name: wait, in: query, description: The longest to wait. The default is no limit., schema: {$ref: "#/components/schemas/Duration"}}
      responses:
        "200": {description: "It has ended, well or not.", content: {application/json: {schema: {$ref: "#/components/schemas/Outcome"}}}}
        "202": {description: It has not ended., content: {application/json: {schema: {$ref: "#/components/schemas/Outcome"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/agents/{id}/cancel:
    post:
      operationId: cancelAgent
      tags: [agents]
      summary: End an agent; for one that has ended, it does nothing
      parameters: [{$ref: "#/components/parameters/Id"}]
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: A key from `baton key create`.}

  parameters:
    Name: {name: name, in: path, required: true, schema: {type: string}}
    Id: {name: id, in: path, required: true, schema: {type: string}}
    IdempotencyKey:
      {name: Idempotency-Key, in: header, description: "New for each attempt, and the same for its retries.", schema: {type: string, maxLength: 255}}
    From: {name: from, in: query, description: The first entry to send. The default is the next., schema: {type: integer, minimum: 1}}
    Count: {name: count, in: query, description: End after this many messages or events., schema: {type: integer, minimum: 1}}
    Follow: {name: follow, in: query, description: "If false, end at the newest entry.", schema: {type: boolean, default: true}}
    LastEventId: {name: Last-Event-ID, in: header, description: "Resume after this event, at any station. It outranks from.", schema: {type: string}}

  responses:
    Done: {description: Done., content: {application/json: {schema: {type: object}}}}
    Error:
      description: >
        400 invalid or cannot_run; 401 unauthenticated; 403 denied; 404 not_found; 405 invalid; 409 busy, exists or conflict;
        410 lost; 413 too_large; 429 full; 503 unavailable, when the request may still take effect; 500 for any other code.
      content: {application/json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    Problem:
      type: object
      properties:
        error: {$ref: "#/components/schemas/Cause"}
    Cause:
      type: object
      properties:
        code: {type: string, description: Stable. More may be added.}
        message: {type: string, description: The cause and the next step.}
    Duration: {type: [number, string], description: "Seconds, or a string such as 90s or 2m. An answer always has a number."}
    Fence: {type: string, pattern: "^[0-9]+$", description: A number below 2^63 that is higher than that of every earlier hold of the lock.}
    Amount: {type: string, description: "In the auction's currency, as in 177.50. Too many decimals are refused."}
    Bytes: {type: string, contentEncoding: base64}
    Time: {type: string, format: date-time}
    Strings: {type: array, items: {type: string}}

    Acquisition:
      type: object
      required: [names]
      properties:
        names: {$ref: "#/components/schemas/Strings", description: "Up to 64 locks, held together under one fence."}
        ttl: {$ref: "#/components/schemas/Duration", description: "How long the hold lasts without a renewal: 2 s to 1 h, by default 15 s."}
        wait: {$ref: "#/components/schemas/Duration", description: The longest to wait. 0 is a try. The default is no limit.}
        try: {type: boolean, description: Fail at once if a lock is held or has waiters.}
        shared: {type: boolean, description: Overlap other shared holds.}
        limit: {type: integer, description: Let up to this many hold the lock at once.}
        priority: {type: integer, minimum: 0, maximum: 600, description: Queue as if after this many seconds of waiting.}
    Hold:
      type: object
      properties:
        id: {type: string}
        names: {$ref: "#/components/schemas/Strings"}
        fence: {$ref: "#/components/schemas/Fence"}
        ttl: {$ref: "#/components/schemas/Duration"}
        valid_for:
          $ref: "#/components/schemas/Duration"
          description: Counted from when the request was sent, how long nobody else can be granted the locks, unless an admin forces them.
    Release:
      type: object
      properties:
        released: {type: boolean, description: False if the hold had ended already.}
    LockList:
      type: object
      properties:
        locks: {type: array, items: {$ref: "#/components/schemas/Lock"}}
    Lock:
      type: object
      properties:
        name: {type: string}
        limit: {type: integer, description: Set by an admin.}
        holders: {type: array, items: {$ref: "#/components/schemas/Party"}}
        waiters: {type: array, items: {$ref: "#/components/schemas/Party"}}
        unreachable: {$ref: "#/components/schemas/Strings", description: "Stations that did not answer, and may have more."}
    Party:
      type: object
      properties:
        state: {type: string, enum: [held, waiting, reserved], description: "Reserved has this lock as part of a set, and waits for another."}
        identity: {type: string}
        station: {type: string}
        owner: {type: string, description: For a kept hold.}
        fence: {$ref: "#/components/schemas/Fence"}
        shared: {type: boolean}
        limit: {type: integer}
        age: {$ref: "#/components/schemas/Duration"}
        silent: {$ref: "#/components/schemas/Duration", description: "How long ago it was last heard from, if that is known."}
        away: {type: boolean, description: Its link is down.}

    GroupTerms:
      type: object
      required: [name]
      properties:
        name: {type: string}
        open: {type: boolean, description: Anyone may join.}
        history: {type: boolean, description: Members read the entries from before they joined.}
        max_age: {$ref: "#/components/schemas/Duration"}
        max_count: {type: integer}
        max_size: {type: integer, description: In bytes.}
    GroupList:
      type: object
      properties:
        groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
    Group:
      allOf:
        - $ref: "#/components/schemas/GroupTerms"
        - type: object
          properties:
            status: {type: string, enum: [owner, member, invited, open, closed], description: What the group is to the caller.}
            owner: {type: string}
            member: {type: boolean}
            invited: {type: boolean}
            bytes: {type: integer, description: The size of the entries that it keeps.}
            count: {type: integer, description: How many entries it keeps.}
            last: {type: integer, description: Its newest entry.}
            retained: {type: integer, description: How many topics have a retained message.}
            retained_bytes: {type: integer, description: The size of those messages.}
    Invitation:
      type: object
      required: [who]
      properties:
        who: {$ref: "#/components/schemas/Strings"}
    Message:
      type: object
      description: It has text or base64, of up to 1 MiB.
      properties:
        text: {type: string}
        base64: {$ref: "#/components/schemas/Bytes"}
        expect: {type: integer, description: "Append only if this is the newest entry, or else give 409."}
        stored: {type: boolean, description: "Answer once the station has it on disk, even while the hubs are out of reach."}
    Published:
      type: object
      properties:
        seq: {type: integer}
        stored: {type: boolean, description: It has no number yet.}
    Entry:
      type: object
      properties:
        seq: {type: integer}
        last: {type: integer, description: "For a gap, the last of the entries that are no longer kept."}
        kind: {type: string, description: "message, joined, left, gap or invitation. Pass over any other."}
        sender: {type: string}
        time: {$ref: "#/components/schemas/Time"}
        about: {type: string, description: "In the group all, what a notice concerns."}
        about_kind: {type: string}
        reason: {type: string, description: "In an inbox, why a message was refused. For a gap of messages that have expired, expired."}
        topic: {type: string}
        retain: {type: boolean, description: Its sender asked the group to keep it as the latest of its topic.}
        initial: {type: boolean, description: "It is a retained message from before the read's start."}
        sent: {$ref: "#/components/schemas/Time", description: "When it was sent, if it waited in an outbox or a spool."}
        expires: {$ref: "#/components/schemas/Time"}
        properties: {$ref: "#/components/schemas/Bytes", description: What its sender put beside the data.}
        text: {type: string}
        base64: {$ref: "#/components/schemas/Bytes", description: "In place of text, if the data is not UTF-8."}

    AuctionList:
      type: object
      properties:
        auctions: {type: array, items: {$ref: "#/components/schemas/Auction"}}
    Auction:
      type: object
      properties:
        name: {type: string}
        owner: {type: string}
        kind: {type: string, enum: [english, sealed, vickrey, reverse]}
        currency: {type: string}
        state: {type: string, enum: [ready, running, paused, closed]}
        lots: {type: integer}
        open_lots: {type: integer}
        bytes: {type: integer, description: "The size of its events, record and pictures. Only in the list, for its staff and admins."}
        signed_only: {type: boolean, description: It refuses bids by bearer key.}
        paddle: {type: integer, description: "The caller's, for a member. Not in a list."}
        next_seq: {type: integer, description: "The first event that this does not reflect, for from. Not in a list."}
    Standing:
      type: object
      properties:
        lot: {type: string}
        status: {type: string, enum: [open, sold, unsold, withdrawn]}
        winner: {type: string}
        leader: {type: integer, description: The paddle that leads or has won.}
        price: {$ref: "#/components/schemas/Amount"}
        bids: {type: integer}
        next_bid: {$ref: "#/components/schemas/Amount", description: "The least that another may offer; in a reverse auction, the most."}
        closes: {$ref: "#/components/schemas/Time"}
        below_reserve: {type: boolean}
    LotList:
      type: object
      properties:
        lots: {type: array, items: {$ref: "#/components/schemas/Lot"}}
    Lot:
      allOf:
        - $ref: "#/components/schemas/Standing"
        - type: object
          properties:
            title: {type: string}
            description: {type: string}
            low_estimate: {$ref: "#/components/schemas/Amount"}
            high_estimate: {$ref: "#/components/schemas/Amount"}
            start: {$ref: "#/components/schemas/Amount"}
            reserve: {$ref: "#/components/schemas/Amount", description: For staff.}
            buy_now: {$ref: "#/components/schemas/Amount"}
            mine: {$ref: "#/components/schemas/Amount", description: The caller's own maximum or sealed bid.}
    Bid:
      type: object
      required: [lot, amount]
      properties:
        lot: {type: string}
        amount: {$ref: "#/components/schemas/Amount"}
        exact: {type: boolean, description: "In an english auction, bid the whole amount at once and not as a maximum."}
    Verdict:
      type: object
      properties:
        id: {type: integer, description: The bid's place in the record.}
        lot: {type: string}
        bidder: {type: string}
        outcome: {type: string, enum: [leading, outbid, accepted, refused]}
        reason: {type: string, enum: [too_low, too_high, not_raised, closed, withdrawn, not_started, paused, unknown_lot, removed]}
        message: {type: string}
        amount: {$ref: "#/components/schemas/Amount", description: As it was understood.}
        paddle: {type: integer}
        price: {$ref: "#/components/schemas/Amount", description: "The lot's, as in standing."}
        duplicate: {type: boolean, description: The bid had arrived before.}
        standing: {$ref: "#/components/schemas/Standing"}
        receipt: {$ref: "#/components/schemas/Bytes", description: Save the whole answer for `baton auction verify --receipt`.}
    AuctionEvent:
      type: object
      properties:
        seq: {type: integer, description: "It rises, and skips the places at which bidders joined or left."}
        time: {$ref: "#/components/schemas/Time"}
        kind:
          type: string
          description: started, paused, resumed, closed, catalogue, owner, added, edited, bid, voided, extended, lot_closed, reopened or withdrawn. Pass over any other.
        lot: {$ref: "#/components/schemas/Lot", description: "Its standing, and its details if it was added or edited."}
        bid: {type: integer}
        paddle: {type: integer}
    ResultList:
      type: object
      properties:
        results: {type: array, items: {$ref: "#/components/schemas/LotResult"}}
    LotResult:
      type: object
      properties:
        lot: {type: string}
        title: {type: string}
        status: {type: string, enum: [open, sold, unsold, withdrawn]}
        winner: {type: string}
        price: {$ref: "#/components/schemas/Amount"}
        bids: {type: integer}

    Files: {type: object, description: Contents by relative path., additionalProperties: {$ref: "#/components/schemas/Bytes"}}
    Submission:
      type: object
      description: It has a service or a module.
      properties:
        name: {type: string}
        service: {type: string, description: A native command that a worker's operator has listed.}
        module: {$ref: "#/components/schemas/Bytes", description: A WASI preview 1 command of up to 64 MiB.}
        args: {$ref: "#/components/schemas/Strings"}
        env: {type: object, additionalProperties: {type: string}}
        input: {type: string, description: "Standard input, of up to 16 MiB."}
        input_base64: {$ref: "#/components/schemas/Bytes"}
        files: {$ref: "#/components/schemas/Files", description: A module reads them in /in.}
        site: {type: string, description: Where it runs. The default is this station.}
        labels: {$ref: "#/components/schemas/Strings"}
        dirs: {$ref: "#/components/schemas/Strings", description: "The worker's directories, each as NAME or NAME:GUESTPATH."}
        locks: {$ref: "#/components/schemas/Strings", description: Held while it runs.}
        urgency: {type: integer, minimum: 0, maximum: 100, default: 50}
        cost: {$ref: "#/components/schemas/Duration"}
        timeout: {$ref: "#/components/schemas/Duration"}
        memory: {type: integer, description: In bytes.}
        retries: {type: integer}
        once: {type: boolean, description: Report it as lost rather than run it again.}
    Submitted:
      type: object
      properties:
        id: {type: string}
    AgentState: {type: string, enum: [queued, running, moving, done, failed, timed_out, cancelled, lost]}
    Agent:
      allOf:
        - $ref: "#/components/schemas/AgentStatus"
        - type: object
          properties:
            clones: {type: array, items: {$ref: "#/components/schemas/AgentStatus"}, description: For a plan whose steps run side by side.}
    AgentStatus:
      type: object
      properties:
        id: {type: string}
        name: {type: string}
        owner: {type: string}
        state: {$ref: "#/components/schemas/AgentState"}
        urgency: {type: integer}
        step: {type: string}
        site: {type: string}
        why: {type: string, description: "What it waits for, or why it did not succeed."}
        position: {type: integer, description: Among those that wait for a slot at its site.}
        estimated_start: {$ref: "#/components/schemas/Time"}
        arrived: {$ref: "#/components/schemas/Time"}
        ended: {$ref: "#/components/schemas/Time"}
        attempts: {type: integer}
        exit_code: {type: integer}
        route: {type: array, items: {$ref: "#/components/schemas/Visit"}}
    Visit:
      type: object
      properties:
        step: {type: string}
        site: {type: string}
        worker: {type: string, description: For an admin.}
        state: {$ref: "#/components/schemas/AgentState"}
        started: {$ref: "#/components/schemas/Time"}
        seconds: {$ref: "#/components/schemas/Duration"}
    Outcome:
      type: object
      properties:
        id: {type: string}
        state: {$ref: "#/components/schemas/AgentState"}
        exit_code: {type: integer}
        attempts: {type: integer}
        output: {type: string}
        output_base64: {$ref: "#/components/schemas/Bytes", description: "In place of output, if that is not UTF-8."}
        files: {$ref: "#/components/schemas/Files", description: What it left in /out.}
        failure: {$ref: "#/components/schemas/Cause", description: Unless it is done.}
