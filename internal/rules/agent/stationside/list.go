package stationside

import (
	"bytes"
	"iter"
	"maps"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// listBytes keeps a listing within a frame.
const listBytes = 1 << 20

// listing is the answer to a search, as it grows. Its methods do nothing once there is no room for more.
type listing struct {
	*proto.AgentAsk_Search
	dock   *Dock
	r      kv.Reader
	caller *proto.Identity

	found []*proto.AgentStatus
	size  int
	more  bool
}

// List is Search for legs in any state.
func (d *Dock) List(r kv.Reader, now int64, caller *proto.Identity, limit int) (list []*proto.AgentStatus, more bool) {
	list, more, _ = d.Search(r, now, caller, &proto.AgentAsk_Search{Limit: uint32(limit)}) // only the id of a batch can be wrong
	return list, more
}

// Search describes some of a caller's legs: the live ones as in forecast, then those that are absent,
// and then the agents that have ended, newest first. It reports whether there are more.
//
// A batch stands for its members. They are listed themselves only while they run, when the search is for the way
// in which they failed, or when it names their batch.
func (d *Dock) Search(r kv.Reader, now int64, caller *proto.Identity, search *proto.AgentAsk_Search) (list []*proto.AgentStatus, more bool, err error) {
	l := &listing{AgentAsk_Search: search, dock: d, r: r, caller: caller}
	if search.Batch != "" {
		err := l.addBatch()
		return l.found, l.more, err
	}
	if !search.GetState().Final() {
		l.addLive(now)
	}
	l.addAbsent()
	if search.State == nil || search.State.Final() {
		l.addEnded()
	}
	return l.found, l.more, nil
}

func (l *listing) wants(state proto.AgentState) bool { return l.State == nil || *l.State == state }

func (l *listing) wantsFailures() bool { return l.GetState() > proto.AgentState_AGENT_STATE_DONE }

// add lists a leg, which may be nil, if it is in the state that is wanted.
func (l *listing) add(leg *proto.AgentLeg, o outlook) {
	if leg == nil || l.more {
		return
	}
	s := l.dock.status(l.r, leg, o)
	if !l.wants(s.State) {
		return
	}
	if len(l.found) >= int(l.Limit) || l.size > listBytes {
		l.more = true
		return
	}
	l.found = append(l.found, s)
	l.size += proto.Size(s)
}

func (l *listing) addLive(now int64) {
	for _, o := range l.dock.forecast(now) {
		state := proto.AgentState_AGENT_STATE_QUEUED
		if o.started {
			state = proto.AgentState_AGENT_STATE_RUNNING
		}
		if l.more || !owns(l.caller, o.Owner) || !l.wants(state) {
			continue
		}
		if batch, _ := agent.Member(o.id); batch == "" || o.started {
			l.add(LoadLeg(l.r, o.id), o)
		}
	}
}

func (l *listing) addAbsent() {
	for _, id := range slices.Sorted(maps.Keys(l.dock.absent)) {
		if batch, _ := agent.Member(id); l.more || batch != "" || !owns(l.caller, l.dock.absent[id]) {
			continue
		}
		l.addWithFailures(LoadLeg(l.r, id))
	}
}

func (l *listing) addEnded() {
	for key, value := range l.r.Scan(latest, latest.End()) {
		if l.more {
			return
		}
		owner, state, _ := bytes.Cut(value, []byte{0})
		// Most have succeeded, and need not be read by a search for failures.
		succeeded := bytes.Equal(state, []byte{byte(proto.AgentState_AGENT_STATE_DONE)})
		if !owns(l.caller, string(owner)) || (succeeded && l.wantsFailures()) {
			continue
		}
		id := string(key[len(latest)+8:]) // after the time
		l.addWithFailures(LoadLeg(l.r, id))
	}
}

// addWithFailures adds a leg and, if it is a batch, those of its members that have failed in the way that is wanted.
func (l *listing) addWithFailures(leg *proto.AgentLeg) {
	l.add(leg, outlook{})
	if leg.GetHome().GetMembers() > 0 && l.wantsFailures() {
		l.addMembers(leg, l.failed(leg.Id))
	}
}

// addBatch adds the members of the batch that the search names. It reads only those that could be in the state that is wanted.
func (l *listing) addBatch() error {
	batch, err := l.dock.find(l.r, l.caller, l.Batch)
	if err != nil {
		return err
	}
	members := batch.Home.GetMembers()
	if members == 0 {
		return fault.Invalid.Errorf("%s is not a batch; see `baton agent show %[1]s`", l.Batch)
	}
	if l.wants(proto.AgentState_AGENT_STATE_DONE) {
		l.addMembers(batch, span(1, members))
		return nil
	}
	if l.wantsFailures() {
		l.addMembers(batch, l.failed(batch.Id))
	} else {
		l.addMembers(batch, slices.Values(l.dock.activeNumbers(batch.Id)))
	}
	unmadeAre := proto.AgentState_AGENT_STATE_QUEUED
	if batch.Outcome != nil {
		unmadeAre = proto.AgentState_AGENT_STATE_CANCELLED
	}
	if !l.wants(unmadeAre) {
		return nil
	}
	for number := range marked(l.r, retries, batch.Id, 0) {
		if l.more {
			return nil
		}
		l.add(memberLeg(l.r, batch, number), outlook{})
	}
	for number := range span(loadBatchState(l.r, batch.Id).Made+1, members) {
		if l.more {
			return nil
		}
		if LoadLeg(l.r, agent.MemberID(batch.Id, number)) == nil {
			l.add(memberLeg(l.r, batch, number), outlook{})
		}
	}
	return nil
}

// failed yields the members of a batch that have failed in the way that is wanted.
func (l *listing) failed(batch string) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for number, state := range marked(l.r, failures, batch, 0) {
			if l.wants(state) && !yield(number) {
				return
			}
		}
	}
}

func (l *listing) addMembers(batch *proto.AgentLeg, numbers iter.Seq[uint32]) {
	for number := range numbers {
		if l.more {
			return
		}
		l.add(memberLeg(l.r, batch, number), outlook{})
	}
}
