package shape

import (
	"slices"

	"github.com/baton/baton"
)

// The states of a [Party]. The last two are only in a [LockLine].
const (
	Held    = "held"
	Waiting = "waiting"
	// Reserved is a party that has this lock as part of a set, and still waits for another.
	Reserved = "reserved"
	// Unknown stands for whoever holds or waits at a station that did not answer.
	Unknown = "unknown"
	// Free is a lock that is listed only because an admin has given it a limit.
	Free = "free"
)

// Party is a holder of a lock, or a waiter.
type Party struct {
	Identity string   `json:"identity,omitempty"`
	State    string   `json:"state"`
	Fence    uint64   `json:"fence,omitempty,string"`
	Owner    string   `json:"owner,omitempty"`
	Station  string   `json:"station,omitempty"`
	Age      *Seconds `json:"age,omitempty"`
	Silent   *Seconds `json:"silent,omitempty"`
	Shared   bool     `json:"shared,omitempty"`
	Limit    int      `json:"limit,omitempty"`
	Away     bool     `json:"away,omitempty"`
	Any      bool     `json:"any,omitempty"`
}

func partyOf(p baton.LockParty) Party {
	party := Party{
		State: Waiting, Fence: p.Fence, Identity: p.Identity, Owner: p.Owner, Station: p.Station,
		Age: new(RoundedDown(p.Age)), Shared: p.Shared, Limit: p.Limit, Away: p.Away, Any: p.Any,
	}
	switch {
	case p.Fence != 0:
		party.State = Held
	case p.Reserved:
		party.State = Reserved
	}
	if p.Silent >= 0 { // otherwise it is not known
		party.Silent = new(RoundedDown(p.Silent))
	}
	return party
}

// Lock is a lock that is in use, with its parties.
type Lock struct {
	Name        string   `json:"name"`
	Limit       int      `json:"limit,omitempty"`
	Holders     []Party  `json:"holders"`
	Waiters     []Party  `json:"waiters"`
	Unreachable []string `json:"unreachable,omitempty"`
}

// LockOf converts a lock.
func LockOf(l baton.LockInfo) Lock {
	return Lock{Name: l.Name, Limit: l.Limit, Holders: Each(l.Holders, partyOf), Waiters: Each(l.Waiters, partyOf), Unreachable: l.Unreachable}
}

// LockLine is one party of a lock.
type LockLine struct {
	Name string `json:"name"`
	Party
}

// Lines returns a line for each station that did not answer, each holder and each waiter. There is always at least one.
func (l Lock) Lines() []LockLine {
	var lines []LockLine
	for _, station := range l.Unreachable {
		lines = append(lines, LockLine{l.Name, Party{State: Unknown, Station: station}})
	}
	for _, party := range slices.Concat(l.Holders, l.Waiters) {
		if party.Shared {
			party.Limit = 0
		}
		lines = append(lines, LockLine{l.Name, party})
	}
	if len(lines) == 0 {
		lines = append(lines, LockLine{l.Name, Party{State: Free, Limit: l.Limit}})
	}
	return lines
}
