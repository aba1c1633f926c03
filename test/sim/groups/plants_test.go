package groups

import (
	"testing"

	"github.com/baton/baton/test/sim/mutate"
)

// plants break the rules below internal/rules/group. Between them, they show that each check can fail.
var plants = []mutate.Plant{
	// The outbox.
	{Name: "later stream does not wait", Checks: "order", From: 2, File: "clientside/link.go",
		Old: "if !s.leads() ||", New: "if !BROKEN && !s.leads() ||"},
	{Name: "message is not noted", Checks: "lost", From: 1, File: "clientside/outbox.go",
		Old: "	o.noteFrom(s, s.last())\n", New: "	if !BROKEN { o.noteFrom(s, s.last()) }\n"},
	{Name: "message that has left is taken back", Checks: "answer", From: 1, File: "clientside/link.go",
		Old: "exposed := max(s.exposed, s.pinned, s.confirmed)", New: "exposed := max(s.exposed, s.pinned, s.confirmed)\nif BROKEN { exposed = s.confirmed }"},
	{Name: "batch that is sent back stays unsent", Checks: "progress", From: 5, File: "clientside/link.go",
		Old: "s.lanes[toHubs].sent = 0", New: "if !BROKEN { s.lanes[toHubs].sent = 0 }"},
	{Name: "any spell parks a stream", Checks: "order", From: 52, File: "clientside/outlook.go",
		Old: "s.spell == s.queue.spell }", New: "(s.spell == s.queue.spell || BROKEN && s.queue.spell != \"\") }"},

	// The spool.
	{Name: "new disk goes on with the old spell", Checks: "order", From: 2437, File: "stationside/spool_spell.go",
		Old: "return fmt.Sprintf(", New: "if BROKEN { return p.Station }\nreturn fmt.Sprintf("},
	{Name: "spool drops a batch that is put off", Checks: "lost", From: 1, File: "stationside/spool_deliver.go",
		Old: "if sent.Resend {", New: "if sent.Resend && !BROKEN {"},
	{Name: "spool lets an instance overtake", Checks: "order", From: 26, File: "stationside/spool_deliver.go",
		Old: "if in == e.instance {", New: "if in == e.instance || BROKEN {"},
	{Name: "spool names only the nearest instance", Checks: "order", From: 3089, File: "stationside/spool_deliver.go",
		Old: "	return places\n", New: "	if BROKEN && len(places) > 1 { return places[len(places)-1:] }\n	return places\n"},

	// Ordering.
	{Name: "stream is forgotten", Checks: "once", From: 1, File: "hubside/stream.go",
		Old: "if s.GroupStream == nil {", New: "if s.GroupStream == nil || BROKEN && len(s.Outcomes) > 0 && s.Outcomes[0].First == 1 {"},
	{Name: "key is forgotten", Checks: "once", From: 1, File: "hubside/key.go",
		Old: "case old == nil:", New: "case old == nil || BROKEN:"},
	{Name: "number is given twice", Checks: "history", From: 1, File: "hubside/group.go",
		Old: "	g.Last = block.Last\n", New: "	g.Last = block.Last\nif BROKEN { g.Last = block.First }\n"},
	{Name: "outcomes with a gap are joined", Checks: "answer", From: 1, File: "hubside/stream.go",
		Old: "(refusal != nil || group.SeqOf", New: "(BROKEN || refusal != nil || group.SeqOf"},
	{Name: "sender need not be a member", Checks: "members", From: 1, File: "hubside/send.go",
		Old: "if !g.ref.BuiltIn() {", New: "if !g.ref.BuiltIn() && !BROKEN {"},
	{Name: "expectation of an older entry is met", Checks: "expect", From: 1, File: "hubside/send.go",
		Old: "if *send.Expect == g.Last {", New: "if *send.Expect == g.Last || BROKEN {"},
	{Name: "refusal is not reported", Checks: "lost", From: 1, File: "hubside/send.go",
		Old: "		if refusal != nil {\n", New: "		if refusal != nil && !BROKEN {\n"},
	{Name: "refusal is reported again", Checks: "inbox", From: 1, File: "hubside/send_refused.go",
		Old: "|| o.Reported ||", New: "|| o.Reported && !BROKEN ||"},
	{Name: "refusal that nobody heard is not reported", Checks: "lost", From: 9, File: "hubside/send.go",
		Old: "w.reportRepeats(s, send, last)", New: "if !BROKEN { w.reportRepeats(s, send, last) }"},

	// Deletes and restores.
	{Name: "message enters the next group of its name", Checks: "deleted", From: 1, File: "hubside/send_late.go",
		Old: "if dated && w.writtenBefore(", New: "if !BROKEN && dated && w.writtenBefore("},
	{Name: "prompt message takes older ones into the next group", Checks: "deleted", From: 6348, File: "hubside/send_late.go",
		Old: "dated := send.Written != 0 ||", New: "dated := !BROKEN && send.Written != 0 ||"},
	{Name: "expectation outlives a restore", Checks: "expect", From: 18, File: "hubside/send_late.go",
		Old: "if send.Expect != nil && w.writtenBefore(", New: "if !BROKEN && send.Expect != nil && w.writtenBefore("},
	{Name: "refusal after a restore uses no counter", Checks: "inbox", From: 87, File: "hubside/send_late.go",
		Old: "if answered > s.Last &&", New: "if answered > s.Last && !(BROKEN && send.Expect != nil) &&"},
	{Name: "restore refuses stored messages", Checks: "refusal", From: 2, File: "hubside/send_late.go",
		Old: "if sameGroup &&", New: "if !BROKEN && sameGroup &&"},
	{Name: "restore keeps incarnations", Checks: "history", From: 2, File: "hubside/group.go",
		Old: "if isCopy(w.tx, g.ref) {", New: "if BROKEN || isCopy(w.tx, g.ref) {"},

	// Expiry, retention and retained messages.
	{Name: "expired message is ordered", Checks: "expiry", From: 1, File: "hubside/send_screen.go",
		Old: "if life != 0 &&", New: "if !BROKEN && life != 0 &&"},
	{Name: "expired message is read", Checks: "expiry", From: 1, File: "stationside/sieve.go",
		Old: "case group.Expired(", New: "case !BROKEN && group.Expired("},
	{Name: "one entry too many is trimmed", Checks: "retention", From: 1, File: "hubside/retention.go",
		Old: "tooLarge := ", New: "if BROKEN { tooMany = count > 0 && g.Last+1-g.First >= count }\ntooLarge := "},
	{Name: "old entries stay", Checks: "retention", From: 4, File: "hubside/retention.go",
		Old: "tooOld := expiry != 0 &&", New: "tooOld := !BROKEN && expiry != 0 &&"},
	{Name: "topic is not cleared", Checks: "retained", From: 1, File: "hubside/retained.go",
		Old: "w.dropRetained(g, label.Topic)", New: "if !BROKEN { w.dropRetained(g, label.Topic) }"},
	{Name: "retained message goes with its entry", Checks: "retained", From: 3, File: "hubside/retained_read.go",
		Old: "case !readable.Has(name):", New: "case !readable.Has(name) || BROKEN && kept.Seq < g.First:"},

	// The hubs' copy.
	{Name: "site trims what the hubs lack", Checks: "copy", From: 3, File: "hubside/placed.go",
		Old: "if w.trimsUncopied ||", New: "if BROKEN || w.trimsUncopied ||"},
	{Name: "cursors stay behind in a move", Checks: "cursor", From: 33, File: "hubside/carried.go",
		Old: "rest, ok := bytes.CutPrefix(key, table.key)", New: "rest, ok := bytes.CutPrefix(key, table.key)\nif BROKEN && bytes.Equal(table.key, marks) { continue }"},

	// Readers.
	{Name: "trimmed entries leave no gap", Checks: "read", From: 2, File: "hubside/read.go",
		Old: "if next < g.First && next <= last {", New: "if !BROKEN && next < g.First && next <= last {"},
	{Name: "newcomer reads what came before it", Checks: "members", From: 1, File: "hubside/read.go",
		Old: "if !g.History {", New: "if !g.History && !BROKEN {"},
	{Name: "sleeper misses its topic", Checks: "read", From: 11, File: "stationside/dormitory.go",
		Old: "d.byTopic.Find(label.Topic, wake)", New: "if !BROKEN { d.byTopic.Find(label.Topic, wake) }"},
	{Name: "late move takes a cursor back", Checks: "cursor", From: 159, File: "hubside/mark.go",
		Old: "kept.Cursor.Next = max(", New: "if BROKEN { kept.Cursor.Next = 0 }\nkept.Cursor.Next = max("},
	{Name: "cursor goes on in the next group", Checks: "cursor", From: 1, File: "hubside/mark.go",
		Old: "		return kept, err\n", New: "		if BROKEN { err = nil }\n		return kept, err\n"},
}

func TestBrokenRulesAreCaught(t *testing.T) { mutate.Prove(t, "../../../internal/rules/group", plants) }
