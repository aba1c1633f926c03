package httpapi

import (
	"context"
	"errors"
	"path"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/rules/agent"
)

const (
	// A page of a batch's results ends at about pageBytes, or once it has been growing for pageTime.
	pageBytes = 1 << 20
	pageTime  = 200 * time.Millisecond
	// memberBytes is about what a result takes besides its data.
	memberBytes = 200
)

var errPageIsFull = errors.New("the page is full")

// resultBytes returns about how much of an answer a result takes.
func resultBytes(r baton.Result) int {
	size := len(r.Output) + len(r.Line)
	for name, data := range r.Files {
		size += len(name) + len(data)
	}
	return size
}

// joinedBatch gathers what a batch's agents have made, so long as that fits in one answer.
type joinedBatch struct {
	output []byte
	files  map[string][]byte
	size   int
}

func (j *joinedBatch) add(member baton.Result, _ error) error {
	j.size += resultBytes(member) - len(member.Line)
	if j.size > agent.MaxState {
		return fault.TooLarge.Errorf("the batch's results pass %d MiB; read them a page at a time, from /results", agent.MaxState>>20)
	}
	j.output = append(j.output, member.Output...)
	for name, data := range member.Files {
		j.files[path.Join(member.Folder(), name)] = data
	}
	return nil
}

type memberOutcome struct {
	agentOutcome
	shape.BatchMember
}

type resultPage struct {
	Results []memberOutcome `json:"results"`
	Total   int             `json:"total"`
}

// batchResults answers with the results of a batch's agents, in order, once the first that is wanted has ended.
func batchResults(c *call, _ none) (resultPage, error) {
	page := resultPage{Results: []memberOutcome{}}
	wait, err := parameter(c, "wait", secondsHint, shape.ParseSeconds)
	if err != nil {
		return page, err
	}
	from, err := c.number("from")
	if err != nil {
		return page, err
	}
	batch, err := c.agent()
	if err != nil {
		return page, err
	}
	page.Total = batch.Tally.Total
	if page.Total == 0 {
		return page, fault.Invalid.Errorf("%s is not a batch, or was lost whole; see its /result", batch.ID)
	}
	skipped := 0
	if from != nil {
		skipped = int(min(*from-1, uint64(page.Total)))
	}
	if skipped == page.Total {
		return page, nil
	}
	ended, err := c.hasEnded(agent.MemberID(batch.ID, uint32(skipped+1)), wait)
	if err != nil || !ended {
		return page, err
	}
	page.Results, err = c.readPage(batch.ID, skipped)
	return page, err
}

// hasEnded waits for the end of an agent, and reports whether that came in time.
func (c *call) hasEnded(id string, wait *shape.Seconds) (bool, error) {
	s, err := c.client.Agent(c.ctx, id)
	if err != nil || !s.Ended.IsZero() {
		return err == nil, err
	}
	err = c.awaitEnd(id, wait)
	if errors.Is(err, context.DeadlineExceeded) {
		return false, nil
	}
	return err == nil, err
}

// readPage returns some results of a batch, of which the first is there already.
func (c *call) readPage(id string, skip int) (results []memberOutcome, err error) {
	if err := c.reserve(agent.MaxState); err != nil {
		return nil, err
	}
	c.watchdog.Reset(submitPatience) // a result may be large, and at another site
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	enough := time.AfterFunc(submitPatience, cancel)
	defer enough.Stop()
	size := 0
	collect := func(member baton.Result, failure error) error {
		if results == nil {
			enough.Reset(pageTime)
		}
		results = append(results, memberOutcome{outcomeOf(member, failure), shape.BatchMemberOf(member)})
		size += memberBytes + resultBytes(member)
		if size > pageBytes {
			return errPageIsFull
		}
		return nil
	}
	_, err = c.client.Wait(ctx, id, baton.Follower{Collect: collect, Skip: skip})
	if results != nil { // whatever ended the page, the next request finds out again
		return results, nil
	}
	return nil, err
}

func retryAgent(c *call, _ none) (shape.Retried, error) {
	id := c.r.PathValue("id")
	count, err := c.client.Retry(c.ctx, id)
	return shape.Retried{ID: id, Retried: count}, err
}

type urgencyChange struct {
	Urgency *int `json:"urgency"`
}

func setUrgency(c *call, in urgencyChange) (none, error) {
	if in.Urgency == nil {
		return none{}, fault.Invalid.Errorf(`give the field "urgency", from 0 to %d`, agent.MaxUrgency)
	}
	return none{}, c.client.SetUrgency(c.ctx, c.r.PathValue("id"), *in.Urgency)
}
