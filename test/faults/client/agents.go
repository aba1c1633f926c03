//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/test/faults/history"
)

// maxAgents bounds a client's unfinished agents.
const maxAgents = 4

// runner submits an agent of each shape in turn.
func (c *client) runner(loops *sync.WaitGroup) func(context.Context) error {
	room, next := make(chan struct{}, maxAgents), rand.N(len(history.Shapes))
	return func(ctx context.Context) error {
		select {
		case room <- struct{}{}:
		case <-ctx.Done():
			return nil
		}
		next++
		e := history.Event{Kind: history.Submitted, Name: history.Shapes[next%len(history.Shapes)], Asked: history.Now()}
		agent := c.plan(e.Name)
		for _, step := range agent.Steps {
			e.Names = append(e.Names, step.Name+" "+step.Site)
		}
		var err error
		if e.ID, err = c.Submit(ctx, agent); err != nil {
			<-room
			return excuse(err, baton.ErrLost) // its station was removed meanwhile
		}
		c.Add(e)
		loops.Go(func() {
			defer func() { <-room }()
			if err := c.follow(ctx, e.ID); err != nil && ctx.Err() == nil {
				c.Add(history.Event{Kind: history.Failed, Text: fmt.Sprintf("the agent %s: %v", e.ID, err)})
			}
		})
		return nil
	}
}

func (c *client) plan(shape string) baton.Agent {
	step := func(name string) baton.Step {
		return baton.Step{Name: name, Service: "step", Args: []string{name, shape}, Site: pick(c.sites), Once: shape == history.Once}
	}
	agent := baton.Agent{Steps: []baton.Step{step("a")}}
	if oneIn(4) { // too large to ride in a parcel, so that faults find it on its way
		luggage := bytes.Repeat([]byte(c.newID()), rand.N(40_000))
		agent.Files = map[string][]byte{hashOf(luggage): luggage}
	}
	switch shape {
	case history.Locked:
		agent.Steps[0].Locks = []string{"door"}
	case history.Cloned:
		agent.Merge = new(step("merge"))
		agent.Merge.Partial = true
		fallthrough
	case history.Itinerary, history.Returning:
		agent.Steps, agent.Dispatch = append(agent.Steps, step("b"), step("c")), baton.Dispatch(shape)
	}
	return agent
}

// follow asks for an agent's result twice. It cancels some agents as they run, and some after their end, which must change nothing.
func (c *client) follow(ctx context.Context, id string) error {
	for _, cancel := range []bool{oneIn(8), oneIn(2)} {
		if bell.Sleep(ctx, rand.N(200*time.Millisecond)); cancel {
			c.Add(history.Event{Kind: history.Cancelling, ID: id})
			if err := excuse(c.CancelAgent(ctx, id), baton.ErrUnavailable); err != nil {
				return err
			}
		}
		result, err := c.Wait(ctx, id, baton.Follower{})
		if result.State == "" {
			return err
		}
		c.Add(history.Ending(result, err))
	}
	return nil
}

func hashOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// checkLuggage checks that each file which came with an agent is still named by its hash.
func checkLuggage(dir string) error {
	if dir == "" {
		return nil
	}
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if data, err := os.ReadFile(filepath.Join(dir, file.Name())); err != nil || hashOf(data) != file.Name() {
			return errors.Join(err, fmt.Errorf("the file %s has changed", file.Name()))
		}
	}
	return err
}

// step is the program of every agent. Its arguments are its name and the agent's shape.
func (c *client) step(args []string) error {
	name, shape := args[0], args[1]
	c.Add(history.Event{Kind: history.Ran, ID: os.Getenv("BATON_AGENT"), Name: name})
	if _, err := io.Copy(os.Stdout, os.Stdin); err != nil {
		return err
	}
	if err := checkLuggage(os.Getenv("BATON_IN")); err != nil {
		return err
	}
	fmt.Println(name, os.Getenv("BATON_SITE"), rand.Uint64()) // so that no two attempts have the same output
	linger := func() { time.Sleep(rand.N(300 * time.Millisecond)) }
	switch shape {
	case history.Failing:
		return errors.New("failing, as planned")
	case history.Locked:
		fence, err := strconv.ParseUint(os.Getenv("BATON_FENCE"), 10, 64)
		if err != nil {
			return err
		}
		return c.increment("door", fence, linger, func() bool { return false })
	}
	linger()
	return nil
}
