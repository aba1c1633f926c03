//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/baton/baton/internal/cli/load"
)

// metric is the unit of a figure. For all but rate, less is better.
type metric string

const (
	rate    metric = "a second"
	p50     metric = "ms at p50"
	p99     metric = "ms at p99"
	outage  metric = "s"
	traffic metric = "bytes a turn"
	uplink  metric = "bytes a second"
	memory  metric = "MB"
)

type figures map[metric]float64

func figuresOf(r load.Result, err error) (figures, error) {
	return figures{rate: r.Rate(), p50: r.Wait(0.5).Seconds() * 1000, p99: r.Wait(0.99).Seconds() * 1000}, err
}

type (
	// setUp starts a system in a scope, and returns what measures it once.
	setUp func(context.Context, *scope) (trial, error)
	trial func(context.Context) (figures, error)
)

type system struct {
	name  string
	setUp setUp
}

// goal is a line of the report. Its target is a ratio to the peer, or with no peer a figure, or 0 for none.
type goal struct {
	metric metric
	peer   string
	target float64
}

type work struct {
	name    string
	systems []system
	goals   []goal
}

// withoutPeers returns a work that gives only its first system's own figures.
func (w work) withoutPeers() work {
	alone := work{name: w.name, systems: w.systems[:1]}
	for _, g := range w.goals {
		if own := (goal{metric: g.metric}); !slices.Contains(alone.goals, own) {
			alone.goals = append(alone.goals, own)
		}
	}
	return alone
}

// comparison has a figure of each side for each round.
type comparison struct {
	goal
	work, subject string
	ours, theirs  []float64
}

// compare starts a work's systems, and has them take turns, so that a noisy moment falls on all alike.
func (l *lab) compare(ctx context.Context, w work, rounds int) (all []comparison, err error) {
	s := &scope{lab: l}
	defer s.close()
	trials, results := make([]trial, len(w.systems)), map[string][]figures{}
	for i, system := range w.systems {
		if trials[i], err = system.setUp(ctx, s); err != nil {
			return nil, fmt.Errorf("starting %s: %w", system.name, err)
		}
	}
	for range rounds {
		for i, system := range w.systems {
			bounded, cancel := context.WithTimeout(ctx, 5*l.count+patience+time.Minute)
			f, err := trials[i](bounded)
			if cancel(); err != nil {
				return nil, fmt.Errorf("%s: %w", system.name, err)
			}
			results[system.name] = append(results[system.name], f)
		}
	}
	for _, g := range w.goals {
		c := comparison{goal: g, work: w.name, subject: w.systems[0].name}
		for _, f := range results[c.subject] {
			c.ours = append(c.ours, f[g.metric])
		}
		for _, f := range results[g.peer] {
			c.theirs = append(c.theirs, f[g.metric])
		}
		all = append(all, c)
	}
	return all, nil
}

// spread is the median of some figures, and their range.
type spread struct{ least, median, most float64 }

func spreadOf(values []float64) spread {
	v := slices.Sorted(slices.Values(values))
	return spread{v[0], (v[(len(v)-1)/2] + v[len(v)/2]) / 2, v[len(v)-1]}
}

// score is the spread of each round's ratio, or with no peer of the figure itself.
func (c comparison) score() spread {
	scores := slices.Clone(c.ours)
	for i, theirs := range c.theirs {
		scores[i] /= theirs
	}
	return spreadOf(scores)
}

func (c comparison) met() bool {
	if c.metric == rate {
		return c.score().median >= c.target
	}
	return c.score().median <= c.target
}

func (c comparison) String() string {
	score := c.score()
	text := fmt.Sprintf("%-21s %s %s %s", c.work, c.subject, number(spreadOf(c.ours).median), c.metric)
	if c.peer != "" {
		text += fmt.Sprintf(", %s %s: ratio %s", c.peer, number(spreadOf(c.theirs).median), number(score.median))
	}
	text += fmt.Sprintf(" (%s to %s)", number(score.least), number(score.most))
	if c.target == 0 {
		return text
	}
	return text + fmt.Sprintf("; target %s %s", number(c.target), map[bool]string{true: "met", false: "MISSED"}[c.met()])
}

// number keeps three significant digits.
func number(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 2, 64), 64) // it reads whatever was written
	text := strconv.FormatFloat(rounded, 'f', -1, 64)
	for at := len(text) - 3; at > 0 && rounded >= 1000 && !math.IsInf(rounded, 0); at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}
