package check

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/test/faults/history"
)

type (
	event  = history.Event
	events = []event
)

type example struct {
	name   string
	events events
	want   string // part of the finding, or empty for none
}

func judge(t *testing.T, check func(events) error, examples []example) {
	t.Helper()
	for _, x := range examples {
		if err := check(x.events); (err == nil) != (x.want == "") || (err != nil && !strings.Contains(err.Error(), x.want)) {
			t.Errorf("%s: got %v, want %q", x.name, err, x.want)
		}
	}
}

func held(id string, fence uint64, at, until time.Duration, mode history.Mode) event {
	return event{Kind: history.Held, Client: id, ID: id, Names: []string{"x"}, Fence: fence, At: at, Until: until, Mode: mode}
}

func releasing(id string, at time.Duration) event {
	return event{Kind: history.Releasing, Client: id, ID: id, At: at}
}

var alone, shared, pair, kept = history.Mode{}, history.Mode{Shared: true}, history.Mode{Limit: 2}, history.Mode{Kept: true}

func TestExclusion(t *testing.T) {
	first, second := held("a", 1, 10, 50, alone), held("b", 2, 30, 70, alone)
	stepped := event{Kind: history.Stepped, Client: "a", At: 9, Until: 20}
	set := second
	set.Names = []string{"w", "x"}
	var turns events
	for i := range time.Duration(window) {
		turns = append(turns, held(fmt.Sprint(i), 1, 10*i, 10*i+5, alone))
		turns[i].Asked = 10 * (i - 2)
	}
	judge(t, exclusion, []example{
		{"in turn", events{first, releasing("a", 20), second}, ""},
		{"overlap", events{first, second, releasing("a", 40)}, "at once: [a (fence 1, from 10 to 40) b"},
		{"a set overlaps", events{first, set}, "lock x"},
		{"a dead holder's promise", events{first, second}, "at once"},
		{"a paused holder's promise has run out", events{first, held("b", 2, 60, 90, alone), releasing("a", 80)}, ""},
		{"a step of its clock", events{first, stepped, second}, ""},
		{"a step before its look was reported", events{stepped, first, second}, ""},
		{"a look after the step", events{first, stepped, held("a", 1, 25, 50, alone), second}, "at once"},
		{"shared", events{held("a", 1, 10, 50, shared), held("b", 2, 30, 70, shared)}, ""},
		{"shared and exclusive", events{held("a", 1, 10, 50, shared), second}, "at once"},
		{"two of two", events{held("a", 1, 10, 50, pair), held("b", 2, 20, 50, pair)}, ""},
		{"three of two", events{held("a", 1, 10, 50, pair), held("b", 2, 20, 50, pair), held("c", 3, 30, 50, pair)}, "at once"},
		{"kept", events{held("a", 1, 10, 0, kept), stepped, second}, "at once"},
		{"kept, and its owner is back", events{held("a", 1, 10, 0, kept), {Kind: history.Started, Client: "a", At: 20}, second}, ""},
		{"a full window", turns, ""},
		{"across two windows", append(turns, held("late", 1, 10*window-8, 10*window, alone)), "late"},
	})
}

func TestFences(t *testing.T) {
	late, resumed := held("b", 1, 30, 70, shared), held("a", 2, 30, 0, kept)
	late.Asked, resumed.ID, resumed.Life = 20, "again", 1
	judge(t, fences, []example{
		{"rising", events{held("a", 1, 10, 20, alone), held("b", 9, 30, 40, alone)}, ""},
		{"falling", events{held("a", 2, 10, 20, alone), held("b", 1, 30, 40, alone)}, "lower fence"},
		{"reused", events{held("a", 2, 10, 20, alone), held("b", 2, 30, 40, alone)}, "one fence"},
		{"shared grants that crossed", events{held("a", 2, 10, 50, shared), held("b", 1, 30, 70, shared)}, ""},
		{"shared, and asked for later", events{held("a", 2, 10, 50, shared), late}, "lower fence"},
		{"a kept hold resumed", events{held("a", 2, 10, 0, kept), resumed}, ""},
	})
}

func TestStore(t *testing.T) {
	wrote := func(n uint64) event { return event{Kind: history.Wrote, Number: n} }
	judge(t, store, []example{
		{"a writer died unheard, and one was late", events{wrote(1), wrote(3), {Kind: history.Refused}}, ""},
		{"lost", events{wrote(1), wrote(2), wrote(2)}, "an update was lost"},
		{"a holder refused", events{{Kind: history.Refused, Trusted: true}}, "still held"},
	})
}

// read is a reader finding messages at consecutive places.
func read(client, reader string, from uint64, ids ...string) (list events) {
	for i, id := range ids {
		list = append(list, event{Kind: history.Read, Client: client, Reader: reader, Name: "g", Number: from + uint64(i), ID: id})
	}
	return list
}

