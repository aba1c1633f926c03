package agent

import (
	"strconv"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
)

// turns is a queue under the default rule, whose clock moves a second at each arrival.
type turns struct {
	FairQueue
	now int64
}

func (q *turns) add(owner string, urgency uint32, count int) {
	for range count {
		q.now += int64(time.Second)
		ticket := Ticket{Owner: owner, Urgency: urgency, Cost: time.Second, Arrived: q.now}
		q.Put(strconv.FormatInt(q.now, 10), ticket.Rank(&proto.WorkerOffer{Ageing: int64(10 * time.Second)}))
	}
}

// take returns the owners of the next few, while each has so many slots.
func (q *turns) take(count int, slots map[string]int) (owners string) {
	for range count {
		_, rank := q.Take(slots)
		owners += rank.Owner
	}
	return owners
}

func TestOwnersOfOneUrgencyTakeTurns(t *testing.T) {
	q := new(turns)
	want := func(want string, slots map[string]int) {
		t.Helper()
		if got := q.take(len(want), slots); got != want {
			t.Fatalf("the turns went to %s; want %s", got, want)
		}
	}
	q.add("a", 50, 100_000)
	want("aa", nil)
	q.add("b", 50, 1) // however long the others have waited
	want("baa", nil)
	q.add("b", 50, 2)
	q.add("c", 90, 2)
	want("cbacba", nil)
	q.add("b", 50, 3)
	want("bbba", map[string]int{"a": 3, "b": 1})
	q.add("b", 49, 1) // less urgent, so it has to age
	want("aaa", nil)

	// Two who each send one at a time do not shut the first out.
	q.add("c", 50, 1)
	want("c", nil)
	q.add("d", 50, 1)
	want("ad", nil)
}

func TestAChangeOfUrgencyMovesAnIdToAnotherLane(t *testing.T) {
	var q FairQueue
	q.Put("x", Rank{Key: 1, Owner: "a", Urgency: 50})
	q.Put("y", Rank{Key: 2, Owner: "b", Urgency: 50})
	q.Put("y", Rank{Key: 0, Owner: "b", Urgency: 90})
	if first, _ := q.Take(map[string]int{"b": 5}); first != "y" || !q.Remove("x") || q.Len()+len(q.lanes)+len(q.owners) != 0 {
		t.Fatalf("%s went first, and this is left: %+v", first, q)
	}
}
