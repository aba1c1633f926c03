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
tags: [{name: keys}, {name: locks}, {name: groups}, {name: inboxes}, {name: auctions}, {name: agents}, {name: schedules}]

paths:
  /v1/openapi.yaml:
    get:
      operationId: describe
      summary: This file
      security: []
      responses:
        "200": {description: The file., content: {application/yaml: {}}}

  /v1/self:
    get:
      operationId: showSelf
      tags: [keys]
      summary: Say whose key this is, which station answers, and what is placed where
      responses:
        "200": {description: "The key is good.", content: {application/json: {schema: {$ref: "#/components/schemas/Self"}}}}
        default: {$ref: "#/components/responses/Error"}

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
      summary: Wait for a lock, a set of locks, or any one of a list
      description: >
        A repeat with the same bearer key, Idempotency-Key and terms, at any station, resumes the first one's wait or gets its
        hold, renewed. Hanging up withdraws a request that has neither a key nor an owner. A lock that is not granted in time
        gives 409 with the code busy.
      parameters: [{$ref: "#/components/parameters/IdempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Acquisition"}}}}
      responses:
        "201": {description: "Granted.", content: {application/json: {schema: {$ref: "#/components/schemas/Hold"}}}}
        "202": {description: "The poll is over. Send the request again to go on waiting.", content: {application/json: {schema: {$ref: "#/components/schemas/Hold"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/holds/withdraw:
    post:
      operationId: withdraw
      tags: [locks]
      summary: End the wait or hold that a request with this Idempotency-Key and body has left
      parameters: [{$ref: "#/components/parameters/IdempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Acquisition"}}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/holds/{id}/renew:
    post:
      operationId: renew
      tags: [locks]
      summary: Start a hold's lease afresh, at any station
      description: >
        A hold that has ended gives 410 with the code lost.
      parameters: [{$ref: "#/components/parameters/Id"}]
      responses:
        "200": {description: "Renewed.", content: {application/json: {schema: {$ref: "#/components/schemas/Hold"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/holds/{id}:
    delete:
      operationId: release
      tags: [locks]
      summary: End a hold, at any station
      description: >
        If the hubs do not confirm it within 5 s, the answer is 503.
      parameters: [{$ref: "#/components/parameters/Id"}]
      responses:
        "200": {description: "The hold has ended, now or earlier.", content: {application/json: {schema: {$ref: "#/components/schemas/Release"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/unlock:
    post:
      operationId: unlock
      tags: [locks]
      summary: End an owner's kept holds and waits; if there are none, it does nothing
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Unlocking"}}}}
      responses:
        "200": {description: "Done, or prepared.", content: {application/json: {schema: {$ref: "#/components/schemas/UnlockBasis"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/elections/{name}:
    get:
      operationId: showLeader
      tags: [locks]
      summary: Say who leads an election
      description: >
        To campaign, hold the lock of that name with a value.
      parameters:
        - $ref: "#/components/parameters/Name"
        - {name: known, in: query, description: Wait for a term with another fence than this., schema: {$ref: "#/components/schemas/Fence"}}
        - $ref: "#/components/parameters/Wait"
      responses:
        "200": {description: "As it stands.", content: {application/json: {schema: {$ref: "#/components/schemas/Leader"}}}}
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
  /v1/groups/{name}:
    get:
      operationId: showGroup
      tags: [groups]
      summary: Describe a group
      parameters: [{$ref: "#/components/parameters/Name"}]
      responses:
        "200": {description: "As it stands.", content: {application/json: {schema: {$ref: "#/components/schemas/Group"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteGroup
      tags: [groups]
      summary: As the owner, end a group and drop its entries
      parameters: [{$ref: "#/components/parameters/Name"}]
      responses:
        "200": {$ref: "#/components/responses/Done"}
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
  /v1/groups/{name}/members:
    get:
      operationId: listMembers
      tags: [groups]
      summary: As a member, list the members and those who are invited
      parameters: [{$ref: "#/components/parameters/Name"}]
      responses:
        "200": {description: "By name.", content: {application/json: {schema: {$ref: "#/components/schemas/MemberList"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/groups/{name}/members/{who}:
    delete:
      operationId: removeMember
      tags: [groups]
      summary: As the owner, make an identity leave
      parameters: [{$ref: "#/components/parameters/Name"}, {name: who, in: path, required: true, schema: {type: string}}]
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/groups/{name}/presence:
    get:
      operationId: followPresence
      tags: [groups]
      summary: Follow who is connected, and where
      parameters: [{$ref: "#/components/parameters/Name"}]
      responses:
        "200": {description: "Server-sent events with no ids: each member, and then each again when it changes.", content: {text/event-stream: {schema: {$ref: "#/components/schemas/Member"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/groups/{name}/retention:
    post:
      operationId: setRetention
      tags: [groups]
      summary: As the owner, change what a group keeps
      parameters: [{$ref: "#/components/parameters/Name"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Retention"}}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/groups/{name}/trim:
    post:
      operationId: trim
      tags: [groups]
      summary: As the owner, drop the entries before one
      parameters: [{$ref: "#/components/parameters/Name"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Trimming"}}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/groups/{name}/messages:
    post:
      operationId: publish
      tags: [groups]
      summary: Append a message to a group
      description: >
        With an Idempotency-Key, a repeat by this identity at any station within 24 hours gets the first one's number.
        Other data under the same key gives 409.
      parameters: [{$ref: "#/components/parameters/Name"}, {$ref: "#/components/parameters/IdempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}}
      responses:
        "200": {description: "A majority of the hubs has it.", content: {application/json: {schema: {$ref: "#/components/schemas/Published"}}}}
        "202": {description: "The station has it on disk.", content: {application/json: {schema: {$ref: "#/components/schemas/Published"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/groups/{name}/batches:
    post:
      operationId: publishBatch
      tags: [groups]
      summary: Append many messages to a group, in order
      parameters: [{$ref: "#/components/parameters/Name"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Batch"}}}}
      responses:
        "200": {description: "Each has been ordered or refused.", content: {application/json: {schema: {$ref: "#/components/schemas/BatchOutcome"}}}}
        "202": {description: "The station has them on disk.", content: {application/json: {schema: {$ref: "#/components/schemas/BatchOutcome"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/groups/{name}/entries:
    get:
      operationId: readGroup
      tags: [groups]
      summary: Read the entries of a group in order
      description: >
        The first event is named start, and has an id. So has each entry. The last is named end, or error with a Problem.
        After any other end, resume. Retained messages have no ids, so after a break among them they come again.
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/Count"
        - $ref: "#/components/parameters/Follow"
        - $ref: "#/components/parameters/Topic"
        - $ref: "#/components/parameters/Retained"
        - $ref: "#/components/parameters/LastEventId"
      responses:
        "200": {description: "Server-sent events, with an entry as the data of each that has no name.", content: {text/event-stream: {schema: {$ref: "#/components/schemas/Entry"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/groups/{name}/cursors/{cursor}:
    post:
      operationId: moveCursor
      tags: [groups]
      summary: Make, move or look at one of the caller's named cursors
      parameters: [{$ref: "#/components/parameters/Name"}, {$ref: "#/components/parameters/Cursor"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/CursorMove"}}}}
      responses:
        "200": {description: "Where it stands.", content: {application/json: {schema: {$ref: "#/components/schemas/Cursor"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: resetCursor
      tags: [groups]
      summary: Drop a named cursor, if there is one
      parameters: [{$ref: "#/components/parameters/Name"}, {$ref: "#/components/parameters/Cursor"}]
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}

  /v1/inboxes/{name}/messages:
    post:
      operationId: publishInbox
      tags: [inboxes]
      summary: Append a message to an identity's inbox
      description: >
        With an Idempotency-Key, a repeat by this identity at any station within 24 hours gets the first one's number.
        Other data under the same key gives 409.
      parameters: [{$ref: "#/components/parameters/Name"}, {$ref: "#/components/parameters/IdempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}}
      responses:
        "200": {description: "A majority of the hubs has it.", content: {application/json: {schema: {$ref: "#/components/schemas/Published"}}}}
        "202": {description: "The station has it on disk.", content: {application/json: {schema: {$ref: "#/components/schemas/Published"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/inboxes/{name}/batches:
    post:
      operationId: publishBatchInbox
      tags: [inboxes]
      summary: Append many messages to an identity's inbox, in order
      parameters: [{$ref: "#/components/parameters/Name"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Batch"}}}}
      responses:
        "200": {description: "Each has been ordered or refused.", content: {application/json: {schema: {$ref: "#/components/schemas/BatchOutcome"}}}}
        "202": {description: "The station has them on disk.", content: {application/json: {schema: {$ref: "#/components/schemas/BatchOutcome"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/inboxes/{name}/entries:
    get:
      operationId: readInbox
      tags: [inboxes]
      summary: Read the entries of one's own inbox in order
      description: >
        The first event is named start, and has an id. So has each entry. The last is named end, or error with a Problem.
        After any other end, resume. Retained messages have no ids, so after a break among them they come again.
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/From"
        - $ref: "#/components/parameters/Count"
        - $ref: "#/components/parameters/Follow"
        - $ref: "#/components/parameters/Topic"
        - $ref: "#/components/parameters/Retained"
        - $ref: "#/components/parameters/LastEventId"
      responses:
        "200": {description: "Server-sent events, with an entry as the data of each that has no name.", content: {text/event-stream: {schema: {$ref: "#/components/schemas/Entry"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/inboxes/{name}/cursors/{cursor}:
    post:
      operationId: moveCursorInbox
      tags: [inboxes]
      summary: Make, move or look at one of the caller's named cursors
      parameters: [{$ref: "#/components/parameters/Name"}, {$ref: "#/components/parameters/Cursor"}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/CursorMove"}}}}
      responses:
        "200": {description: "Where it stands.", content: {application/json: {schema: {$ref: "#/components/schemas/Cursor"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: resetCursorInbox
      tags: [inboxes]
      summary: Drop a named cursor, if there is one
      parameters: [{$ref: "#/components/parameters/Name"}, {$ref: "#/components/parameters/Cursor"}]
      responses:
        "200": {$ref: "#/components/responses/Done"}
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
    get:
      operationId: listAgents
      tags: [agents]
      summary: List the caller's agents
      parameters:
        - {name: site, in: query, description: The default is every site., schema: {type: string}}
        - {name: state, in: query, description: "A batch's agents are listed while they run, or if this is how they failed.", schema: {$ref: "#/components/schemas/AgentState"}}
        - {name: batch, in: query, description: List the agents of the batch that has this id., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, default: 100}}
      responses:
        "200": {description: "Those that run, then those that wait, then those that have ended.", content: {application/json: {schema: {$ref: "#/components/schemas/AgentList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: submitAgent
      tags: [agents]
      summary: Submit an agent of one step, or a batch of them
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
      description: >
        Hanging up does not cancel the agent. A batch has its agents' output in the order of its input, and their files
        in directories named after their numbers or sites. If those pass 16 MiB it gives 413; read /results then.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Wait"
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
  /v1/agents/{id}/results:
    get:
      operationId: batchResults
      tags: [agents]
      summary: Read the results of a batch's agents in order, a page at a time
      description: It waits for the first that is wanted. The page is empty if that has not ended in time, or there are no more.
      parameters:
        - $ref: "#/components/parameters/Id"
        - {name: from, in: query, description: The number of the first that is wanted., schema: {type: integer, minimum: 1, default: 1}}
        - $ref: "#/components/parameters/Wait"
      responses:
        "200": {description: Some that have ended., content: {application/json: {schema: {$ref: "#/components/schemas/ResultPage"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/agents/{id}/retry:
    post:
      operationId: retryAgent
      tags: [agents]
      summary: Run again what did not succeed, of an agent or a batch, under the same id
      parameters: [{$ref: "#/components/parameters/Id"}]
      responses:
        "200": {description: It is on the station's disk., content: {application/json: {schema: {$ref: "#/components/schemas/Retried"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/agents/{id}/urgency:
    post:
      operationId: setUrgency
      tags: [agents]
      summary: Change the urgency of an agent or a batch, for the steps that have not started
      parameters: [{$ref: "#/components/parameters/Id"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/UrgencyChange"}}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/schedules:
    get:
      operationId: listSchedules
      tags: [schedules]
      summary: List the caller's schedules
      parameters:
        - {name: site, in: query, description: The default is every site., schema: {type: string}}
      responses:
        "200": {description: By name., content: {application/json: {schema: {$ref: "#/components/schemas/ScheduleList"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addSchedule
      tags: [schedules]
      summary: Leave an agent or a batch at a station, which runs it at each time of a cron line
      description: >
        The station signs it with the bearer key, so it stops when that key expires or is revoked. A name that is taken
        gives 409, except to a repeat with the same Idempotency-Key.
      parameters: [{$ref: "#/components/parameters/IdempotencyKey"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewSchedule"}}}}
      responses:
        "201": {description: It is on its station's disk., content: {application/json: {schema: {$ref: "#/components/schemas/Schedule"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/schedules/{name}:
    delete:
      operationId: removeSchedule
      tags: [schedules]
      summary: Remove a schedule, and leave its runs as they are
      parameters:
        - $ref: "#/components/parameters/Name"
        - {name: site, in: query, description: "Where it lives, if several have that name.", schema: {type: string}}
        - {name: owner, in: query, description: "Whose it is, if several have that name.", schema: {type: string}}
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
    Topic:
      name: topic
      in: query
      description: "Send only messages whose topic fits one of these filters. In a query, + is %2B and # is %23."
      schema: {$ref: "#/components/schemas/Strings"}
    Retained: {name: retained, in: query, description: "First send each topic's retained message, unless resuming.", schema: {type: boolean}}
    Cursor: {name: cursor, in: path, required: true, schema: {type: string}}
    Wait: {name: wait, in: query, description: The longest to wait. The default is no limit., schema: {$ref: "#/components/schemas/Duration"}}
    LastEventId: {name: Last-Event-ID, in: header, description: "Resume after this event, at any station. It outranks from.", schema: {type: string}}

  responses:
    Done: {description: Done., content: {application/json: {schema: {type: object}}}}
    Error:
      description: >
        400 invalid or cannot_run; 401 unauthenticated; 403 denied; 404 not_found; 405 invalid; 409 busy, exists or conflict;
        410 lost or expired; 413 too_large; 429 full; 503 unavailable, when the request may still take effect; 500 for any other code.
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

    Self:
      type: object
      properties:
        identity: {type: string}
        station: {type: string}
        places:
          type: object
          description: The prefixes that are placed at sites. Ask again when an answer's header Baton-Places is above the revision.
          properties:
            revision: {type: string, description: "A number, which rises with each change."}
            sites: {type: object, description: "The site of each prefix.", additionalProperties: {type: string}}

    Acquisition:
      type: object
      description: It has names or any.
      properties:
        names: {$ref: "#/components/schemas/Strings", description: "Up to 64 locks, held together under one fence."}
        any: {$ref: "#/components/schemas/Strings", description: "Up to 64 locks, best first, of which one is wanted."}
        ttl: {$ref: "#/components/schemas/Duration", description: "How long the hold lasts without a renewal: 2 s to 1 h, by default 15 s."}
        wait: {$ref: "#/components/schemas/Duration", description: The longest to wait. 0 is a try. The default is no limit.}
        try: {type: boolean, description: Fail at once if a lock is held or has waiters.}
        shared: {type: boolean, description: Overlap other shared holds.}
        limit: {type: integer, description: Let up to this many hold the lock at once.}
        priority: {type: integer, minimum: 0, maximum: 600, description: Queue as if after this many seconds of waiting.}
        owner: {type: string, description: "Make it a kept hold, which has no id and lasts until this owner unlocks."}
        value: {type: string, description: "One line of up to 255 bytes, shown to those who ask who leads."}
        poll: {$ref: "#/components/schemas/Duration", description: "Answer 202 after this long, and keep the place; or 503, if the hubs are out of reach."}
        waited: {$ref: "#/components/schemas/Duration", description: How long the caller has waited already. It queues as that old.}
    Unlocking:
      type: object
      required: [owner, names]
      properties:
        owner: {type: string}
        names: {$ref: "#/components/schemas/Strings"}
        prepare: {type: boolean, description: "Unlock nothing, and answer with as_of."}
        as_of: {type: string, description: "Spare what the owner has asked for since that answer, so that a late copy of this request is harmless."}
    UnlockBasis:
      type: object
      properties:
        as_of: {type: string}
    Leader:
      type: object
      properties:
        identity: {type: string}
        value: {type: string}
        fence: {$ref: "#/components/schemas/Fence", description: It is 0 while nobody leads.}
    Hold:
      type: object
      properties:
        id: {type: string}
        owner: {type: string, description: For a kept hold.}
        waiting: {type: boolean, description: Nothing has been granted yet.}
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
        any: {type: boolean, description: "It waits for any of a list, and is listed under each."}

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
    MemberList:
      type: object
      properties:
        members: {type: array, items: {$ref: "#/components/schemas/Member"}}
    Member:
      type: object
      properties:
        name: {type: string}
        status: {type: string, enum: [owner, member, invited, left]}
        joined: {type: integer, description: The entry by which it joined.}
        connected: {type: boolean}
        stations: {$ref: "#/components/schemas/Strings"}
    Retention:
      type: object
      description: A bound that is left out stays as it is, and 0 is none.
      properties:
        max_age: {$ref: "#/components/schemas/Duration"}
        max_count: {type: integer}
        max_size: {type: integer, description: In bytes.}
    Trimming:
      type: object
      required: [before]
      properties:
        before: {type: integer, description: The first entry to keep.}
    CursorMove:
      type: object
      properties:
        from: {type: integer, description: Where a new cursor starts. The default is the next entry.}
        after: {type: string, description: The id of the last event that the caller has dealt with. A cursor never moves back.}
        generation: {type: string, description: "From an earlier answer. The move then gives 409 if the cursor has been reset since."}
    Cursor:
      type: object
      properties:
        after: {type: string, description: Send it as Last-Event-ID to read on from the cursor.}
        next: {type: integer}
        generation: {type: string}
    Content:
      type: object
      description: It has text or base64, of up to 1 MiB.
      properties:
        text: {type: string}
        base64: {$ref: "#/components/schemas/Bytes"}
        topic: {type: string}
        retain: {type: boolean, description: "Keep it as the latest of its topic. With no data, clear the topic."}
        expires: {$ref: "#/components/schemas/Duration", description: For how long it is worth delivering.}
        properties: {$ref: "#/components/schemas/Bytes", description: Up to 64 KiB that go beside the data.}
        expect: {type: integer, description: "Append only if this is the newest entry, or with retain the topic's retained one."}
    Message:
      allOf:
        - $ref: "#/components/schemas/Content"
        - type: object
          properties:
            stored: {type: boolean, description: "Answer once the station has it on disk, even while the hubs are out of reach."}
    Batch:
      type: object
      required: [messages]
      properties:
        messages: {type: array, maxItems: 1024, items: {$ref: "#/components/schemas/BatchedMessage"}}
        stream:
          type: string
          pattern: "^[0-9]+-[0-9a-f]{1,16}$"
          description: >
            The Unix time at which a run of the caller's messages began, and a random number. The hubs take each number of a
            stream once, so the batch is then safe to repeat at any station.
        first: {type: integer, default: 1, description: The first message's number in its stream.}
        confirmed: {type: integer, description: The caller has the results up to this number. The default is all before first.}
        stored: {type: boolean, description: Answer once the station has them on disk. That is no result.}
        spool: {type: string, description: "With stored, the spool that has the messages between confirmed and first."}
        report: {type: boolean, description: Put messages that are refused in the caller's inbox too.}
    BatchedMessage:
      allOf:
        - $ref: "#/components/schemas/Content"
        - type: object
          properties:
            key: {type: string, description: "As an Idempotency-Key. A message with this or expect must be alone in its batch."}
            waited: {$ref: "#/components/schemas/Duration", description: How long ago it was handed in. Its expiry counts from then.}
    BatchOutcome:
      type: object
      properties:
        results: {type: array, description: One for each message., items: {$ref: "#/components/schemas/MessageResult"}}
        spool: {type: string, description: The name of the spool that has them.}
        linked: {type: boolean, description: "The group's log is taking the spool's batches, so results can be expected soon."}
    MessageResult:
      type: object
      properties:
        seq: {type: integer}
        error: {$ref: "#/components/schemas/Cause"}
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
        premium: {type: string, description: "The buyer's premium, as in 12.5%."}
        tax: {type: string, description: On the hammer prices and the premium.}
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
            mine: {$ref: "#/components/schemas/Amount", description: The caller's own maximum or sealed bid; or the total of their pledges.}
            pledges: {type: array, items: {$ref: "#/components/schemas/Amount"}, description: "For a pledge lot, the amounts that a bid may have. Its price is their total."}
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
        reason: {type: string, enum: [too_low, too_high, not_raised, closed, withdrawn, not_started, paused, unknown_lot, removed, not_offered]}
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
          description: started, paused, resumed, closed, catalogue, owner, checkout, merged, called, added, edited, bid, voided, extended, lot_closed, reopened or withdrawn. Pass over any other.
        lot: {$ref: "#/components/schemas/Lot", description: "Its standing, and its details if it was added or edited."}
        call: {type: string, description: "For the kind called: once, twice, fair_warning or pass."}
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
        each: {$ref: "#/components/schemas/Strings", description: "Makes a batch, with an agent for each line. The line replaces {} in the arguments, or else follows them."}
        every_site: {type: boolean, description: "Makes a batch, with an agent at each site that suits it."}
        at_once: {type: integer, description: The most agents of the batch that may be under way.}
        after: {$ref: "#/components/schemas/Strings", description: "The ids of agents or batches that must be done first. In a schedule, the names of other schedules."}
        ignore_results: {type: boolean, description: "Only wait for those, and pass no results on."}
    Submitted:
      type: object
      properties:
        id: {type: string}
        out_of_reach: {$ref: "#/components/schemas/Strings", description: "The sites of a batch at every site that do not answer. It waits for them."}
    Retried:
      type: object
      properties:
        id: {type: string}
        retried: {type: integer, description: How many agents run again.}
    UrgencyChange:
      type: object
      required: [urgency]
      properties:
        urgency: {type: integer, minimum: 0, maximum: 100}
    Tally:
      type: object
      description: The agents of a batch, by state. Those that are moving count as queued.
      properties:
        total: {type: integer}
        queued: {type: integer}
        running: {type: integer}
        done: {type: integer}
        failed: {type: integer}
        timed_out: {type: integer}
        cancelled: {type: integer}
        lost: {type: integer}
    Program:
      type: object
      properties:
        step: {type: string}
        service: {type: string}
        module_sha256: {type: string}
        args: {$ref: "#/components/schemas/Strings"}
    ResultPage:
      type: object
      properties:
        total: {type: integer, description: How many agents the batch has.}
        results: {type: array, items: {$ref: "#/components/schemas/MemberOutcome"}}
    MemberOutcome:
      allOf:
        - $ref: "#/components/schemas/Outcome"
        - type: object
          properties:
            number: {type: integer, description: From 1.}
            line: {type: string}
            site: {type: string, description: "In place of line, in a batch at every site."}
    Timing:
      type: object
      properties:
        name: {type: string}
        cron: {type: string, description: "Minute, hour, day, month and weekday, or a word such as @daily, or @every and an interval."}
        zone: {type: string, default: UTC}
        overlap: {type: boolean, description: Start a run even while the last is still going.}
        skip_missed: {type: boolean, description: Start no run for times that passed while the station was down.}
    NewSchedule:
      allOf:
        - $ref: "#/components/schemas/Timing"
        - type: object
          properties:
            agent: {$ref: "#/components/schemas/Submission"}
    Schedule:
      allOf:
        - $ref: "#/components/schemas/Timing"
        - type: object
          properties:
            owner: {type: string}
            site: {type: string, description: Where it lives.}
            after: {$ref: "#/components/schemas/Strings"}
            next: {$ref: "#/components/schemas/Time"}
            stopped: {type: string, description: Why it starts nothing.}
            lost: {type: boolean, description: "It went with its station, and is listed until it is removed or added again."}
            runs: {type: array, items: {$ref: "#/components/schemas/ScheduledRun"}, description: "The latest ten, newest first."}
    ScheduledRun:
      type: object
      properties:
        time: {$ref: "#/components/schemas/Time"}
        id: {type: string}
        state: {type: string, description: "An agent's state, or skipped."}
        why: {type: string}
        skipped: {type: integer, description: How many times in a row were skipped for that reason.}
    ScheduleList:
      type: object
      properties:
        schedules: {type: array, items: {$ref: "#/components/schemas/Schedule"}}
        silent: {$ref: "#/components/schemas/Strings", description: "The sites that did not answer."}
    AgentState: {type: string, enum: [queued, running, moving, done, failed, timed_out, cancelled, lost]}
    Agent:
      allOf:
        - $ref: "#/components/schemas/AgentStatus"
        - type: object
          properties:
            clones: {type: array, items: {$ref: "#/components/schemas/AgentStatus"}, description: For a plan whose steps run side by side.}
            programs: {type: array, items: {$ref: "#/components/schemas/Program"}}
            after: {$ref: "#/components/schemas/Strings"}
            members: {type: array, items: {$ref: "#/components/schemas/ListedAgent"}, description: "Of a batch, the first 100 that did not succeed and the first 100 that are under way."}
            out_of_reach: {$ref: "#/components/schemas/Strings", description: "The sites of those members that do not answer."}
    AgentList:
      type: object
      properties:
        agents: {type: array, items: {$ref: "#/components/schemas/ListedAgent"}}
        more: {type: boolean, description: The limit cut the list short.}
        silent: {$ref: "#/components/schemas/Strings", description: The sites that did not answer.}
    AgentStatus:
      allOf:
        - $ref: "#/components/schemas/ListedAgent"
        - type: object
          properties:
            route: {type: array, items: {$ref: "#/components/schemas/Visit"}}
    ListedAgent:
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
        tally: {$ref: "#/components/schemas/Tally"}
        batch: {type: string, description: The id of the batch that it belongs to.}
        line: {type: string, description: The line or the site that it was made for.}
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
        tally: {$ref: "#/components/schemas/Tally"}