func TestGroups(t *testing.T) {
	sent := events{{Kind: history.Started, Client: "s", Durable: true}}
	for life, ids := range [][]string{{"a1", "a2", "a3"}, {"b1"}} {
		for i, id := range ids {
			sent = append(sent, event{Kind: history.Sending, Client: "s", Life: life + 1, Name: "g", ID: id, Number: uint64(i + 1)})
		}
	}
	log := func(ids ...string) events { return slices.Concat(sent, read("r", history.ResumingReader, 1, ids...)) }
	good := append(log("", "a1", "a2", "b1"), event{Kind: history.Ordered, Name: "g", ID: "a2", Number: 3})
	again := func(reader string, from uint64, id string) events {
		return slices.Concat(good, read("q", reader, 1, "", "a1"), read("q", reader, from, id))
	}
	judge(t, order, []example{
		{"good", again(history.ResumingReader, 3, "a2"), ""},
		{"two orders", again(history.ResumingReader, 3, "b1"), "read both as"},
		{"a repeat", again(history.ResumingReader, 2, "a1"), "after entry 2"},
		{"a cursor's repeat", again(history.CursorReader, 2, "a1"), ""},
		{"a cursor's skip", again(history.CursorReader, 4, "b1"), "after entry 2"},
	})
	judge(t, once, []example{{"good", good, ""}, {"twice", log("a1", "a1"), "both entry 1 and entry 2"}, {"made up", log("z"), "nobody sent"}})
	judge(t, delivery, []example{
		{"good", good, ""},
		{"not at its place", append(log("a1", "b1"), event{Kind: history.Ordered, Name: "g", ID: "a2", Number: 2}), "was given entry 2"},
		{"a hole", log("a1", "a3"), "follows its message 1"},
		{"lives out of order", log("a1", "b1", "a2"), "later life"},
		{"lives with no state", log("a1", "b1", "a2")[1:], ""},
	})
}

func TestAuctions(t *testing.T) {
	// It is unsigned, so whatever agrees with it fails only at the replay.
	const replay = "not an auction's record"
	record := event{Kind: history.Exported, Name: "s", Text: "any", Record: `
		{"step":3,"kind":"bid","signer":"a","lot":"1","amount":"2.50","outcome":"leading"}
		{"kind":"result","lot":"1","status":"sold","paddle":1001,"price":"1.00"}`}
	bid := func(step uint64, amount int64) event {
		return event{Kind: history.Bid, Client: "a", ID: "b", Name: "s", Lot: "1", Amount: amount, Number: step, Text: "leading"}
	}
	result := func(price int64) event {
		return event{Kind: history.Result, Name: "s", Lot: "1", Text: "sold", Number: 1001, Amount: price}
	}
	judge(t, results, []example{{"the same", events{record, result(100)}, replay}, {"another price", events{record, result(150)}, "saw lot 1"}})
	judge(t, receipts, []example{
		{"the same", events{bid(3, 250), bid(3, 250), record}, replay},
		{"two answers", events{bid(3, 250), bid(4, 250), record}, "and then as step 4"},
		{"dropped", events{bid(3, 900), record}, "the record has"},
	})
}

func TestAgents(t *testing.T) {
	agent := func(shape string, rest ...event) events {
		return append(events{{Kind: history.Submitted, Name: shape, Names: []string{"a site1", "b site2"}}}, rest...)
	}
	end := func(state, output string) event { return event{Kind: history.Ended, Name: state, Text: output} }
	done, ran := end("done", "a site1 7\nb site2 8\n"), event{Kind: history.Ran}
	judge(t, agents, []example{
		{"good", agent(history.Itinerary, ran, ran, ran, done, done), ""},
		{"two outputs", agent(history.Itinerary, done, end("done", "a site1 7\nb site2 9\n")), "and then as done"},
		{"a step twice in the state", agent(history.Itinerary, end("done", "a site1 7\na site1 6\nb site2 8\n")), "ended as done"},
		{"cancelled", agent(history.Plain, event{Kind: history.Cancelling}, end("cancelled", "")), ""},
		{"cancelled by nobody", agent(history.Plain, end("cancelled", "")), "ended as cancelled"},
		{"lost without cause", agent(history.Plain, end("lost", "")), "ended as lost"},
		{"once, twice", agent(history.Once, ran, ran), "ran 2 times"},
		{"merged", agent(history.Cloned, end("done", `{"text":"a site1 7\n"}`+"\n"+`{"error":"b was cut short"}`+"\nmerge site1 9\n")), ""},
		{"a clone missing", agent(history.Cloned, end("done", `{"text":"a site1 7\n"}`+"\nmerge site1 9\n")), "ended as done"},
	})
}

