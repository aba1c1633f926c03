//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/files"
	"github.com/baton/baton/test/faults/history"
)

// maxUnanswered bounds a sender's messages that await their places.
const maxUnanswered = 64

// sender sends bursts without waiting for earlier ones, so that faults find messages at every stage.
func (c *client) sender(name string, loops *sync.WaitGroup) func(context.Context) error {
	var sent uint64
	room := make(chan struct{}, maxUnanswered)
	largeOneIn := 50
	if history.PrefixOf(name) == history.Roaming { // its whole history goes with each move
		largeOneIn = 500
	}
	return func(ctx context.Context) error {
		for range 1 + rand.N(3) {
			select {
			case room <- struct{}{}:
			case <-ctx.Done():
				return nil
			}
			sent++
			e := history.Event{Kind: history.Sending, Name: name, ID: c.newID(), Number: sent}
			var options []baton.PublishOption
			if !c.transient && name != history.Groups[0] && !oneIn(4) {
				options = append(options, baton.Stored())
			}
			if oneIn(10) {
				options = append(options, baton.Key(e.ID))
			}
			data := e.ID + " "
			if oneIn(largeOneIn) { // to span packets, and to fill the hubs' log
				data += strings.Repeat("x", rand.N(100<<10))
			}
			c.Add(e)
			pending, err := c.Group(name).PublishAsync(ctx, []byte(data), options...)
			if err != nil {
				return err
			}
			loops.Go(func() {
				defer func() { <-room }()
				if err := c.await(ctx, pending, e); err != nil && ctx.Err() == nil {
					c.Add(history.Event{Kind: history.Failed, Text: fmt.Sprintf("the message %s: %v", e.ID, err)})
				}
			})
		}
		return nil
	}
}

func (c *client) await(ctx context.Context, pending *baton.Pending, e history.Event) (err error) {
	if e.Number, err = pending.Wait(ctx); err == nil && e.Number == 0 {
		e.Kind = history.Stored
		c.Add(e)
		e.Number, err = pending.Ordered(ctx)
	}
	if e.Kind = history.Ordered; err == nil {
		c.Add(e)
	}
	return err
}

// resumingReader starts each read behind the last, and each life a little before where the last had got to.
func (c *client) resumingReader(name string) func(context.Context) error {
	const overlap = 100
	path := c.Writer.Client + "." + strings.ReplaceAll(name, "/", ".")
	text, _ := os.ReadFile(path)
	reached, _ := strconv.ParseUint(string(text), 10, 64) // with no file, it starts at the first entry
	from := baton.From(reached - min(reached, overlap))
	return func(ctx context.Context) error {
		err := c.read(ctx, name, history.ResumingReader, func(e baton.Entry) { from, reached = baton.After(e), e.Seq }, from)
		// A kill must not leave it empty, or the next life would spend minutes reading from the first entry.
		return errors.Join(err, files.Replace(path, fmt.Append(nil, reached)))
	}
}

func (c *client) cursorReader(name string) func(context.Context) error {
	return func(ctx context.Context) error {
		return c.read(ctx, name, history.CursorReader, func(baton.Entry) {}, baton.Cursor("printer"), baton.From(1))
	}
}

func (c *client) read(ctx context.Context, name, reader string, seen func(baton.Entry), options ...baton.ReadOption) error {
	for entry, err := range c.Group(name).Entries(ctx, append(options, baton.Count(1+rand.N[uint64](100)))...) {
		if err != nil {
			if reader == history.CursorReader && strings.Contains(err.Error(), "was not saved") {
				return nil
			}
			return err
		}
		c.Add(history.Reading(name, reader, entry))
		seen(entry)
	}
	return nil
}
