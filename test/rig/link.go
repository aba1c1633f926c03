package rig

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/link/wan"
)

// Link stands between callers and some servers, as a network that is slow or cut would.
type Link = wan.Link

// NewLink starts a link with a delay in each direction.
func NewLink(t testing.TB, delay time.Duration, targets ...string) *Link {
	l := wan.New(delay)
	t.Cleanup(l.Close)
	for _, target := range targets {
		if _, err := l.Add(FreeAddress(), target); err != nil {
			t.Fatal(err)
		}
	}
	return l
}
