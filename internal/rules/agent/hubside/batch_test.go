package hubside

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
	"github.com/baton/baton/internal/rules/blob"
)

const (
	members = 8
	isDone  = proto.AgentState_AGENT_STATE_DONE
)

// lineFor is long, so that a batch's lines never travel inline.
func lineFor(number int) string { return strconv.Itoa(number) + padding[:blob.InlineSize/4] }

// plan returns one of three steps, whose id no other has. The world does not check that its final state stays the same.
func (w *world) plan(s *site, dispatch proto.AgentDispatch, route ...string) *proto.AgentPlan {
	plan := &proto.AgentPlan{Id: agent.NewID(binary.BigEndian.AppendUint64(nil, w.random.Uint64()), s.name), Name: "test", Input: w.keep(s, ">"), Dispatch: dispatch}
	plan.NeedsEveryClone = true
	for i, name := range route {
		plan.Steps = append(plan.Steps, &proto.AgentStep{Name: strconv.Itoa(i), Service: "s", Site: name})
	}
	return plan
}

func (w *world) withLines(s *site, plan *proto.AgentPlan) *proto.AgentPlan {
	var lines []string
	for n := range members {
		lines = append(lines, lineFor(n+1))
	}
	joined, _ := agent.JoinLines(lines)
	name, _ := blob.Keep(s.disk, w.now, joined)
	plan.Batch = &proto.AgentBatch{Lines: name, Count: members, AtOnce: 3}
	return plan
}

func (w *world) offer(s *site, plan *proto.AgentPlan) error {
	signed, _ := agent.Seal(w.creds, plan)
	missing, err := s.Submit(s.disk, w.now, &proto.AgentBody{Plan: signed, Owner: stationside.FindEndorsement(s.disk, "ann")}, plan)
	if missing != nil {
		w.t.Fatal("the dock lacks", missing)
	}
	return err
}

func (w *world) start(s *site, plan *proto.AgentPlan) string {
	if err := w.offer(s, plan); err != nil {
		w.t.Fatal(err)
	}
	return plan.Id
}

func (w *world) news(id string) *proto.AgentAnswer_News {
	news, err := w.home(id).News(w.home(id).disk, w.owner, &proto.AgentAsk_Follow{Id: id, From: 1, LogOffset: agent.MaxLog})
	if err != nil {
		w.t.Fatal(err)
	}
	return news
}

func (w *world) retry(id string) uint32 {
	count, err := w.home(id).Retry(w.home(id).disk, w.now, w.owner, &proto.AgentAsk_Retry{Id: id, Nonce: w.random.Uint64()})
	if err != nil && !errors.Is(err, fault.Conflict) {
		w.t.Fatal(err)
	}
	return count
}

// wantBatch checks that a batch is done, and that each member went by a route.
func (w *world) wantBatch(id string, dispatch proto.AgentDispatch, a, b, c string) {
	want := ">" + a + b + c
	if dispatch == proto.AgentDispatch_AGENT_DISPATCH_CLONE {
		want = "(>" + a + ")(>" + b + ")" + c
	}
	news := w.news(id)
	if news.Outcome.GetState() != isDone || !proto.Equal(news.Tally, &proto.AgentTally{Total: members, Done: members}) || len(news.Results) != members {
		w.t.Fatalf("the batch ended as %v, with %v", news.Outcome, news.Tally)
	}
	for i, result := range news.Results {
		if got := w.value(w.home(id), result.Outcome.Output); got != want || string(result.Line) != lineFor(i+1) {
			w.t.Errorf("number %d gave %q for %.5q; want %q", i+1, got, result.Line, want)
		}
	}
}

func TestRetriesFinishABatchWhateverFailsCrashesOrIsCancelled(t *testing.T) {
	retried := 0
	for seed := range uint64(18) {
		t.Run("", func(t *testing.T) { // a subtest's number is its seed
			w := newWorld(t, seed)
			home := w.sites[0]
			pick := func() string { return siteNames[w.random.IntN(len(siteNames))] }
			dispatch, a, b, c := proto.AgentDispatch(seed%3), pick(), pick(), pick()
			id := w.start(home, w.withLines(home, w.plan(home, dispatch, a, b, c)))
			w.failing = func(leg string) bool { return agent.Origin(leg) == id && w.random.IntN(5) == 0 }
			w.mayRepeat = true               // a retry repeats the steps whose results never came home
			succeeded := map[string]uint32{} // the attempts of each member that is done
			for range 400 {
				w.step()
				member := agent.MemberID(id, 1+w.random.Uint32N(members))
				target := []string{id, member}[w.random.IntN(2)]
				switch w.random.IntN(40) {
				case 0:
					if err := home.Cancel(home.disk, w.now, w.owner, target); err != nil {
						t.Fatal(err)
					}
				case 1, 2, 3:
					retried += int(w.retry(target))
				}
				leg := stationside.LoadLeg(home.disk, member)
				if attempts, was := succeeded[member]; was && (leg.State != isDone || leg.Attempts != attempts) {
					t.Fatalf("%s was done, and is now %v", member, leg)
				} else if leg.GetState() == isDone {
					succeeded[member] = leg.Attempts
				}
			}
			w.failing = nil
			w.settle()
			w.retry(id)
			w.settle()
			w.wantBatch(id, dispatch, a, b, c)
			w.wantNothingLeft()
		})
	}
	if retried == 0 {
		t.Error("nothing was retried")
	}
}

