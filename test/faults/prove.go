//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	proofsAtOnce = 4
	// A proof goes on in rounds until its plant is caught, so a slow machine only makes it take longer.
	proofRound    = 3 * time.Second
	proofPatience = 5 * time.Minute
	// stuckAfter is the patience for progress in a proof: several times the longest lease.
	stuckAfter = 20 * time.Second
)

func proveAll(ctx context.Context, programs string) error {
	var proofs errgroup.Group
	proofs.SetLimit(proofsAtOnce)
	failures := make([]error, len(plants))
	for i, p := range plants {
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
	return withCluster(ctx, setting{layout: small, programs: programs, plant: p.check, haste: 2, out: io.Discard}, func(c *cluster) error {
		for ctx.Err() == nil {
			c.inflict(ctx, p.provoked, proofRound)
			if p.check == "progress" {
				c.settle(ctx, stuckAfter)
			}
			for _, f := range c.judge(p.check) {
				if f.check == p.check && strings.Contains(f.text, p.says) {
					fmt.Printf("%-9s caught, in %.0f s, that %s\n          %.150s\n", p.check, time.Since(start).Seconds(), p.what, f.text)
					return nil
				}
			}
		}
		return context.Cause(ctx)
	})
}
