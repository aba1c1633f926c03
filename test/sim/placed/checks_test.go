package placed

import (
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/hubside"
	"github.com/baton/baton/test/sim/seeded"
)

// ledger is what the checks remember.
type ledger struct {
	names int

	holds  []*hold
	owners map[string]bool   // those that still want their kept holds
	fences map[string]uint64 // the highest of each lock

	// By incarnation: each group's entries, and the newest.
	histories map[uint64]map[uint64]string
	newest    map[uint64]uint64
	// places has each message's number in each incarnation.
	places  map[string]map[uint64]uint64
	refused []string // the messages that must reach their sender's inbox

	// By area: which logs write to it, and how the last one left it.
	writers map[string]map[*log]bool
	sealed  map[string]*image
	// planned has each state that a round was read from, by its version.
	planned map[route]map[uint64]*kv.Memory

	table *proto.Places // as last seen
}

func newLedger() ledger {
	return ledger{
		owners: map[string]bool{}, fences: map[string]uint64{},
		histories: map[uint64]map[uint64]string{}, newest: map[uint64]uint64{}, places: map[string]map[uint64]uint64{},
		writers: map[string]map[*log]bool{}, sealed: map[string]*image{}, planned: map[route]map[uint64]*kv.Memory{},
	}
}

func (w *world) newName(kind string) string {
	w.names++
	return fmt.Sprint(kind, w.names)
}

// rollBack is for a takeover or a restore, which may lose kept holds, and what a move had on its way.
func (w *world) rollBack() {
	w.rollbacks++
	clear(w.sealed)
	for _, h := range w.holds {
		h.shaky = h.shaky || h.owner != ""
	}
}

// hasHeard reports whether a site's log has had a table from the restored hubs, if there are any.
func (w *world) hasHeard(l *log) bool {
	table := place.Table(l.state)
	return table.Restored == place.Table(w.hubs.state).Restored && !slices.Contains(table.Unheard, l.name)
}

// believe checks a hold that a client has just been granted.
func (w *world) believe(h *hold) {
	w.say("hold %v, shaky %v", h, h.shaky)
	w.holds = slices.DeleteFunc(w.holds, func(other *hold) bool { return other.until <= w.now })
	if h.log != w.hubs && !h.log.link.alive() {
		w.took("grant at a site that is cut off")
	}
	for _, name := range h.names {
		if h.shaky {
			continue
		}
		for _, other := range w.holds {
			if !other.shaky && slices.Contains(other.names, name) {
				w.fail("exclusion", "%v was granted while %v was still trusted", h, other)
			}
		}
		if earlier := w.fences[name]; h.fence <= earlier {
			w.fail("fences", "%v came after the fence %d", h, earlier)
		}
		w.fences[name] = h.fence
	}
	w.holds = append(w.holds, h)
}

// checkAppended follows a command on a group, whose record was as before.
func (w *world) checkAppended(l *log, name string, before *proto.GroupRecord) {
	g := recordOf(l.state, name)
	from := uint64(1)
	if before.GetIncarnation() == g.GetIncarnation() {
		from = before.GetLast() + 1
	}
	if g.GetLast() < from {
		return
	}
	if l == w.hubs && w.inDoubt(name) {
		w.fail("lost", "the hubs ordered entry %d of %s, and will drop it when its site links", from, name)
	}
	life := g.Incarnation
	if from <= w.newest[life] {
		w.fail("history", "%v gave entry %d of %s, which had reached %d in that incarnation", l, from, name, w.newest[life])
	}
	w.newest[life] = g.Last
	if w.histories[life] == nil {
		w.histories[life] = map[uint64]string{}
	}
	appended := messages(l.state, g, from)
	for _, seq := range slices.Sorted(maps.Keys(appended)) {
		text := appended[seq]
		if w.places[text] == nil {
			w.places[text] = map[uint64]uint64{}
		}
		if first := w.places[text][life]; first != 0 && first != seq {
			w.fail("once", "%s is both entry %d and entry %d of %s", text, first, seq, name)
		}
		w.places[text][life] = seq
		w.histories[life][seq] = text
	}
}

