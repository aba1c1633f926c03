package clientside

// A client that takes and unlocks kept holds remembers two things, each of which saves it a trip to the log (rule 14).
// The log checks both, so it does no harm if they are out of date.

import "github.com/baton/baton/internal/base/proto"

// maxFences bounds the fences that are remembered, since other processes may be the ones to unlock.
const maxFences = 1024

type keptName struct{ owner, name string }

func (c *Client) noteKept(q *request, g *proto.LockGrant) {
	if len(c.fences) >= maxFences {
		clear(c.fences)
	}
	held := q.Names
	if g.Name != "" {
		held = []string{g.Name}
	}
	for _, name := range held {
		c.fences[keptName{q.Owner, name}] = g.Fence
	}
}

// UnlockByFence returns an unlock that needs no basis, if this client was granted all of the locks as one kept hold.
// Otherwise it returns nil. Unless the log answers that unlock with a spare pass, the caller sends one with a basis.
func (c *Client) UnlockByFence(owner string, set []string) *proto.LockUnlock {
	fence := c.fences[keptName{owner, set[0]}]
	for _, name := range set {
		key := keptName{owner, name}
		if c.fences[key] != fence {
			fence = 0
		}
		delete(c.fences, key)
	}
	if fence == 0 {
		return nil
	}
	return &proto.LockUnlock{Owner: owner, Names: set, Basis: fence, ByFence: true}
}

// Unlocked takes the spare pass with which the log has answered an unlock. The next kept requests carry it.
func (c *Client) Unlocked(spare *proto.LockPass) { c.spare = spare }
