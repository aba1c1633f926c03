package agent

import "slices"

// FairQueue is a queue in which owners take turns. The zero value is empty.
//
// The ranks decide whose time has come. But any owner who waits with at least that agent's urgency may go in its place:
// the one who has the fewest slots, or else the one whose last turn is longest ago. So the agents of one owner keep
// their order, and no number of them holds back another owner's of the same urgency.
//
// Taking an id looks at one lane for each owner and urgency that waits. Every other change takes O(log n).
type FairQueue struct {
	lanes  []*lane
	byID   map[string]*lane
	owners map[string]*share
	// turn rises by two at each Take, which leaves room for a newcomer just before the owner who went last.
	turn int64
}

// share is an owner who has something waiting.
type share struct {
	name     string
	lastTurn int64
	lanes    map[uint32]*lane
}

// lane has one owner's ids of one urgency. It is never empty.
type lane struct {
	Queue
	owner   *share
	urgency uint32
}

func (l *lane) before(other *lane) bool { return l.heap.items[0].before(other.heap.items[0]) }

// Len returns how many ids wait.
func (q *FairQueue) Len() int { return len(q.byID) }

// Has reports whether the id waits.
func (q *FairQueue) Has(id string) bool { return q.byID[id] != nil }

// Put adds an id, or changes its rank.
func (q *FairQueue) Put(id string, rank Rank) {
	l := q.lane(rank)
	l.Put(id, rank)
	if q.byID[id] != l {
		q.Remove(id)
		q.byID[id] = l
	}
}

// lane returns the lane for a rank, which may be new.
func (q *FairQueue) lane(rank Rank) *lane {
	if q.byID == nil {
		q.byID = map[string]*lane{}
		q.owners = map[string]*share{}
	}
	owner := q.owners[rank.Owner]
	if owner == nil {
		// A newcomer does not go before everybody, or owners who send one agent at a time could shut out the rest.
		owner = &share{name: rank.Owner, lastTurn: q.turn - 1, lanes: map[uint32]*lane{}}
		q.owners[rank.Owner] = owner
	}
	l := owner.lanes[rank.Urgency]
	if l == nil {
		l = &lane{owner: owner, urgency: rank.Urgency}
		owner.lanes[rank.Urgency] = l
		q.lanes = append(q.lanes, l)
	}
	return l
}

// Remove reports whether the id was waiting.
func (q *FairQueue) Remove(id string) bool {
	l := q.byID[id]
	if l == nil {
		return false
	}
	delete(q.byID, id)
	l.Remove(id)
	if l.Len() == 0 {
		i := slices.Index(q.lanes, l)
		q.lanes = slices.Delete(q.lanes, i, i+1)
		delete(l.owner.lanes, l.urgency)
	}
	if len(l.owner.lanes) == 0 {
		delete(q.owners, l.owner.name)
	}
	return true
}

// Take removes and returns the id that is next. Slots says how many each owner has now. The queue must not be empty.
func (q *FairQueue) Take(slots map[string]int) (string, Rank) {
	due := q.lanes[0]
	for _, l := range q.lanes[1:] {
		if l.before(due) {
			due = l
		}
	}
	next := due
	for _, l := range q.lanes {
		if l.urgency >= due.urgency && l.owed(next, slots) {
			next = l
		}
	}
	id, rank := next.First()
	q.turn += 2
	next.owner.lastTurn = q.turn
	q.Remove(id)
	return id, rank
}

// owed reports whether l has a better claim to a slot than other.
func (l *lane) owed(other *lane, slots map[string]int) bool {
	if l.owner == other.owner {
		return l.before(other)
	}
	ours, theirs := slots[l.owner.name], slots[other.owner.name]
	switch {
	case ours != theirs:
		return ours < theirs
	case l.owner.lastTurn != other.owner.lastTurn:
		return l.owner.lastTurn < other.owner.lastTurn
	default:
		return l.before(other)
	}
}
