package stationside

// A sender may store a message behind earlier ones, and not offer those again, only if this spool will deliver them first.
// The station's name cannot promise that: its disk may be a new one, or it may have delivered them to hubs that have
// since been restored from a backup. A spell can, since it ends with the disk, and when the route's last batch has gone.

import (
	"fmt"
	"iter"
	"maps"
)

// Routes yields those of which the spool has some batch, in no order.
func (p *Spool) Routes() iter.Seq[RouteID] { return maps.Keys(p.routes) }

// Spell returns the one that a route is in, or "" if the spool has no batch of it.
func (p *Spool) Spell(id RouteID) string {
	if route := p.routes[id]; route != nil {
		return route.spell
	}
	return ""
}

// spellFrom names the spell that begins with a batch.
func (p *Spool) spellFrom(serial uint64) string { return fmt.Sprintf("%x-%x", p.Nonce, serial) }
