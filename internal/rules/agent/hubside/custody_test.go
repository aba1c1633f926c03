package hubside

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/ruleset"
)

var siteNames = []string{"a", "b", "c"}

// site is a dock with one worker that has room for everything.
type site struct {
	*stationside.Dock
	name   string
	disk   *kv.Memory
	worker stationside.WorkerID
	// held are the attempts that the worker has been given, and started says which of them run.
	held    []*proto.AgentAttempt
	started map[string]bool
	// late are commands that it has sent, any of which may be committed again.
	late []*proto.AgentCommand
}

// world is three sites and the hubs' state, with no time but that of its steps.
type world struct {
	t      *testing.T
	random *rand.Rand
	now    int64
	hubs   *kv.Memory
	sites  []*site
	creds  *identity.Creds
	owner  *proto.Identity

	plans    []*proto.AgentPlan
	outcomes map[string]*proto.AgentOutcome
	// finished has each step that a worker has run to its end.
	finished  map[string]bool
	mayRepeat bool
	// failing says whether the attempt of a leg is to fail. It may be nil.
	failing func(id string) bool
}

func newWorld(t *testing.T, seed uint64) *world {
	authority, err := identity.NewAuthority(time.Unix(0, 0))
	if err != nil {
		t.Fatal(err)
	}
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), hubs: new(kv.Memory), outcomes: map[string]*proto.AgentOutcome{}}
	w.finished = map[string]bool{}
	w.creds = &identity.Creds{Name: "ann", Seed: make([]byte, 32), Pin: identity.Pin(authority)}
	w.owner = &proto.Identity{Name: "ann", Role: proto.Role_ROLE_USER, Key: identity.Public(w.creds.Key()), Rights: []string{"agent:*"}}
	identity.Found(w.hubs, authority, w.owner)
	if err := ruleset.Raise(w.hubs, ruleset.Latest); err != nil {
		t.Fatal(err)
	}
	for _, name := range siteNames {
		identity.Found(w.hubs, authority, &proto.Identity{Name: name, Role: proto.Role_ROLE_STATION})
		w.sites = append(w.sites, &site{name: name, disk: new(kv.Memory)})
		w.restart(w.sites[len(w.sites)-1])
	}
	w.settle()
	return w
}

func (w *world) restart(s *site) {
	s.Dock = stationside.Recover(s.disk, w.now, s.name, w.creds.Pin, w.random.Uint64()|1)
	w.replaceWorker(s)
}

func (w *world) replaceWorker(s *site) {
	s.Leave(s.disk, w.now, s.worker)
	s.worker, s.held, s.started = s.worker+1, nil, map[string]bool{}
	s.Offer(s.worker, "", &proto.WorkerOffer{Slots: agent.MaxSlots, Services: []string{"s"}})
}

// padding keeps states from travelling inline, so that a blob that is unpinned too soon is missed.
var padding = strings.Repeat(" ", blob.InlineSize)

func (w *world) keep(s *site, text string) *proto.Blob {
	b, err := blob.Keep(s.disk, w.now, []byte(text+padding))
	if err != nil {
		w.t.Fatal(err)
	}
	return b
}

func (w *world) value(s *site, b *proto.Blob) string {
	if !blob.Has(s.disk, b) {
		w.t.Fatalf("%s lacks a blob", s.name)
	}
	return strings.TrimSpace(string(blob.Value(s.disk, b)))
}

func (w *world) submit(s *site, dispatch proto.AgentDispatch, route ...string) string {
	plan := &proto.AgentPlan{Id: agent.NewID(binary.BigEndian.AppendUint64(nil, uint64(len(w.plans))), s.name), Name: "test", Input: w.keep(s, ">"), Dispatch: dispatch}
	for i, name := range route {
		plan.Steps = append(plan.Steps, &proto.AgentStep{Name: strconv.Itoa(i), Service: "s", Site: name})
	}
	signed, _ := w.creds.Seal(identity.ForAgent, plan)
	if missing, err := s.Submit(s.disk, w.now, &proto.AgentBody{Plan: signed, Owner: stationside.FindEndorsement(s.disk, "ann")}, plan); missing != nil || err != nil {
		w.t.Fatal(missing, err)
	}
	w.plans = append(w.plans, plan)
	return plan.Id
}

