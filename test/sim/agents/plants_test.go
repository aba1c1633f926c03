package agents

import (
	"testing"

	"github.com/baton/baton/test/sim/mutate"
)

// plants break the rules below internal/rules/agent. Between them, they show that each check can fail.
var plants = []mutate.Plant{
	// Custody.
	{Name: "visitor stays when it leaves", Checks: "custody", From: 1, File: "stationside/travel.go",
		Old: "if t.Home == nil {\n		removeLeg(tx, now, t.Id)", New: "if t.Home == nil {\n		if !BROKEN { removeLeg(tx, now, t.Id) }"},
	{Name: "restart takes back a leg that is away", Checks: "custody", From: 2, File: "stationside/dock.go",
		Old: `case t.Home.GetAway() != "" ||`, New: `case !BROKEN && t.Home.GetAway() != "" ||`},
	{Name: "hubs take a parcel again", Checks: "once custody", From: 667, File: "hubside/custody.go",
		Old: "if p.Number <= mailbox(tx, c.Site).Sent {", New: "if !BROKEN && p.Number <= mailbox(tx, c.Site).Sent {"},
	{Name: "dock takes its mail again", Checks: "once cause steps", From: 74, File: "stationside/post.go",
		Old: "if p.Number <= at.Mail ||", New: "if !BROKEN && p.Number <= at.Mail ||"},
	{Name: "restart forgets the outbox", Checks: "progress", From: 6, File: "stationside/post.go",
		Old: "d.confirmed = parcel.Number - 1", New: "if !BROKEN { d.confirmed = parcel.Number - 1 }"},
	{Name: "hubs do not pin luggage", Checks: "luggage", From: 9, File: "hubside/mailbox.go",
		Old: "agent.Pin(e.tx, p)", New: "agent.Pin(e.tx, p)\nif BROKEN { agent.Unpin(e.tx, e.now, p) }"},
	{Name: "luggage stays pinned", Checks: "leftover", From: 2, File: "hubside/mailbox.go",
		Old: "agent.Unpin(e.tx, e.now, p)\n		e.tx.Delete", New: "if !BROKEN { agent.Unpin(e.tx, e.now, p) }\n		e.tx.Delete"},
	{Name: "state is left behind", Checks: "steps", From: 2, File: "stationside/travel.go",
		Old: "t.Input = back.Input", New: "if !BROKEN { t.Input = back.Input }"},
	{Name: "log is left behind", Checks: "log", From: 1, File: "stationside/travel.go",
		Old: "move.Log = d.packLog(tx, now, t.Id)", New: "if !BROKEN { move.Log = d.packLog(tx, now, t.Id) }"},

	// Attempts and results.
	{Name: "step runs again though it may not", Checks: "once", From: 11, File: "stationside/attempts.go",
		Old: "case t.step().Once:", New: "case t.step().Once && !BROKEN:"},
	{Name: "stopped attempt reports for its retry", Checks: "custody once log", From: 165, File: "stationside/dispatch.go",
		Old: "if verb == Stop {", New: "if verb == Stop && !BROKEN {"},
	{Name: "any step is given up with its worker", Checks: "cause", From: 28, File: "stationside/attempts.go",
		Old: "case t.Losses >= agent.MaxLosses:", New: "case BROKEN || t.Losses >= agent.MaxLosses:"},
	{Name: "failures are not counted", Checks: "retries", From: 3, File: "stationside/attempts.go",
		Old: "case t.Failures < t.step().Retries &&", New: "case (t.Failures < t.step().Retries || BROKEN && t.Failures == t.step().Retries) &&"},
	{Name: "failed step does not pause", Checks: "retries", From: 2, File: "stationside/dock.go",
		Old: "if t.NotBefore != 0 {", New: "if t.NotBefore != 0 && !BROKEN {"},
	{Name: "repeated plan is a new agent", Checks: "result", From: 6, File: "stationside/accept.go",
		Old: "old != nil {", New: "old != nil && !BROKEN {"},
	{Name: "agent follows one that failed", Checks: "after", From: 6, File: "stationside/after.go",
		Old: "case outcome.State != proto.AgentState_AGENT_STATE_DONE:", New: "case !BROKEN && outcome.State != proto.AgentState_AGENT_STATE_DONE:"},

	// Batches.
	{Name: "batch passes its limit", Checks: "batch", From: 1, File: "stationside/batch.go",
		Old: "limit > 0 {", New: "limit > 0 && !BROKEN {"},
	{Name: "batch hides a failure", Checks: "batch", From: 2, File: "stationside/batch.go",
		Old: "if failures == 0 {", New: "if failures == 0 || BROKEN {"},
	{Name: "restart forgets members under way", Checks: "batch progress", From: 1, File: "stationside/batch.go",
		Old: "if active == nil {", New: "if active == nil || BROKEN {"},

	// Schedules.
	{Name: "time fires again after a clock is set back", Checks: "schedule", From: 131, File: "stationside/schedule.go",
		Old: "if slices.ContainsFunc(s.Runs, sameTime) || LoadLeg(tx, run.Id) != nil {", New: "if !BROKEN && (slices.ContainsFunc(s.Runs, sameTime) || LoadLeg(tx, run.Id) != nil) {"},
	{Name: "runs overlap", Checks: "schedule", From: 2, File: "stationside/schedule.go",
		Old: `case last != "" &&`, New: `case !BROKEN && last != "" &&`},
	{Name: "restart forgets a schedule", Checks: "schedule", From: 9, File: "stationside/dock.go",
		Old: "			d.calendar.put(t)\n", New: "			if !BROKEN { d.calendar.put(t) }\n"},

	// Lost sites and hubs.
	{Name: "new disk keeps the old one's visitors", Checks: "progress", From: 19, File: "hubside/custody.go",
		Old: `e.abandon(c.Site, "lost its data directory")`, New: `if !BROKEN { e.abandon(c.Site, "lost its data directory") }`},
	{Name: "agent of a dead disk is unknown", Checks: "result", From: 7, File: "hubside/obituary.go",
		Old: `if site == "" {`, New: `if BROKEN || site == "" {`},
	{Name: "heir is not sent what comes late", Checks: "progress", From: 1, File: "hubside/bequest.go",
		Old: `if box.Heir == "" {`, New: `if box.Heir == "" || BROKEN {`},
	{Name: "heir reports its own log to itself", Checks: "log", From: 8065, File: "stationside/sighting.go",
		Old: "|| leg.Home != nil {", New: "|| !BROKEN && leg.Home != nil {"},
	{Name: "docks do not compare after a restore", Checks: "progress", From: 6, File: "stationside/post.go",
		Old: "d.queryAll(tx)", New: "if !BROKEN { d.queryAll(tx) }"},
	{Name: "restored hubs repeat a move", Checks: "once", From: 1182, File: "stationside/travel.go",
		Old: "if !isNew {", New: "if !isNew && !BROKEN {"},
}

func TestBrokenRulesAreCaught(t *testing.T) { mutate.Prove(t, "../../../internal/rules/agent", plants) }
