package consensus

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/disk/store"
)

// A minority that is short of disk space does not hold the cluster back: once its disks are full it falls behind, as if it were down.

// Room returns fault.Full if so many voters have less than their reserve free that the others are no majority.
func (n *Node) Room() error {
	if short := n.shortFor(store.AllowanceAtReserve - 1); short != "" {
		return fault.NoRoom("%s; free some space there, or delete groups", n.shortage(short))
	}
	return nil
}

// RoomFor returns fault.Full unless a majority of the voters have room for a group or an auction of this size to grow.
func (n *Node) RoomFor(size uint64) error {
	short := n.shortFor(size)
	switch {
	case short == "":
		return nil
	case n.Allowance() == 0: // size no longer matters
		return n.Room()
	}
	return fault.NoRoom("%s, so the largest groups and auctions cannot grow, "+
		"and this one has %d KiB; free some space there, or delete groups", n.shortage(short), size>>10)
}

// shortage says that the named voters lack room.
func (n *Node) shortage(names string) string {
	if n.cfg.Shard.OfHubs() {
		return "too many hubs have a full or nearly full disk (" + names + ")"
	}
	return "the site " + names + " has a full or nearly full disk"
}

// Allowance returns the size below which a majority of the voters let a group or an auction grow. Mostly it is store.Plenty.
func (n *Node) Allowance() uint64 {
	allowances := make([]uint64, 0, 8)
	for _, m := range n.roster.Load().members {
		if m.Voter {
			allowances = append(allowances, n.allowanceOf(m.ID))
		}
	}
	if len(allowances) == 0 {
		return store.Plenty
	}
	slices.Sort(allowances)
	majority := len(allowances)/2 + 1
	return allowances[len(allowances)-majority]
}

// shortFor names the voters that have no room for something of this size, or returns "" if a majority does have.
func (n *Node) shortFor(size uint64) string {
	if size < n.Allowance() {
		return ""
	}
	var short []string
	for _, m := range n.roster.Load().members {
		if m.Voter && n.allowanceOf(m.ID) <= size {
			short = append(short, m.Name)
		}
	}
	return strings.Join(short, ", ")
}

// Short reports whether a hub has less than its reserve free, as far as this one knows.
func (n *Node) Short(id uint64) bool { return n.allowanceOf(id) < store.AllowanceAtReserve }

func (n *Node) allowanceOf(id uint64) uint64 {
	if id == n.cfg.Self.ID {
		return n.cfg.Shard.Allowance()
	}
	return n.peers.room(id) - 1
}

// roomReport is the body of a roomFrame. It adds 1 to the allowance, which turns store.Plenty into 0:
// the value for a hub that has not reported.
func (n *Node) roomReport() []byte { return numbers(n.cfg.Shard.Allowance() + 1) }

func (ps *peers) setRoom(p *peer, report uint64) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p.room = report
}

// room returns a peer's latest report, or 0 unless it is still reporting.
func (ps *peers) room(id uint64) uint64 {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p := ps.byID[id]; p != nil && p.inbound[controlLane] != nil {
		return p.room
	}
	return 0
}
