package agents

// This file models what surrounds a dock's rules, after role/dock/dock.go, after.go and sightings.go.

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/hubside"
	"github.com/baton/baton/internal/rules/agent/stationside"
	"github.com/baton/baton/test/sim/seeded"
)

// longestNap bounds a dock's wait for a time of day.
const longestNap = 5 * time.Second

type site struct {
	name string
	disk *kv.Memory
	// skew is how far its clock is ahead.
	skew     time.Duration
	cutUntil time.Duration
	// gone says that it has left the cluster.
	gone bool
	// process is nil while it is down.
	*process
}

// process is one run of a site's station.
type process struct {
	dock    *stationside.Dock
	workers []*worker
	alarm   time.Duration
	// watchers has a token for each thing that the rules wait for.
	watchers map[stationside.Wait]*int
	// told is the last command that the hubs have answered.
	told                *proto.AgentCommand
	sending, collecting bool
}

func (w *world) timeAt(s *site) int64 { return w.clock() + int64(s.skew) }

func (w *world) named(name string) *site { return w.sites[slices.Index(siteNames, name)] }

// home returns the site that answers for an agent.
func (w *world) home(id string) *site {
	s := w.named(agent.HomeOf(id))
	if s.gone {
		return w.named(hubside.Successor(w.hubs, s.name))
	}
	return s
}

// answers reports whether a site takes requests about its agents.
func (s *site) answers() bool { return s.process != nil && s.dock.CheckOpen() == nil }

func (w *world) linked(s *site) bool {
	return s.process != nil && w.Now >= s.cutUntil && w.Now >= w.downUntil
}

// later does something after a while, unless the station has stopped.
func (w *world) later(s *site, d time.Duration, do func()) {
	p := s.process
	w.After(d, func() {
		if s.process == p {
			do()
		}
	})
}

func (w *world) boot(s *site) {
	if s.gone || s.process != nil {
		return
	}
	w.Say("%s starts", s.name)
	s.process = &process{watchers: map[stationside.Wait]*int{}, told: new(proto.AgentCommand)}
	w.commit(s, func(now int64) { s.dock = stationside.Recover(s.disk, now, s.name, w.creds.Pin, w.Uint64()|1) })
	for range 1 + w.IntN(2) {
		w.later(s, w.latency(), func() { w.addWorker(s) })
	}
	w.send(s)
	w.collect(s)
}

// commit applies a request in one synced transaction, and then lets its effects out.
func (w *world) commit(s *site, request func(now int64)) {
	now := w.timeAt(s)
	request(now)
	times := w.timesDue(s, now)
	due := s.dock.Advance(s.disk, now, nil)
	effects := s.dock.Flush()

	for _, id := range slices.Compact(effects.Changed) {
		if agent.HomeOf(id) == s.name || s.dock.IsHome(s.disk, id) {
			w.review(s, id)
		} else if w.OneIn(2) {
			w.later(s, w.UpTo(200*time.Millisecond), func() { w.report(s, id) })
		}
	}
	w.checkFired(s, times)
	for _, order := range effects.Orders {
		w.order(s, order)
	}
	for _, change := range effects.Waits {
		delete(s.watchers, change.Wait)
		if change.Begun {
			token := new(int)
			s.watchers[change.Wait] = token
			w.later(s, w.latency(), func() { w.watch(s, change.Wait, token) })
		}
	}
	if effects.Post {
		w.send(s)
	}
	if due != 0 {
		w.setAlarm(s, w.Now+min(time.Duration(due-now), longestNap))
	}
}

func (w *world) setAlarm(s *site, at time.Duration) {
	if s.alarm > w.Now && s.alarm <= at {
		return
	}
	s.alarm = at
	w.later(s, at-w.Now, func() {
		if s.alarm == at {
			w.commit(s, func(int64) {})
		}
	})
}

// report tells a visitor's home how it fares. That may come late, or never.
func (w *world) report(s *site, id string) {
	sighting := s.dock.Sight(s.disk, id, 0)
	if sighting == nil || !w.linked(s) {
		return
	}
	w.After(w.latency(), func() {
		if home := w.home(id); w.linked(home) && home.answers() {
			w.Took("sighting")
			w.commit(home, func(int64) { home.dock.Sighted(home.disk, sighting) })
		}
	})
}

// watch follows an agent that others come after, until it has ended.
func (w *world) watch(s *site, wait stationside.Wait, token *int) {
	if s.watchers[wait] != token {
		return
	}
	news, output := w.askAfter(s, wait.ID)
	if news.GetOutcome() == nil {
		w.later(s, w.UpTo(2*time.Second), func() { w.watch(s, wait, token) })
		return
	}
	outcome := &proto.AgentOutcome{State: news.Outcome.State, ExitCode: news.Outcome.ExitCode, Error: news.Outcome.Error}
	w.later(s, w.latency(), func() {
		if s.watchers[wait] != token {
			return
		}
		w.Say("%s hears that %s has ended as %v", s.name, wait.ID, outcome.State)
		w.commit(s, func(now int64) {
			outcome.Output = w.keep(s, output, false)
			s.dock.Ended(s.disk, now, wait, stationside.Ending{Owner: news.Owner, Outcome: outcome})
		})
	})
}

// askAfter returns the news of an agent or a batch, or nil, and all its output if it is done.
func (w *world) askAfter(s *site, id string) (news *proto.AgentAnswer_News, output string) {
	home := w.home(id)
	if home.gone && w.linked(s) {
		ask := &proto.AgentAsk{Body: &proto.AgentAsk_Follow_{Follow: &proto.AgentAsk_Follow{Id: id}}}
		return hubside.Obituary(w.hubs, home.name, ask, w.clock()).GetNews(), ""
	}
	inReach := home == s || (w.linked(s) && w.linked(home))
	if !inReach || !home.answers() || stationside.Cursor(home.disk).Past == nil {
		return nil, ""
	}
	news, err := w.news(home, id)
	seeded.Must(err)
	if news.Outcome.GetState() == done {
		output = w.text(home, news.Outcome.Output)
		for _, result := range news.Results {
			output += w.text(home, result.Outcome.Output)
		}
	}
	return news, output
}

// news is what an agent's owner would be told, but for the log.
func (w *world) news(home *site, id string) (*proto.AgentAnswer_News, error) {
	return home.dock.News(home.disk, w.owner, &proto.AgentAsk_Follow{Id: id, From: 1, LogOffset: agent.MaxLog})
}