// work starts or finishes an attempt. A step logs its site, and adds that to the state.
func (w *world) work(s *site) bool {
	if len(s.held) == 0 {
		return false
	}
	i := w.random.IntN(len(s.held))
	attempt := s.held[i]
	if !s.started[attempt.Id] {
		s.started[attempt.Id] = true
		s.Started(s.disk, w.now, s.worker, attempt)
		return true
	}
	leg := stationside.LoadLeg(s.disk, attempt.Id)
	if w.failing != nil && w.failing(leg.Id) {
		s.held, s.started[attempt.Id] = slices.Delete(s.held, i, i+1), false
		failed := &proto.AgentOutcome{State: proto.AgentState_AGENT_STATE_FAILED, ExitCode: 1}
		s.Finished(s.disk, w.now, s.worker, &proto.AgentFrame_Finished{Attempt: attempt, Outcome: failed})
		return true
	}
	step := leg.Id + " " + leg.StepName
	if w.finished[step] && !w.mayRepeat {
		w.t.Fatalf("the step %s has run twice", step)
	}
	w.finished[step] = true
	state := w.value(s, leg.Input)
	for _, result := range leg.Results {
		state += "(" + w.value(s, result.Outcome.Output) + ")"
	}
	s.held, s.started[attempt.Id] = slices.Delete(s.held, i, i+1), false
	s.Log(s.disk, s.worker, &proto.AgentFrame_Log{Attempt: attempt, Data: []byte("[" + s.name + "]")})
	s.Finished(s.disk, w.now, s.worker, &proto.AgentFrame_Finished{
		Attempt: attempt, Outcome: &proto.AgentOutcome{State: proto.AgentState_AGENT_STATE_DONE, Output: w.keep(s, state+s.name)},
	})
	return true
}

func (w *world) carry(to, from *kv.Memory, parcels []*proto.AgentParcel) {
	for _, p := range parcels {
		for _, b := range agent.Luggage(p) {
			if _, err := blob.Keep(to, w.now, blob.Value(from, b)); err != nil || !blob.Has(to, b) {
				w.t.Fatal("a parcel's luggage is missing", err)
			}
		}
	}
}

// send commits what a dock has to tell. The dock may never hear that it was.
func (w *world) send(s *site, heard bool) bool {
	c := s.Outgoing(s.disk)
	c.Site = s.name
	w.carry(w.hubs, s.disk, c.Parcels)
	if err := Apply(w.hubs, w.now, c, new(Changes)); err != nil {
		w.t.Fatal(err)
	}
	if s.late = append(s.late, c); heard {
		s.Confirmed(s.disk, w.now, c)
	}
	return len(c.Parcels) > 0
}

func (w *world) collect(s *site) bool {
	mail, err := Mail(w.hubs, s.name, stationside.Cursor(s.disk))
	if err != nil {
		w.t.Fatal(err)
	}
	w.carry(s.disk, w.hubs, mail.Parcels)
	for range 1 + w.random.IntN(2) {
		s.Receive(s.disk, w.now, proto.Clone(mail))
	}
	return proto.Size(mail) > 0
}

func (w *world) site(name string) *site { return w.sites[slices.Index(siteNames, name)] }

func (w *world) home(id string) *site { return w.site(Successor(w.hubs, id[len(id)-1:])) }

// check gives the workers their orders, and checks that no leg is at two of them and that no final state has changed.
func (w *world) check() {
	holders := map[string]string{}
	for _, s := range w.sites {
		s.Advance(s.disk, w.now, nil)
		for _, o := range s.Flush().Orders {
			if o.Worker == s.worker && o.Verb == stationside.Assign {
				s.held = append(s.held, &proto.AgentAttempt{Id: o.ID, Number: o.Attempt})
			} else if o.Verb == stationside.Stop {
				s.held = slices.DeleteFunc(s.held, func(a *proto.AgentAttempt) bool { return a.Id == o.ID })
				delete(s.started, o.ID)
			}
		}
		for _, attempt := range s.held {
			if other := holders[attempt.Id]; other != "" {
				w.t.Fatalf("%s is at both %s and %s", attempt.Id, other, s.name)
			}
			holders[attempt.Id] = s.name
		}
	}
	for _, plan := range w.plans {
		if leg := stationside.LoadLeg(w.home(plan.Id).disk, plan.Id); leg.GetHome() != nil { // or else it has expired, or is on its way to an heir
			if old := w.outcomes[plan.Id]; old != nil && !proto.Equal(old, leg.Outcome) {
				w.t.Fatalf("%s changed from %v to %v", plan.Id, old, leg.Outcome)
			}
			w.outcomes[plan.Id] = leg.Outcome
		}
	}
}

