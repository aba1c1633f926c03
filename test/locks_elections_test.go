//go:build unix

package test

import (
	"context"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// Only a leader can free a lock at a station that is cut off, after 7 s here, and no hub is left to lead for that long.
func TestElectionsDoNotKeepALostLockHeld(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 3, Stations: 2, Links: true})
	ctx := rig.Context(t)
	if _, err := c.Dial(baton.Config{TTL: 2 * time.Second}, c.Stations[0]).Lock(ctx, "lift"); err != nil {
		t.Fatal(err)
	}
	c.Links[0].Cut()
	waiter, granted := c.Dial(baton.Config{}, c.Stations[1]), make(chan error, 1)
	go func() {
		_, err := waiter.Lock(ctx, "lift")
		granted <- err
	}()
	for leader := c.Leader(); len(granted) == 0; {
		old, others := leader, slices.DeleteFunc(slices.Clone(c.Hubs), func(p *rig.Process) bool { return p == leader })
		old.Signal(syscall.SIGSTOP)
		observer := c.Dial(baton.Config{}, others...)
		rig.Until(t, "another hub leads", func() bool {
			asking, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			status, _ := observer.Status(asking) // on failure it names no leader
			for _, hub := range others {
				if slices.ContainsFunc(status.Nodes, func(n baton.Node) bool { return n.Leader && n.Name == hub.Name }) {
					leader = hub
				}
			}
			return leader != old || ctx.Err() != nil
		})
		old.Signal(syscall.SIGCONT)
		_ = observer.Close()    // it has sent no messages
		time.Sleep(time.Second) // the length of a term, in which stations find a hub; nothing depends on it
	}
	if err := <-granted; err != nil {
		t.Fatal(err)
	}
}
