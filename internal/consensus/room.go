package consensus

import (
	"strings"

	"github.com/baton/baton/internal/fault"
)

// Room returns fault.Full if so many voters are short of disk space that the others are no majority.
// A minority does not hold the cluster back: once its disks are full it falls behind, as if it were down.
func (n *Node) Room() error {
	var (
		voters int
		short  []string
	)
	for _, m := range n.roster.Load().members {
		if !m.Voter {
			continue
		}
		if voters++; (m.ID == n.cfg.Self.ID && n.cfg.DB.Room() != nil) || n.peers.isShort(m.ID) {
			short = append(short, m.Name)
		}
	}
	if len(short) == 0 || 2*(voters-len(short)) > voters {
		return nil
	}
	return fault.Full.Errorf("too many hubs have a full or nearly full disk (%s); free some space there, or delete groups", strings.Join(short, ", "))
}

// roomReport is the body of a roomFrame.
func (n *Node) roomReport() []byte {
	if n.cfg.DB.Room() != nil {
		return numbers(1)
	}
	return numbers(0)
}

func (ps *peers) setShort(p *peer, short bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p.short = short
}

// isShort goes only by a peer that is still reporting.
func (ps *peers) isShort(id uint64) bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.byID[id]
	return p != nil && p.short && p.inbound[controlLane] != nil
}