// settle runs everything to its end, but for the sites that are down.
func (w *world) settle(down ...*site) {
	for busy := true; busy; {
		busy = false
		for _, s := range w.sites {
			if w.check(); !slices.Contains(down, s) {
				busy = slices.Contains([]bool{w.work(s), w.send(s, true), w.collect(s)}, true) || busy
			}
		}
	}
}

func (w *world) sweep() {
	blob.Sweep(w.hubs, w.now)
	for _, s := range w.sites {
		blob.Sweep(s.disk, w.now)
	}
}

func (w *world) step() {
	pick := func() string { return siteNames[w.random.IntN(len(siteNames))] }
	s := w.home(pick())
	w.now += int64(blob.Lifetime)
	switch n := w.random.IntN(100); {
	case n < 4:
		w.submit(s, proto.AgentDispatch(w.random.IntN(3)), pick(), pick(), pick())
	case n < 35:
		w.work(s)
	case n < 58:
		w.send(s, n < 50)
	case n < 78:
		w.collect(s)
	case n < 83:
		if err := Apply(w.hubs, w.now, s.late[w.random.IntN(len(s.late))], new(Changes)); err != nil {
			w.t.Fatal(err)
		}
	case n < 91 && len(s.held) > 0:
		sighting := s.Sight(s.disk, s.held[0].Id, 0)
		if home := w.home(s.held[0].Id); home != s {
			home.Sighted(home.disk, sighting)
		}
	case n == 91:
		w.replaceWorker(s)
	case n == 92:
		w.restart(s)
	case n == 93 && len(w.plans) > 0:
		id := w.plans[w.random.IntN(len(w.plans))].Id
		if err := w.home(id).Cancel(w.home(id).disk, w.now, w.owner, id); err != nil {
			w.t.Fatal(err)
		}
	case n > 93:
		w.sweep()
	}
	w.check()
}

func (w *world) log(id string) string {
	news, err := w.home(id).News(w.home(id).disk, w.owner, &proto.AgentAsk_Follow{Id: id})
	if err != nil {
		w.t.Fatal(err)
	}
	return string(news.Log)
}

func TestEachAgentRunsInOnePlaceAndEndsOnceWhateverCrashesOrRepeats(t *testing.T) {
	ends := map[proto.AgentState]int{}
	for seed := range uint64(30) {
		t.Run("", func(t *testing.T) { // a subtest's number is its seed
			w := newWorld(t, seed)
			for range 400 {
				w.step()
			}
			w.settle()
			for _, plan := range w.plans {
				outcome, a, b, c := w.outcomes[plan.Id], plan.Steps[0].Site, plan.Steps[1].Site, plan.Steps[2].Site
				want := ">" + a + b + c
				if plan.Dispatch == proto.AgentDispatch_AGENT_DISPATCH_CLONE {
					want = "(>" + a + ")(>" + b + ")" + c
				}
				if ends[outcome.GetState()]++; outcome.GetState() == proto.AgentState_AGENT_STATE_CANCELLED {
					continue
				}
				if got, log := w.value(w.home(plan.Id), outcome.GetOutput()), w.log(plan.Id); got != want || strings.Count(log, "[") != 3 {
					t.Errorf("%s gave %q, want %q; its log is %q", plan.Id, got, want, log)
				}
			}
			w.wantNothingLeft()
		})
	}
	if ends[proto.AgentState_AGENT_STATE_DONE] == 0 || ends[proto.AgentState_AGENT_STATE_CANCELLED] == 0 {
		t.Fatalf("the agents ended as %v", ends)
	}
}

