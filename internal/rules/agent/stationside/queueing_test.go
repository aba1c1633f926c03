package stationside

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/workerside"
)

// These tests drive the real Desk and dispatcher in virtual time. With -v they print the tables of docs/reference/queueing.md.

// job is a simulated step. Times are in nanoseconds, and a second is the mean length.
type job struct {
	agent.Ticket
	length, waited int64
}

// arrivals returns n jobs of exponential length that come as a Poisson stream, each with one of the urgencies.
func arrivals(n int, perSecond float64, urgencies ...uint32) []job {
	random, jobs := rand.New(rand.NewPCG(1, 2)), make([]job, n)
	var now int64
	for i := range jobs {
		now += 1 + int64(random.ExpFloat64()/perSecond*1e9)
		jobs[i] = job{Ticket: agent.Ticket{Urgency: urgencies[random.IntN(len(urgencies))], Cost: time.Second, Arrived: now}, length: int64(random.ExpFloat64() * 1e9)}
	}
	return jobs
}

// queueing is where jobs wait for some workers.
type queueing interface {
	arrive(i int, t agent.Ticket)
	finish(i int)
	// starts returns the jobs that start now.
	starts() []int
}

// simulate runs the jobs to their ends, and records how long each waited.
func simulate(q queueing, jobs []job) {
	type end struct {
		at  int64
		job int
	}
	var running []end // latest first
	for next := 0; next < len(jobs) || len(running) > 0; {
		var now int64
		if last := len(running) - 1; last >= 0 && (next == len(jobs) || running[last].at <= jobs[next].Arrived) {
			q.finish(running[last].job)
			now, running = running[last].at, running[:last]
		} else {
			q.arrive(next, jobs[next].Ticket)
			now, next = jobs[next].Arrived, next+1
		}
		for _, i := range q.starts() {
			jobs[i].waited = now - jobs[i].Arrived
			running = append(running, end{now + jobs[i].length, i})
			slices.SortFunc(running, func(a, b end) int { return cmp.Compare(b.at, a.at) })
		}
	}
}

// meanWait is in seconds, over the jobs that have an urgency.
func meanWait(jobs []job, urgency uint32) float64 {
	var sum, n float64
	for _, j := range jobs {
		if j.Urgency == urgency {
			sum, n = sum+float64(j.waited)/1e9, n+1
		}
	}
	return sum / n
}

// oneDesk is one queue in front of every slot: a worker, or a dock that kept the queue itself.
type oneDesk struct {
	workerside.Desk
	offer *proto.WorkerOffer
}

func newDesk(slots int, ageing time.Duration) *oneDesk {
	return &oneDesk{workerside.Desk{Slots: slots}, &proto.WorkerOffer{Ageing: int64(ageing)}}
}

func (d *oneDesk) arrive(i int, t agent.Ticket) { d.Add(strconv.Itoa(i), t.Rank(d.offer), nil) }
func (d *oneDesk) finish(int)                   { d.Done("") }

func (d *oneDesk) starts() (started []int) {
	for _, turn := range d.Turns() {
		i, _ := strconv.Atoi(turn.ID)
		started = append(started, i)
	}
	return started
}

// farm is a dock's dispatcher, and a desk at each of its workers, on links with no delay.
type farm struct {
	*Dock
	disk     kv.Memory
	desks    []workerside.Desk
	takeOver bool
}

func newFarm(workers int, takeOver bool) *farm {
	f := &farm{desks: make([]workerside.Desk, workers), takeOver: takeOver}
	f.Dock = Recover(&f.disk, 0, "lab", nil, 1)
	for i := range f.desks {
		f.desks[i].Slots = 1
		f.Offer(WorkerID(i), "", &proto.WorkerOffer{Slots: 1})
	}
	return f
}

func (f *farm) arrive(i int, t agent.Ticket) {
	a := &live{Ticket: t, id: strconv.Itoa(i)}
	f.agents[a.id] = a
	f.place(a)
}

func (f *farm) finish(i int) {
	a := f.agents[strconv.Itoa(i)]
	f.desks[a.at.id].Done("")
	f.dequeue(a)
}

func (f *farm) starts() (started []int) {
	for {
		for at := range f.desks {
			for _, turn := range f.desks[at].Turns() {
				f.Started(&f.disk, 0, WorkerID(at), &proto.AgentAttempt{Id: turn.ID})
				i, _ := strconv.Atoi(turn.ID)
				started = append(started, i)
			}
		}
		if f.takeOver {
			f.balance()
		}
		orders := f.effects.Orders
		if f.effects = (Effects{}); len(orders) == 0 {
			return started
		}
		for _, o := range orders {
			if a := f.agents[o.ID]; o.Verb == Assign {
				f.desks[o.Worker].Add(o.ID, a.Rank(a.at.offer), nil)
			} else if f.desks[o.Worker].Remove(o.ID) {
				f.Returned(o.Worker, attemptOf(o))
			}
		}
	}
}

