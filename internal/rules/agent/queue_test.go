package agent

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
)

func TestEachRuleOrdersTheQueue(t *testing.T) {
	tickets := []Ticket{
		{Urgency: 40, Cost: 3 * time.Second, Arrived: 0},                    // a: 39 points, and old
		{Urgency: 50, Cost: time.Hour, Arrived: int64(time.Hour)},           // b: 39 points
		{Urgency: 50, Cost: time.Second, Arrived: int64(time.Hour)},         // c: 50 points
		{Urgency: 50, Cost: time.Second, Arrived: int64(time.Hour)},         // d: its equal
		{Urgency: 90, Cost: 2 * time.Second, Arrived: int64(time.Hour) + 1}, // e: 89 points
	}
	for want, offer := range map[string]*proto.WorkerOffer{
		"abcde": {Rule: proto.QueueRule_QUEUE_RULE_FIFO},
		"cdeab": {Rule: proto.QueueRule_QUEUE_RULE_SHORTEST},
		"ecdab": {},
		"eacdb": {Ageing: int64(2 * time.Minute)},
		"aecdb": {Ageing: int64(time.Minute)},
	} {
		var (
			q   Queue
			got strings.Builder
		)
		for i, ticket := range tickets {
			ticket.Arrived += int64(i)
			q.Put(string(rune('a'+i)), ticket.Rank(offer))
		}
		for q.Len() > 0 {
			got.WriteString(q.Take())
		}
		if got.String() != want {
			t.Errorf("%v: got %s, want %s", offer, &got, want)
		}
	}
}

func TestQueueAgreesWithAScan(t *testing.T) {
	random, model := rand.New(rand.NewPCG(1, 0)), map[string]Rank{}
	var q Queue
	for n := range int64(20_000) {
		switch id := strconv.Itoa(random.IntN(100)); random.IntN(4) {
		case 0:
			if _, there := model[id]; q.Remove(id) != there {
				t.Fatalf("step %d: Remove is wrong about %s", n, id)
			}
			delete(model, id)
		case 1:
			if len(model) == 0 {
				continue
			}
			id = q.Take()
			for other, rank := range model {
				if rank.Compare(model[id]) < 0 {
					t.Fatalf("step %d: took %s before %s", n, id, other)
				}
			}
			delete(model, id)
		default:
			model[id] = Rank{Key: random.Int64N(20), Arrived: n}
			q.Put(id, model[id])
		}
		if q.Len() != len(model) {
			t.Fatalf("step %d: %d wait, want %d", n, q.Len(), len(model))
		}
	}
}