func (w *world) wantNothingLeft() {
	w.settle()
	disks := []*kv.Memory{w.hubs}
	for _, s := range w.sites {
		disks = append(disks, s.disk)
	}
	for _, disk := range disks {
		for stationside.Sweep(disk, w.now+10*int64(agent.Retention)) || stationside.Sweep(disk, w.now+20*int64(agent.Retention)) {
		}
		for _, table := range []string{"custody/h", "custody/p", "custody/t", "agent/L", "blob/u", "agent/b", "agent/r", "agent/l", "agent/z", "agent/o", "agent/n", "agent/v", "agent/w",
			"agent/x", "agent/t", "agent/g", "agent/f", "agent/a", "agent/d"} {
			for key := range disk.Scan(kv.Table(table), kv.Table(table).End()) {
				w.t.Fatalf("%q is left", key)
			}
		}
	}
}

func TestASiteThatIsGivenUpLosesItsAgentsAndNoSooner(t *testing.T) {
	for why, giveUp := range map[string]func(*world, *site){
		"was removed": func(w *world, s *site) {
			identity.Mirror(w.hubs, &proto.Identity{Name: s.name, Role: proto.Role_ROLE_STATION, Revoked: true, Revision: 100})
			for _, name := range Removed(w.hubs) {
				_ = Apply(w.hubs, w.now, &proto.AgentCommand{Site: name, Abandon: true}, new(Changes))
			}
		},
		"lost its data directory": func(w *world, s *site) {
			old := s.late[0]
			s.disk = new(kv.Memory)
			w.restart(s)
			if w.send(s, true); Apply(w.hubs, w.now, old, new(Changes)) == nil {
				t.Error("the old directory's command was taken")
			}
		},
	} {
		w := newWorld(t, 0)
		home, gone := w.sites[0], w.sites[1]
		alone, merged := w.submit(home, 0, "b"), w.submit(home, proto.AgentDispatch_AGENT_DISPATCH_CLONE, "b", "c", "a")
		w.now += 1000 * int64(agent.Retention)
		_ = Apply(w.hubs, w.now, &proto.AgentCommand{Site: gone.name, Abandon: true}, new(Changes))
		if w.settle(gone); w.outcomes[alone] != nil || w.outcomes[merged] != nil {
			t.Fatalf("custody timed out: %v", w.outcomes)
		}
		giveUp(w, gone)
		w.settle(gone)
		if o := w.outcomes[alone]; o.GetState() != proto.AgentState_AGENT_STATE_LOST || !strings.Contains(agent.Explain(o), why) {
			t.Errorf("got %v, want %q", o, why)
		}
		if got := w.value(home, w.outcomes[merged].GetOutput()); got != "()(>c)a" || !strings.Contains(w.log(merged), "the clone 0, at b, ended as lost") {
			t.Errorf("the merge gave %q, and logged %q", got, w.log(merged))
		}
	}
}

func TestOnlyAnItineraryGoesOnWithoutItsHome(t *testing.T) {
	for dispatch, want := range map[proto.AgentDispatch]int{proto.AgentDispatch_AGENT_DISPATCH_RETURN: 1, proto.AgentDispatch_AGENT_DISPATCH_ITINERARY: 3} {
		w := newWorld(t, 0)
		home := w.sites[0]
		id := w.submit(home, dispatch, "b", "c", "b")
		w.send(home, true)
		w.settle(home)
		for w.collect(home) {
		}
		if status, _ := home.Show(home.disk, w.now, w.owner, id); len(status.Route) != want {
			t.Errorf("%v: with its home away, it got as far as %v", dispatch, status)
		}
	}
}

func TestAStepForASiteOutlastsTheStationThatItWasSentTo(t *testing.T) {
	w := newWorld(t, 1)
	id := w.submit(w.sites[0], proto.AgentDispatch_AGENT_DISPATCH_ITINERARY, "b")
	identity.Change(w.hubs, &proto.Identity{Name: "c", Role: proto.Role_ROLE_STATION, Site: "b"})
	identity.Change(w.hubs, &proto.Identity{Name: "b", Role: proto.Role_ROLE_STATION, Revoked: true})
	w.sites = slices.Delete(w.sites, 1, 2)
	w.settle()
	leg := stationside.LoadLeg(w.sites[0].disk, id)
	if leg.Outcome.GetState() != proto.AgentState_AGENT_STATE_DONE || w.value(w.sites[0], leg.Outcome.Output) != ">c" {
		t.Errorf("the agent has ended as %v", leg.Outcome)
	}
}