// checkAnswer checks what a sender is told of a batch, and reports whether that was ordered.
func (w *world) checkAnswer(batch *proto.GroupSend, sent *proto.GroupSent) bool {
	text, _, _ := group.Unpack(batch.Packed)
	if sent.Error != nil {
		if w.rollbacks == 0 {
			w.fail("lost", "the sender of %s was told: %s", text, sent.Error.Message)
		}
		return false
	}
	outcome := sent.Outcomes[0]
	if outcome.Refusal != nil {
		if batch.Report {
			w.refused = append(w.refused, string(text))
		}
		return false
	}
	if !slices.Contains(slices.Collect(maps.Values(w.places[string(text)])), outcome.Seq) {
		w.fail("lost", "%s was acknowledged as entry %d, which it never was", text, outcome.Seq)
	}
	return true
}

func (w *world) notePlan(key route, version uint64, state *kv.Memory) {
	if w.planned[key] == nil {
		w.planned[key] = map[uint64]*kv.Memory{}
	}
	w.planned[key][version] = state
}

// checkCopy checks that a log's copy of a prefix, if it has one, is the state that its last round was read from.
func (w *world) checkCopy(l *log, prefix string) {
	s := place.StakeIn(l.state, prefix)
	c := s.GetCopy()
	if !seeded.Counts("copy") || s.GetState() != proto.Stake_COPY || (c.GetSource() == 0 && !c.GetWhole()) {
		return
	}
	source := w.planned[route{prefix, c.Source}][c.Version]
	if c.Source == 0 { // the hubs have what they last sent to the site
		sent := w.planned[route{prefix, place.Exact(place.Table(l.state), prefix).CameBy}]
		source = sent[slices.Max(slices.Collect(maps.Keys(sent)))]
	}
	if how := imageOf(l.state, prefix, c.Whole).differs(imageOf(source, prefix, c.Whole)); how != "" {
		w.fail("copy", "in the copy of %s at %v, %s", prefix, l, how)
	}
}

func writes(l *log, area string) bool {
	_, err := place.Writable(l.state, area)
	return err == nil && place.Certain(l.state) == nil
}

// checkStakes follows a command that may have changed a log's stakes.
func (w *world) checkStakes(l *log) {
	for _, area := range areas {
		if w.writers[area] == nil {
			w.writers[area] = map[*log]bool{w.hubs: true}
		}
		if now := writes(l, area); now != w.writers[area][l] {
			w.writers[area][l] = now
			w.checkHandOver(l, area, now)
		}
		var owners []*log
		for _, l := range w.logs {
			if w.writers[area][l] && !l.outlaw {
				owners = append(owners, l)
			}
		}
		if len(owners) > 1 {
			w.fail("owner", "%s is decided by each of %v", area, owners)
		}
	}
	if l == w.hubs {
		w.checkTable()
	}
}

// checkHandOver is for a log that has just opened an area, or closed it. One must open it as the last one sealed it.
func (w *world) checkHandOver(l *log, area string, opened bool) {
	s := place.StakeOf(l.state, area)
	sealed := w.sealed[area]
	switch {
	case opened:
		delete(w.sealed, area)
		if sealed == nil || l.outlaw {
			return
		}
		got := imageOf(l.state, area, true)
		if how := got.differs(*sealed); how != "" {
			w.fail("lost", "when %v opened %s, %s", l, area, how)
		}
		for _, what := range []string{"the hold", "the limit", "the force", "the cursor", "the key", "the retained"} {
			if got.has(what) {
				w.paths[what+" arrived"]++
			}
		}
	case s.GetState() == proto.Stake_SEALED && !l.outlaw && w.hasHeard(l) && s.Move > place.Table(w.hubs.state).Restored:
		w.sealed[area] = new(imageOf(l.state, area, true))
	case s.GetState() == proto.Stake_OUSTED && !w.gone:
		w.fail("lost", "%s was taken from %v, which nobody had declared gone", area, l)
	case s.GetState() == proto.Stake_OUSTED:
		w.took("site ousted")
	}
}

