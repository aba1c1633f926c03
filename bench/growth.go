//go:build linux

package main

import (
	"context"
	"syscall"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/cli/load"
)

const (
	memoryEach metric = "KB each"
	population metric = "clients"
)

// besideHeld has clients contend for one lock while some others are held.
func besideHeld(locks int) setUp {
	return func(ctx context.Context, s *scope) (trial, error) {
		c, station, _, err := batonSite(ctx, s, 0)
		if err != nil {
			return nil, err
		}
		clients, err := c.dialMany(ctx, contenders, station.address)
		for i := 0; i < locks && err == nil; i++ {
			_, err = clients[i%len(clients)].Lock(ctx, s.name("held"))
		}
		return func(ctx context.Context) (figures, error) {
			return figuresOf(load.Turns(ctx, s.window(1), load.Lockers(clients...), s.name("lock"), 0))
		}, err
	}
}

// overGroups sends to some groups in turn, which have some messages between them already.
func overGroups(groups, history int) setUp {
	return func(ctx context.Context, s *scope) (trial, error) {
		_, _, client, err := batonSite(ctx, s, 0)
		var all []*baton.Group
		for len(all) < groups && err == nil {
			// The bound keeps a history at its size while it is measured.
			g := client.Group(s.name("group"))
			all, err = append(all, g), g.Create(ctx, baton.GroupConfig{MaxCount: uint64(history)})
		}
		for sent := int64(0); sent < int64(history) && err == nil; {
			var r load.Result
			r, err = load.Pipeline(ctx, load.Window{Count: time.Second}, load.GroupSender(all...), load.Messages, nil)
			sent += r.Done
		}
		return func(ctx context.Context) (figures, error) {
			return figuresOf(load.Pipeline(ctx, s.window(1), load.GroupSender(all...), load.Messages, nil))
		}, err
	}
}

// idleClients reports what each client adds to a station's memory, once they have been idle for long enough to exchange
// heartbeats. There are 20,000, or as many as the limit on open files allows.
func idleClients(ctx context.Context, s *scope) (trial, error) {
	const most, perUser, spareFiles, idle = 20_000, 100, 1200, 10 * time.Second // a station keeps 1,024 files for itself
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return nil, err
	}
	c, station, _, err := batonSite(ctx, s, 0)
	if err != nil {
		return nil, err
	}
	empty, err := station.resident()
	var clients uint64
	for ; clients < most && clients+spareFiles < files.Cur && err == nil; clients += perUser {
		if err = c.newUser(ctx); err == nil {
			_, err = c.dialMany(ctx, perUser, station.address)
		}
	}
	return func(ctx context.Context) (figures, error) {
		bell.Sleep(ctx, idle)
		resident, err := station.resident()
		return figures{memoryEach: 1000 * (resident - empty) / float64(clients), population: float64(clients)}, err
	}, err
}
