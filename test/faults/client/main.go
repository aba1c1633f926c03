//go:build linux

// Command client is the fault runner's workload: a roaming client that uses every service at once, through the public
// library, and writes down what it does and sees. Run by a worker, it is an agent's step.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/test/faults/history"
)

// client is one life of a client.
type client struct {
	*baton.Client
	*history.Writer
	config baton.Config
	store  string
	sites  []string
	// transient says that it also visits hubs, which may leave for good with their spools and docks.
	transient bool
	resident  bool // it never leaves its site
	haste     float64
	lastID    atomic.Uint64
}

func main() {
	c := new(client)
	name, life := flag.String("name", "", "who it is"), flag.Int("life", 0, "how many times it has been started")
	path, step := flag.String("history", "", "the file to append to"), flag.Bool("step", false, "be an agent's step")
	stations, sites := flag.String("stations", "", "where it may roam"), flag.String("sites", "", "where agents may run")
	flag.StringVar(&c.config.Creds, "creds", "", "its credentials")
	flag.StringVar(&c.config.StateDir, "state", "", "its state directory")
	flag.DurationVar(&c.config.TTL, "ttl", 0, "its lease")
	flag.StringVar(&c.store, "store", "", "the address of the fenced store")
	flag.BoolVar(&c.transient, "transient", false, "leave nothing at a station")
	flag.BoolVar(&c.resident, "resident", false, "leave the ramps to those who roam")
	flag.Float64Var(&c.haste, "haste", 1, "what its pauses are divided by")
	flag.Parse()
	c.config.Stations, c.sites = strings.Split(*stations, ","), strings.Split(*sites, ",")

	var err error
	if c.Writer, err = history.Append(*path, *name, *life); err == nil && *step {
		err = c.step(flag.Args())
	} else if err == nil {
		err = c.live()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(3)
	}
}

// live works until SIGTERM.
func (c *client) live() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	c.Add(history.Event{Kind: history.Started, Durable: c.config.StateDir != ""})
	for c.Client == nil {
		if c.Client, err = baton.Dial(ctx, c.config); err != nil && !errors.Is(err, baton.ErrUnavailable) && ctx.Err() == nil {
			return err
		}
		if !bell.Sleep(ctx, 100*time.Millisecond) {
			return nil
		}
	}
	var loops sync.WaitGroup
	// every repeats some work, with pauses that average to pace.
	every := func(pace time.Duration, what string, work func(context.Context) error) {
		loops.Go(func() {
			for bell.Sleep(ctx, time.Duration(float64(rand.N(2*pace))/c.haste)) {
				if err := work(ctx); err != nil && ctx.Err() == nil {
					c.Add(history.Event{Kind: history.Failed, Text: fmt.Sprintf("%s: %v (%s)", what, err, baton.ErrorCode(err))})
				}
			}
		})
	}
	every(time.Duration(float64(3*time.Second)*c.haste), "moving", c.move) // which haste does not change
	for _, prefix := range append([]string{""}, history.Prefixes...) {
		l := locker{c, prefix}
		for range 2 { // so that a baton often finds a second waiter at its station
			every(400*time.Millisecond, prefix+"door", l.door)
		}
		every(time.Second, prefix+"lift", l.lift)
		every(time.Second, prefix+"hall", l.hall)
		every(time.Second, prefix+"book", l.book)
		every(time.Second, prefix+"pool", l.pool)
		every(2*time.Second, prefix+"lane", l.keep("lane"))
		if !c.resident {
			every(2*time.Second, prefix+history.Ramp, l.keep(history.Ramp))
		}
	}
	for _, name := range history.Groups {
		every(time.Second, "sending to "+name, c.sender(name, &loops))
		every(100*time.Millisecond, "resuming "+name, c.resumingReader(name))
	}
	for _, name := range history.Groups[1:] {
		every(100*time.Millisecond, "reading "+name+" by cursor", c.cursorReader(name))
	}
	every(800*time.Millisecond, "bidding", c.bidder())
	if !c.transient {
		every(3*time.Second, "running an agent", c.runner(&loops))
	}
	loops.Wait()
	return excuse(c.Client.Close(), baton.ErrUnavailable)
}

func (c *client) newID() string {
	return fmt.Sprintf("%s.%d.%d", c.Writer.Client, c.Life, c.lastID.Add(1))
}

// excuse drops the errors that a call may give under faults.
func excuse(err error, allowed ...error) error {
	for _, kind := range allowed {
		if errors.Is(err, kind) {
			return nil
		}
	}
	return err
}

func oneIn(n int) bool { return rand.N(n) == 0 }

func pick[T any](choices []T) T { return choices[rand.N(len(choices))] }

func (c *client) move(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	err := c.MoveTo(ctx, pick(c.config.Stations))
	if station, _ := c.Station(); err == nil {
		c.Add(history.Event{Kind: history.Moved, Name: station})
	}
	return excuse(err, baton.ErrUnavailable, context.DeadlineExceeded)
}
