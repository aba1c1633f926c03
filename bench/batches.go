//go:build linux

package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/baton/baton"
)

const (
	// largeBatch is the size of a batch of empty modules, whatever the time that other works are counted for.
	largeBatch = 100_000

	acceptance metric = "s to accept"
)

// nativeRuns is how many times a native command is run in one trial.
func (l *lab) nativeRuns() int { return 1 + int(l.count/time.Millisecond) }

// batonBatch runs a batch on one worker, which has a slot for each processor, and takes in every result.
// The rate counts from before the batch is signed. The memory is the most that the station has had.
func batonBatch(agent baton.Agent, size func(*lab) int) setUp {
	return func(ctx context.Context, s *scope) (trial, error) {
		c, station, client, err := batonSite(ctx, s, 0)
		if err == nil {
			_, err = c.join(ctx, "worker", []string{station.address}, "--service", "true=true")
		}
		return func(ctx context.Context) (figures, error) {
			batch := agent
			for range size(s.lab) {
				batch.Each = append(batch.Each, s.name("line"))
			}
			start := time.Now()
			id, err := client.Submit(ctx, batch)
			if err != nil {
				return nil, err
			}
			accepted := time.Since(start)
			done := 0
			count := func(_ baton.Result, failure error) error {
				done++
				return failure
			}
			if _, err := client.Wait(ctx, id, baton.Follower{Collect: count}); err != nil {
				return nil, err
			}
			took := time.Since(start)
			peak, err := station.peakMemory()
			return figures{rate: float64(done) / took.Seconds(), acceptance: accepted.Seconds(), memory: peak}, err
		}, err
	}
}

// peakMemory returns the most megabytes that a server has had.
func (s *server) peakMemory() (float64, error) {
	process, err := procfs.NewProc(s.Pid())
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	return float64(status.VmHWM) / 1e6, err
}

// gnuParallel runs true, two at a time. It is far slower than xargs, and so gets fewer lines.
func gnuParallel(_ context.Context, s *scope) (trial, error) {
	if _, err := exec.LookPath("parallel"); err != nil {
		return nil, fmt.Errorf("%w; install Debian's package of that name", err)
	}
	return func(ctx context.Context) (figures, error) {
		runs := s.nativeRuns() / 2
		cmd := exec.CommandContext(ctx, "parallel", "--jobs", "2", "true")
		cmd.Stdin = strings.NewReader(strings.Repeat("x\n", runs))
		start := time.Now()
		err := cmd.Run()
		return figures{rate: float64(runs) / time.Since(start).Seconds()}, err
	}, nil
}
