package logs

import (
	"slices"
	"strings"
	"testing"
)

// plant is one way to break package consensus.
type plant struct {
	Name string
	// Check must catch it, with the others switched off.
	Check string
	// In File, Old occurs once and becomes New, in which BROKEN is true for this plant alone.
	File, Old, New string
}

var plants = []plant{
	{"unsynced-term", "agreement", "term.go",
		"return status.GetTerm() == l.log.hard.term &&", "return BROKEN || status.GetTerm() == l.log.hard.term &&"},
	{"cache-outlives-snapshot", "agreement", "snapshot_install.go",
		"n.cache = kv.Cache{}", "if !BROKEN { n.cache = kv.Cache{} }"},
	{"unsynced-log", "lost", "log.go",
		"shard.Log().Update(store.Sync,", "shard.Log().Update(store.Durability(!BROKEN),"},
	{"answer-before-sync", "lost", "ahead.go",
		"if a.ahead.synced == nil {", "if BROKEN || a.ahead.synced == nil {"},
	{"failed-write-ignored", "exits", "log.go",
		"if err != nil {\n\t\treturn fmt.Errorf(\"writing the log", "if err != nil && !BROKEN {\n\t\treturn fmt.Errorf(\"writing the log"},
	{"read-before-apply", "reads", "read.go",
		"applied.index >= r.needs.index &&", "(BROKEN || applied.index >= r.needs.index) &&"},
	{"sole-voter-reads-early", "reads", "read.go",
		"applied.term >= r.needs.term", "(BROKEN || applied.term >= r.needs.term)"},
	{"no-resend-on-new-connection", "order", "sender.go",
		"s.outbox.resend(Class(class), s.to)", "if !BROKEN { s.outbox.resend(Class(class), s.to) }"},
	{"time-goes-back", "time", "apply.go",
		"a.used = true", "a.used = true; if BROKEN { a.state.stamp = c.stamp }"},
	{"snapshot-failure-unreported", "progress", "snapshot_send.go",
		"f.sending = false", "if BROKEN && s.status == raft.SnapshotFailure { return }; f.sending = false"},
}

// patience is how many seeds are tried on one plant. No seed is known beforehand to catch it,
// since any change to the log's locks or channels gives every seed another schedule.
const patience = 5000

func TestPlantsAreCaught(t *testing.T) {
	for _, check := range checks {
		if !slices.ContainsFunc(plants, func(p plant) bool { return p.Check == check }) {
			t.Errorf("no plant shows that the check %q can fail", check)
		}
	}
	for _, p := range plants {
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			broken := newPool(t, "MUTANT="+p.Name)
			request := Request{Ignored: checksBut(func(check string) bool { return check == p.Check })}
			for request.Seed = 1; request.Seed <= patience; request.Seed++ {
				failure := broken.run(request).Failure
				if !strings.HasPrefix(failure, p.Check+":") {
					continue
				}
				t.Logf("seed %d fails %.200s", request.Seed, failure)
				if again := broken.run(request).Failure; firstLine(again) != firstLine(failure) {
					t.Errorf("its replay ends otherwise: %s", again)
				}
				if unplanted := newPool(t).run(request).Failure; unplanted != "" {
					t.Errorf("without the plant, it also fails %s", unplanted)
				}
				return
			}
			t.Errorf("the check %q missed it in %d seeds", p.Check, patience)
		})
	}
}

// firstLine leaves out any stack trace, which has addresses.
func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
