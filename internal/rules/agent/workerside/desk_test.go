package workerside

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

func TestLocksUseNoSlotAndKeepTheirOrder(t *testing.T) {
	d := &Desk{Slots: 1}
	want := func(want string) {
		t.Helper()
		var got []string
		for _, turn := range d.Turns() {
			got = append(got, []string{"start", "ask", "block", "unblock"}[turn.Action]+" "+turn.ID)
		}
		if strings.Join(got, ", ") != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	for i, id := range []string{"a", "b", "c", "d", "e", "f"} {
		d.Add(id, agent.Rank{Arrived: int64(i)}, map[bool][]string{true: {"x"}}[i < 4])
	}
	want("ask a")
	d.Granted("a") // a free lock does not cost it its turn
	want("start a")
	d.Done("")
	want("ask b")
	d.Delayed("b")
	want("block b, block c, block d, start e")
	d.Adjust("d", agent.Rank{Key: -1})
	d.Granted("b")
	want("unblock b, ask d")
	d.Done("")
	want("start b")
	d.Remove("d")
	d.Slots = 3
	want("ask c, start f")
	d.Slots = 1
	d.Granted("c")
	d.Done("")
	want("unblock c")
	d.Done("")
	want("start c")
	if len(d.gates)+len(d.lockers)+d.Waiting() != 0 {
		t.Fatalf("something is left: %+v", d)
	}
}

func TestOnlySoManySetsAreAskedForAtOnce(t *testing.T) {
	d, asking, started := &Desk{Slots: agent.MaxSlots}, []string(nil), 0
	for i := range 3 * maxGates {
		d.Add(strconv.Itoa(i), agent.Rank{}, []string{strconv.Itoa(i)})
	}
	for turns := d.Turns(); len(turns) > 0; turns = d.Turns() {
		for _, turn := range turns {
			switch turn.Action {
			case Ask:
				asking = append(asking, turn.ID)
			case Start:
				started++
			}
		}
		if len(asking) > maxGates+1 {
			t.Fatalf("%d ask at once", len(asking))
		}
		if len(asking) > 0 {
			d.Granted(asking[0])
			asking = asking[1:]
		}
	}
	if started != 3*maxGates {
		t.Fatalf("%d of %d started", started, 3*maxGates)
	}
}

func TestSlotsAdaptToThroughputAndPressure(t *testing.T) {
	var tuner Tuner
	offer := &proto.WorkerOffer{Slots: 2, MinSlots: 2, MaxSlots: 12}
	// run returns the range of the slots in the last half of two minutes, on a machine that so many steps saturate.
	run := func(saturation uint32, backlog, pressed bool) (least, most uint32) {
		least, tuner = agent.MaxSlots, Tuner{}
		for second := range 120 {
			for range 10 * min(offer.Slots, saturation) {
				tuner.Finished(time.Second)
			}
			if offer.Slots = tuner.Tick(time.Second, offer, backlog, pressed); second >= 60 {
				least, most = min(least, offer.Slots), max(most, offer.Slots)
			}
		}
		return least, most
	}
	for _, c := range []struct {
		name             string
		saturation       uint32
		backlog, pressed bool
		least, most      uint32
	}{
		{"nothing waits", 100, false, false, 2, 2},
		{"five processors", 5, true, false, 5, 6},
		{"steps that only wait", 100, true, false, 12, 12},
		{"pressure", 100, true, true, 2, 2},
		{"steps too long to measure", 0, true, false, 8, 12},
	} {
		if least, most := run(c.saturation, c.backlog, c.pressed); least != c.least || most != c.most {
			t.Errorf("%s: from %d to %d slots; want %d to %d", c.name, least, most, c.least, c.most)
		}
	}
}

func TestTheTunerBearsTheLargestCosts(t *testing.T) {
	longest := agent.NewTicket(new(proto.AgentLeg), &proto.AgentStep{Cost: math.MaxInt64}).Cost
	offer := &proto.WorkerOffer{Slots: 2, MinSlots: 2, MaxSlots: 12}
	var tuner Tuner
	for offer.Slots < offer.MaxSlots {
		for range 100 * offer.Slots {
			tuner.Finished(longest)
		}
		slots := tuner.Tick(time.Second, offer, true, false)
		if slots != offer.Slots+1 {
			t.Fatalf("it went from %d slots to %d, though each raised the throughput", offer.Slots, slots)
		}
		offer.Slots = slots
	}
}

// BenchmarkDesk adds, adjusts and takes one attempt with n waiting.
func BenchmarkDesk(b *testing.B) {
	for _, n := range []int{100, 1000, 10_000, 100_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			d, random := new(Desk), rand.New(rand.NewPCG(1, 0))
			ids := make([]string, n+1)
			for i := range ids {
				ids[i] = strconv.Itoa(i)
				d.Add(ids[i], agent.Rank{Key: random.Int64N(int64(n))}, nil)
			}
			d.Slots = 1
			for now := int64(0); b.Loop(); now++ {
				d.Adjust(ids[random.IntN(n)], agent.Rank{Key: now + random.Int64N(int64(n))})
				id := d.Turns()[0].ID
				d.Done("")
				d.Add(id, agent.Rank{Key: now + random.Int64N(int64(n))}, nil)
			}
		})
	}
}
