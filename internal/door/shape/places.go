package shape

import (
	"time"

	"github.com/baton/baton"
)

// Placement is a placed prefix.
type Placement struct {
	Prefix string `json:"prefix"`
	// Site and To are empty for the hubs. To is there only during a move.
	Site    string  `json:"site"`
	State   string  `json:"state"`
	To      *string `json:"to,omitempty"`
	Epoch   uint64  `json:"epoch,string"`
	NoCopy  bool    `json:"no_copy"`
	InReach bool    `json:"in_reach"`
	// Behind counts the entries that the hubs' copy lacks or, if none, the other changes. It is left out if that is not known.
	Behind *int64    `json:"behind,omitempty"`
	Copied time.Time `json:"copied,omitzero"`
}

// PlacementOf returns the shape of a placement.
func PlacementOf(p baton.Placement) Placement {
	shaped := Placement{Prefix: p.Prefix, Site: p.Site, State: p.State, Epoch: p.Epoch, NoCopy: p.NoCopy, InReach: p.InReach, Copied: p.Copied.UTC()}
	if p.State == "moving" {
		shaped.To = &p.To
	}
	if p.Behind >= 0 {
		shaped.Behind = &p.Behind
	}
	return shaped
}