func TestOnlyAStationThatLeavesExcusesALoss(t *testing.T) {
	submitted := func(home string, asked time.Duration) event {
		return event{Kind: history.Submitted, ID: "j@" + home, Name: history.Failing, Asked: asked}
	}
	failed := func(home string) event { return event{Kind: history.Ended, ID: "j@" + home, Name: "failed", Number: 3} }
	lost := func(home string) event {
		return event{Kind: history.Ended, ID: "j@" + home, Name: "lost", Why: "the station wh lost its data directory"}
	}
	gone := func(home string) event {
		e := lost(home)
		e.Why += ", and " + resultGone
		return e
	}
	leaving, replaced := event{Kind: history.Leaving, Name: "wh", At: 10}, event{Kind: history.Replaced, Name: "wh", At: 20}
	judge(t, agents, []example{
		{"with its disk", events{submitted("lab", 5), leaving, replaced, lost("lab")}, ""},
		{"its result too", events{submitted("wh", 5), failed("wh"), leaving, gone("wh")}, ""},
		{"a result that it had inherited", events{submitted("lab", 5), failed("lab"), leaving, gone("lab")}, ""},
		{"a result that is kept elsewhere", events{submitted("lab", 5), failed("lab"), leaving, lost("lab")}, "and then as lost"},
		{"begun afterwards", events{leaving, replaced, submitted("wh", 30), lost("wh")}, "ended as lost"},
		{"another station", events{submitted("wh", 5), {Kind: history.Leaving, Name: "w"}, lost("wh")}, "ended as lost"},
		{"a hub that may be an heir", events{submitted("w", 5), {Kind: history.Leaving, Name: "w"}, {Kind: history.Removing, Name: "wh"}, gone("w")}, ""},
		{"a hub that is no heir", events{submitted("w", 5), {Kind: history.Removing, Name: "wh"}, gone("w")}, "ended as lost"},
	})

	stored := events{{Kind: history.Sending, Client: "c", Life: 1, ID: "m"}, {Kind: history.Stored, ID: "m"}}
	reborn := event{Kind: history.Started, Client: "c", Life: 2}
	for name, x := range map[string]struct {
		events  events
		missing int
	}{
		"both copies are gone":    {slices.Concat(stored, events{leaving, reborn}), 0},
		"its sender lives":        {slices.Concat(stored, events{leaving}), 1},
		"its sender has its disk": {slices.Concat(stored, events{leaving, {Kind: history.Started, Client: "c", Life: 2, Durable: true}}), 1},
		"it was stored later":     {slices.Concat(events{leaving, replaced}, stored, events{reborn}), 1},
	} {
		if got := Missing(x.events, 100, nil); len(got) != x.missing {
			t.Errorf("%s: these are missing: %q", name, got)
		}
	}
}

func TestMissing(t *testing.T) {
	const calm = 100
	fresh := held("c", 2, 130, 140, alone)
	fresh.Asked = 120
	past := events{{Kind: history.Sending, ID: "m"}, {Kind: history.Stored, ID: "m"}, {Kind: history.Submitted, ID: "j"}, {Kind: history.Opened, Name: "s"}, held("c", 1, 110, 120, alone)}
	duties := []string{"c's exclusive hold"}
	if got, want := Missing(past, calm, duties), append(duties, "the end of the agent j", "the message m", "the record of s"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := Missing(append(past, fresh, event{Kind: history.Read, ID: "m"}, event{Kind: history.Ended, ID: "j"}, event{Kind: history.Exported, Name: "s"}), calm, duties); len(got) > 0 {
		t.Errorf("got %q, want nothing", got)
	}
}

func TestOnlyWorkOnTheSitesOwnNamesCountsWhileItIsAlone(t *testing.T) {
	const duty = "c's exclusive hold under wh/"
	hold := func(name string, asked time.Duration) events {
		return events{{Kind: history.Held, Client: "c", Names: []string{name}, Asked: asked, At: 130}, {Kind: history.Stored, ID: "for the hubs"}}
	}
	for _, x := range []struct {
		events events
		done   bool
	}{{hold("wh/door", 120), true}, {hold("door", 120), false}, {hold("wh/door", 90), false}} {
		undone := UndoneAlone(x.events, 100, "c")
		if slices.Contains(undone, duty) == x.done || slices.Contains(undone, "the message for the hubs") {
			t.Errorf("after %+v, these are undone: %q", x.events[0], undone)
		}
	}
}

func TestCoverageCountsEachHoldOnceAndOnlyUnderFaults(t *testing.T) {
	err := Coverage(events{held("a", 1, 10, 20, alone), held("a", 1, 15, 25, alone), held("b", 2, 200, 210, alone)}, 100, time.Minute)
	if err == nil || !strings.Contains(err.Error(), "must do 3 operations under the faults (exclusive hold: 1,") {
		t.Errorf("got %v", err)
	}
}

func TestARampCountsForCoverageButDoesNoDuty(t *testing.T) {
	ramp := held("a", 1, 10, 0, kept)
	ramp.Names, ramp.Asked = []string{history.Ramp}, 5
	if err := Coverage(events{ramp}, 100, time.Minute); err == nil || !strings.Contains(err.Error(), " kept hold: 1,") {
		t.Errorf("got %v", err)
	}
	const duty = "a's kept hold"
	lane := ramp
	lane.Names = []string{"lane"}
	if !slices.Contains(Missing(events{ramp}, 1, []string{duty}), duty) {
		t.Error("the ramp did the duty")
	}
	if slices.Contains(Missing(events{lane}, 1, []string{duty}), duty) {
		t.Error("the lane did not do the duty")
	}
}