// erlangC is the chance that a job waits, at m slots that are each busy for this part of the time.
func erlangC(m int, load float64) float64 {
	blocked := 1.0 // Erlang B, by its recurrence
	for k := 1; k <= m; k++ {
		blocked = load * float64(m) * blocked / (float64(k) + load*float64(m)*blocked)
	}
	return blocked / (1 - load*(1-blocked))
}

func within5Percent(t *testing.T, row string, got, want float64) {
	t.Helper()
	t.Logf("| %s | %.4f | %.4f | %+.1f%% |", row, want, got, 100*(got/want-1))
	if !(math.Abs(got/want-1) <= 0.05) {
		t.Errorf("%s: the mean wait is %.4f s; want %.4f s", row, got, want)
	}
}

func needTime(t *testing.T) {
	if t.Parallel(); testing.Short() {
		t.Skip("a mean within 5% takes a million arrivals")
	}
}

func TestMeanWaitMatchesErlangC(t *testing.T) {
	needTime(t)
	for _, m := range []int{1, 3, 8} {
		for _, load := range []float64{0.5, 0.8} {
			jobs := arrivals(1_000_000, load*float64(m), agent.DefaultUrgency)
			simulate(newDesk(m, 10*time.Second), jobs)
			within5Percent(t, fmt.Sprintf("%d | %.1f", m, load), meanWait(jobs, agent.DefaultUrgency), erlangC(m, load)/float64(m)/(1-load))
		}
	}
}

func TestMeanWaitOfEachUrgencyMatchesCobham(t *testing.T) {
	needTime(t)
	const load = 0.8
	urgencies := []uint32{90, 50, 10}
	for _, m := range []int{1, 3} {
		jobs := arrivals(1_000_000, load*float64(m), urgencies...)
		simulate(newDesk(m, 0), jobs)
		for k, urgency := range urgencies {
			above, with := load*float64(k)/3, load*float64(k+1)/3
			within5Percent(t, fmt.Sprintf("%d | %d", m, urgency), meanWait(jobs, urgency), erlangC(m, load)/float64(m)/(1-above)/(1-with))
		}
	}
}

func TestQueueingAtTheWorkersIsAsGoodAsAtTheDock(t *testing.T) {
	needTime(t)
	const workers = 4
	for _, load := range []float64{0.5, 0.8} {
		for _, declared := range []bool{false, true} {
			row, waits := fmt.Sprintf("| %.1f | %v |", load, declared), []float64(nil)
			for _, q := range []queueing{newDesk(workers, 0), newFarm(workers, false), newFarm(workers, true)} {
				jobs := arrivals(100_000, load*workers, agent.DefaultUrgency)
				for i := range jobs {
					if declared { // kept under the first size penalty, so that only placement differs
						jobs[i].Cost = time.Duration(jobs[i].length / 16)
					}
				}
				simulate(q, jobs)
				waits = append(waits, meanWait(jobs, agent.DefaultUrgency))
				row += fmt.Sprintf(" %.3f |", waits[len(waits)-1])
			}
			if t.Log(row); waits[2] > 1.05*waits[0] || waits[1] <= waits[2] {
				t.Errorf("at the dock, at the workers, and with take-over: %s", row)
			}
		}
	}
}

// The bound: no agent is passed by one that came over MaxUrgency ageing intervals after it.
func TestAgeingBoundsTheWaitUnderAnOverloadOfUrgentAgents(t *testing.T) {
	const humble, ageing = 50, time.Second
	wait := func(ageing time.Duration) (waited, bound int64) {
		jobs := arrivals(5000, 2, agent.MaxUrgency) // twice what the slot can do
		jobs[humble].Urgency = 0
		simulate(newDesk(1, ageing), jobs)
		for _, j := range jobs {
			if j.Arrived <= jobs[humble].Arrived+agent.MaxUrgency*int64(ageing) {
				bound += j.length
			}
		}
		return jobs[humble].waited, bound
	}
	waited, bound := wait(ageing)
	if starved, _ := wait(0); waited > bound || starved <= bound {
		t.Fatalf("it waited %v, and %v with no ageing; the bound is %v", time.Duration(waited), time.Duration(starved), time.Duration(bound))
	}
}

func TestNoWorkerIdlesBesideOneLongAgentAndTenShortOnes(t *testing.T) {
	jobs := make([]job, 11)
	for i := range jobs {
		jobs[i] = job{Ticket: agent.Ticket{Cost: time.Second, Arrived: int64(i)}, length: int64(time.Second)}
	}
	jobs[0].length *= 100
	simulate(newFarm(2, true), jobs)
	last := slices.MaxFunc(jobs, func(a, b job) int { return cmp.Compare(a.waited, b.waited) })
	if waited := time.Duration(last.waited).Round(time.Millisecond); waited != 9*time.Second {
		t.Fatalf("the last short agent waited %v; want 9s, behind the other nine", waited)
	}
}