func TestARetryStartsAtTheStepThatFailedAndARepeatOfItDoesNothing(t *testing.T) {
	for dispatch, want := range map[proto.AgentDispatch]string{0: ">bca", 1: ">bca", 2: "(>b)(>c)a"} {
		w := newWorld(t, 0)
		home := w.sites[0]
		id := w.start(home, w.plan(home, dispatch, "b", "c", "a"))
		w.failing = func(leg string) bool { return stationside.LoadLeg(w.site("c").disk, leg) != nil }
		w.settle()
		for range 2 {
			delete(w.finished, id+" 2") // a merge runs however its clones ended; any other step that ran twice would be fatal
			if _, err := home.Retry(home.disk, w.now, w.owner, &proto.AgentAsk_Retry{Id: id, Nonce: 7}); err != nil {
				t.Fatal(err)
			}
			w.settle()
		}
		if runs := strings.Count(w.log(id), "and runs again"); runs != 1 {
			t.Errorf("one retry, sent twice, gave %d runs", runs)
		}
		if _, err := home.Retry(home.disk, w.now, &proto.Identity{Name: "ann"}, &proto.AgentAsk_Retry{Id: id}); !errors.Is(err, fault.Denied) {
			t.Errorf("a retry without the right gave %v", err)
		}
		w.failing = nil
		w.retry(id)
		w.settle()
		if got := w.value(home, w.news(id).Outcome.GetOutput()); got != want || w.retry(id) != 0 {
			t.Errorf("%v gave %q, want %q", dispatch, got, want)
		}
	}
}

func TestAnHeirFinishesABatchAndKeepsASchedule(t *testing.T) {
	for seed := range uint64(9) {
		t.Run("", func(t *testing.T) { // a subtest's number is its seed
			w := newWorld(t, seed)
			a, b := w.site("a"), w.site("b")
			dispatch := proto.AgentDispatch(seed % 3)
			id := w.start(a, w.withLines(a, w.plan(a, dispatch, "b", "c", "b")))
			daily := w.plan(a, 0, "")
			daily.Schedule = &proto.AgentSchedule{Name: "daily", Cron: "@daily"}
			w.start(a, daily)
			for range 35 * seed {
				w.busy(w.sites[w.random.IntN(len(w.sites))])
			}
			w.remove(a, b)
			w.settle(a)
			w.wantBatch(id, dispatch, "b", "c", "b")

			w.now += int64(24 * time.Hour)
			w.settle(a)
			list := b.Schedules(b.disk, w.now, w.owner)
			if len(list) != 1 || len(list[0].Runs) != 1 || list[0].Runs[0].State != isDone {
				t.Fatalf("the heir has %v", list)
			}
			if err := b.Unschedule(b.disk, w.now, w.owner, daily.Id); err != nil {
				t.Fatal(err)
			}
			w.wantNothingLeft()
		})
	}
}

func TestEverySiteCountsOneWhoseWorkerHasOnlyJustGone(t *testing.T) {
	w := newWorld(t, 0)
	home, bare := w.site("a"), w.site("c")
	everySite := func(service string) *proto.AgentPlan {
		plan := w.plan(home, 0, "", "a")
		plan.Steps[0].Service = service
		plan.Batch = &proto.AgentBatch{EverySite: true}
		return plan
	}
	outputs := func(id string) (all []string) {
		for _, result := range w.news(id).Results {
			all = append(all, result.Site+w.value(home, result.Outcome.Output))
		}
		return all
	}
	if err := w.offer(home, everySite("other")); !errors.Is(err, fault.CannotRun) {
		t.Errorf("a batch that suits no site gave %v", err)
	}
	w.now += int64(time.Minute)
	bare.Leave(bare.disk, w.now, bare.worker)
	w.settle()
	soon := w.start(home, everySite("s"))
	w.now += int64(2 * time.Hour)
	later := w.start(home, everySite("s"))
	w.settle()
	if got := outputs(later); !slices.Equal(got, []string{"a>aa", "b>ba"}) || !strings.Contains(w.log(later), "c is left out") {
		t.Errorf("hours later it gave %q, and logged %q", got, w.log(later))
	}
	w.replaceWorker(bare)
	w.settle()
	if got := outputs(soon); !slices.Equal(got, []string{"a>aa", "b>ba", "c>ca"}) || !strings.Contains(w.log(soon), "[c] [c]\n") {
		t.Errorf("at once it gave %q, and logged %q", got, w.log(soon))
	}
}

func TestAnAgentIsLostWithItsHomesDiskButAMadeUpOneIsNot(t *testing.T) {
	w := newWorld(t, 0)
	home := w.sites[0]
	marked := func(n byte) string {
		return agent.NewID(agent.Mark([]byte{n, 7: 0}, stationside.Cursor(home.disk).Dock), home.name)
	}
	var lost []string
	for n := range byte(2) {
		lost = append(lost, marked(n), agent.MemberID(marked(n), 5))
		home.disk = new(kv.Memory)
		w.restart(home)
		at := stationside.Cursor(home.disk)
		at.WantsPast = true
		mail, _ := Mail(w.hubs, home.name, at) // before the hubs have heard of the new dock
		home.Receive(home.disk, w.now, mail)
		w.settle()
		for _, id := range lost {
			if o := w.news(id).Outcome; o.GetState() != proto.AgentState_AGENT_STATE_LOST || !strings.Contains(agent.Explain(o), "lost its data directory") {
				t.Errorf("%s ended as %v", id, o)
			}
		}
		for _, id := range []string{marked(9), fmt.Sprintf("%016d@a", 1)} {
			if _, err := home.Show(home.disk, w.now, w.owner, id); !errors.Is(err, fault.NotFound) {
				t.Errorf("%s, which never existed, gave %v", id, err)
			}
		}
	}
}
