//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/test/faults/check"
)

const (
	proofsAtOnce = 4
	// A proof goes on in rounds until its plant is caught, so a slow machine only makes it take longer.
	proofRound    = 3 * time.Second
	proofPatience = 5 * time.Minute
	// stuckAfter is the patience for progress in a proof: several times the longest lease.
	stuckAfter = 20 * time.Second
)

// proveAll proves one check, or with "" each.
func proveAll(ctx context.Context, programs, only string) error {
	chosen := slices.DeleteFunc(slices.Clone(plants), func(p plant) bool { return only != "" && p.check != only })
	if len(chosen) == 0 {
		return fmt.Errorf("there is no check named %q; docs/reference/promises.md lists them", only)
	}
	var proofs errgroup.Group
	proofs.SetLimit(proofsAtOnce)
	failures := make([]error, len(chosen))
	for i, p := range chosen {
		proofs.Go(func() error {
			if err := p.prove(ctx, programs); err != nil {
				failures[i] = fmt.Errorf("%s did not catch that %s: %w", p.check, p.what, err)
			}
			return nil
		})
	}
	return errors.Join(append(failures, proofs.Wait())...)
}

func (p plant) prove(ctx context.Context, programs string) error {
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, proofPatience)
	defer cancel()
	s := setting{layout: small, programs: programs, plant: p.check, haste: 2, stuckAfter: stuckAfter, out: io.Discard}
	if p.check == "owner" { // its finding tells two owners from a slow machine
		s.stuckAfter = proofRound
	}
	for {
		var found string
		err := withCluster(ctx, s, func(c *cluster) (err error) {
			found, err = p.provoke(ctx, c)
			return err
		})
		if err != nil {
			return err
		}
		// A check of the history reports only its first finding. If that is another harm of the same plant, it would
		// hide the one that is wanted for good, so the proof goes on with a new history.
		if strings.Contains(found, p.says) {
			fmt.Printf("%-9s caught, in %.0f s, that %s\n          %.150s\n", p.check, time.Since(start).Seconds(), p.what, found)
			return nil
		}
	}
}

// provoke runs rounds until the plant's check has a finding that more rounds would not better.
func (p plant) provoke(ctx context.Context, c *cluster) (string, error) {
	ofHistory := slices.ContainsFunc(check.All, func(k check.Check) bool { return k.Name == p.check })
	for ctx.Err() == nil {
		c.inflict(ctx, p.provoked, proofRound)
		switch p.check {
		case "progress":
			c.settle(ctx)
		case "owner":
			c.checkOwners(ctx)
		}
		for _, f := range c.judge(p.check) {
			if f.check == p.check && (ofHistory || strings.Contains(f.text, p.says)) {
				return f.text, nil
			}
		}
	}
	return "", context.Cause(ctx)
}
