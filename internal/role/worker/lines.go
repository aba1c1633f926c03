package worker

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
)

const (
	// lineBytes is about how much memory the lines of batches may take, and lineTime how long they outlast their last use.
	lineBytes = 4 * agent.MaxLines
	lineTime  = 10 * time.Minute
	// perLine is the memory that a line takes besides its text.
	perLine = 24
)

// fill gives a step its line, if its agent is a member of a batch of lines.
// The line comes from the value whose hash the owner signed, so no station can choose it.
func (a *attempt) fill(step *proto.AgentStep) error {
	name := a.plan.Batch.GetLines()
	if name == nil {
		return nil
	}
	// The link's context, since other attempts may be waiting for the same fetch.
	lines, err := a.link.lines.get(name, func() ([]byte, error) { return blob.Fetch(a.link.Context(), a.link.ask, name) })
	if err != nil {
		return err
	}
	_, number := agent.Member(a.Leg.Id)
	if number < 1 || int(number) > len(lines) {
		return fault.Denied.Errorf("%s is not among the %d agents that the owner signed", a.Leg.Id, len(lines))
	}
	line := lines[number-1]
	if err := agent.CheckLine(a.plan, len(line)); err != nil {
		return err
	}
	step.Args = agent.Fill(step, line)
	step.Env = append(step.Env, fmt.Appendf(nil, "BATON_LINE=%s", line))
	return nil
}

// lineCache has the lines of the batches that have lately run here. The zero value is ready.
type lineCache struct {
	fetches singleflight.Group

	mu      sync.Mutex
	batches map[string]*batchLines // by hash
}

type batchLines struct {
	hash  string
	lines [][]byte
	bytes int
	used  time.Time
}

// get returns the lines in a blob. It calls fetch, which must check the hash, only if they are not here.
func (c *lineCache) get(name *proto.Blob, fetch func() ([]byte, error)) ([][]byte, error) {
	hash := string(name.Hash)
	if lines := c.find(hash); lines != nil {
		return lines, nil
	}
	lines, err, _ := c.fetches.Do(hash, func() (any, error) {
		joined, err := fetch()
		lines := agent.SplitLines(joined)
		if err == nil {
			c.put(&batchLines{hash: hash, lines: lines, bytes: len(joined) + perLine*len(lines), used: time.Now()})
		}
		return lines, err
	})
	return lines.([][]byte), err
}

func (c *lineCache) find(hash string) [][]byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.batches[hash]
	if b == nil {
		return nil
	}
	b.used = time.Now()
	return b.lines
}

func (c *lineCache) put(b *batchLines) {
	c.mu.Lock()
	if c.batches == nil {
		c.batches = map[string]*batchLines{}
	}
	c.batches[b.hash] = b
	c.mu.Unlock()
	c.sweep(b.used)
}

// sweep drops the lines that have long been unused, and the least recently used of those past the bound.
func (c *lineCache) sweep(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	latestFirst := slices.SortedFunc(maps.Values(c.batches), func(a, b *batchLines) int { return b.used.Compare(a.used) })
	total := 0
	for _, b := range latestFirst {
		total += b.bytes
		if total > lineBytes || now.Sub(b.used) > lineTime {
			delete(c.batches, b.hash)
		}
	}
}