// checkTable follows each change of the hubs' table.
func (w *world) checkTable() {
	table := place.Table(w.hubs.state)
	for _, p := range table.Placements {
		if w.rollbacks == 0 && hubside.StateOf(w.hubs.state, p) == place.Lost {
			w.fail("status", "%s is listed as lost, so an admin would declare its site gone", p.Prefix)
		}
	}
	before := w.table
	if w.table = table; table.Revision == before.GetRevision() {
		return
	}
	w.say("table %v", table)
	for _, prefix := range slices.Compact(slices.Clone(prefixes)) {
		was, is := place.Exact(before, prefix), place.Exact(table, prefix)
		move := was.GetMove()
		switch {
		case was.GetSite() != is.GetSite():
			w.checkCopy(w.hubs, prefix)
			w.notePassage(was, is)
		case move != nil && is.GetMove() == nil:
			w.took("move undone in the phase " + move.Phase.String())
		case move.GetPhase() == is.GetMove().GetPhase():
			continue
		}
		w.spite(was.GetSite(), move.GetSite())
	}
}

func (w *world) notePassage(was, is *proto.Placement) {
	kind := func(site string) string {
		if site == place.Hubs {
			return "the hubs"
		}
		return "a site"
	}
	switch {
	case was.GetMove() != nil && was.Move.Site == is.GetSite():
		w.took("move from " + kind(was.Site) + " to " + kind(is.GetSite()))
	case is.GetFloor() != 0 && is.Site != place.Hubs && is.CameBy == 0:
		w.took("claim after a restore")
	}
}

// checkEnd checks that everything has settled.
func (w *world) checkEnd() {
	table := place.Table(w.hubs.state)
	for _, p := range table.Placements {
		if state := hubside.StateOf(w.hubs.state, p); state != place.Placed {
			w.fail("progress", "%s is still %s", p.Prefix, state)
		}
	}
	if len(table.Unheard) > 0 || lockhub.Quiet(w.hubs.state) {
		w.fail("progress", "the hubs grant nothing yet, and wait for %v", table.Unheard)
	}
	for _, area := range areas {
		owner := w.named(place.SiteOf(table, area))
		for _, l := range w.logs {
			if writes(l, area) != (l == owner) {
				w.fail("owner", "in the end %s is placed at %v, and whether %v decides it is %v", area, owner, l, writes(l, area))
			}
		}
		if err := place.Granting(owner.state, area); err != nil {
			w.fail("progress", "%v grants nothing under %s: %v", owner, area, err)
		}
		w.checkGroupsAtEnd(owner, area)
	}
	if w.rollbacks == 0 {
		w.checkInbox()
	}
}

func (w *world) checkGroupsAtEnd(owner *log, area string) {
	// After a claim the hubs start a new copy. Only a second loss can catch them without one.
	if recordOf(owner.state, area+lasting) == nil && w.rollbacks < 2 {
		w.fail("lost", "%s is gone", area+lasting)
	}
	for _, reach := range grouphub.Reaches(owner.state, area) {
		g := recordOf(owner.state, reach.Group)
		if g.Last < w.newest[g.Incarnation] {
			w.fail("lost", "%s ends at entry %d, and had reached %d", reach.Group, g.Last, w.newest[g.Incarnation])
		}
		found := messages(owner.state, g, 1)
		for seq := g.First; seq <= g.Last; seq++ {
			if want, known := w.histories[g.Incarnation][seq]; found[seq] == "" || (known && found[seq] != want) {
				w.fail("lost", "entry %d of %s is %q, and was %q", seq, reach.Group, found[seq], want)
			}
		}
	}
	// Only time changes a group once the traffic has stopped, and the copy may be a moment behind that.
	p := place.Find(place.Table(w.hubs.state), area)
	if owner == w.hubs || p.NoCopy {
		return
	}
	if ours, theirs := recordOf(owner.state, area+lasting), recordOf(w.hubs.state, area+lasting); ours.GetLast() != theirs.GetLast() {
		w.fail("progress", "the hubs' copy of %s ends at entry %d of %d", area+lasting, theirs.GetLast(), ours.GetLast())
	}
}

// checkInbox checks that each refusal has reached its sender's inbox once, whichever log made it.
func (w *world) checkInbox() {
	ref := group.Inbox(users[0])
	inbox := kv.Load[proto.GroupRecord](w.hubs.state, kv.Table("group/g").Text(ref.Realm).Text(ref.Name))
	times := map[string]int{}
	for _, text := range messages(w.hubs.state, inbox, 1) {
		times[text]++
	}
	for _, text := range w.refused {
		if times[text] != 1 {
			w.fail("letters", "the refusal of %s is in its sender's inbox %d times", text, times[text])
		}
	}
}
