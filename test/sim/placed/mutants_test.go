package placed

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/test/sim/mutate"
)

// mutant is one way to break a rule. Its name starts with the rule's number.
type mutant struct {
	name  string
	harms string // the checks that may catch it
	// from is a seed that catches it. If the rules change so that it no longer does, later ones are tried.
	from uint64
	// In this file below internal/rules, old occurs once and becomes new, in which BROKEN is true for this mutant alone.
	file, old, new string
}

// scripted says that a scenario catches a mutant.
const scripted = 0

var mutants = []mutant{
	{"1 sealed log takes writes", "owner lost history", 1, "place/stake.go",
		"case s.GetState() == proto.Stake_OPEN ||", "case BROKEN && s.GetState() == proto.Stake_SEALED || s.GetState() == proto.Stake_OPEN ||"},
	{"1 hubs write to their copy", "copy history", 1, "group/hubside/placed.go",
		"	shared := stake.GetShare() == proto.Stake_WHOLE ||", "	if BROKEN && place.Self(w.tx) == place.Hubs && stake != nil && stake.State == proto.Stake_COPY { return nil }\n	shared := stake.GetShare() == proto.Stake_WHOLE ||"},
	{"2 draining log grants", "exclusion progress", 6, "place/stake.go",
		"		case s.GetState() == proto.Stake_DRAINING:", "		case !BROKEN && s.GetState() == proto.Stake_DRAINING:"},
	{"2 quiet log grants", "exclusion", 55, "place/stake.go",
		"case s.GetQuiet() != 0:", "case !BROKEN && s.GetQuiet() != 0:"},
	{"3 log seals over holds", "exclusion", 1, "place/logside/log.go",
		"len(told.Holds) == 0 &&", "(BROKEN || len(told.Holds) == 0) &&"},
	{"3 loan is not a hold", "exclusion", 4, "lock/hubside/placed.go",
		"(recorded || l.Loan != nil)", "(recorded || !BROKEN && l.Loan != nil)"},
	{"3 sealed site gives up", "owner", 8, "place/logside/site.go",
		"if s.GetState() != proto.Stake_DRAINING ||", "if s.GetState() != proto.Stake_DRAINING && !(BROKEN && s.GetState() == proto.Stake_SEALED) ||"},
	{"4 log seals while it is quiet", "exclusion", 35, "place/logside/log.go",
		" told.Quiet == 0", " (BROKEN || told.Quiet == 0)"},
	{"4 quiet is only the TTL", "exclusion", 30, "lock/hubside/placed.go",
		"			e.drop(c, fault.Lost", "			if BROKEN { trust = time.Duration(e.lease(c.Askers[0].Client).GetTtl()) }\n			e.drop(c, fault.Lost"},
	{"4 quiet is timed from before it began", "exclusion", 45, "place/logside/log.go",
		"if !known {", "if !known && !BROKEN {"},
	{"5 counter stays behind", "fences", 1, "place/logside/copy.go",
		"lockhub.RaiseCounter(l.Tx, ship.Fences)", "if !BROKEN { lockhub.RaiseCounter(l.Tx, ship.Fences) }"},
	{"5 no round follows the seal", "fences", scripted, "place/logside/log.go",
		"place.Touch(l.Tx, s.Prefix) // for a last round", "if !BROKEN { place.Touch(l.Tx, s.Prefix) } // for a last round"},
	{"6 hubs wait only for the source", "lost fences", 5, "place/hubside/move.go",
		"heirHasAll := !toSite ||", "heirHasAll := BROKEN || !toSite ||"},
	{"6 hubs do not wait for the seal", "owner lost", 1, "place/hubside/move.go",
		"from.Sent &&", "(BROKEN || from.Sent) &&"},
	{"6 heir opens after an undone move", "owner", 2, "place/logside/site.go",
		"case p.GetSite() == place.Self(l.Tx) &&", "case BROKEN && p != nil && s.Copy.GetSource() == s.Move || p.GetSite() == place.Self(l.Tx) &&"},
	{"6 site follows an old table", "owner lost", 5, "place/logside/site.go",
		"if body.Follow.Revision >=", "if BROKEN || body.Follow.Revision >="},
	{"6 old report counts as a loss", "status", 35, "place/hubside/view.go",
		"reportOf(r, p.Site).GetKnows() < p.Epoch", "reportOf(r, p.Site).GetKnows() < p.Epoch && (!BROKEN || s.GetMove() == p.CameBy)"},
	{"7 counter goes on from the copy", "fences", 261, "place/hubside/order.go",
		"lockhub.RaiseCounter(h.Tx, uint64(h.Stamp))", "if !BROKEN { lockhub.RaiseCounter(h.Tx, uint64(h.Stamp)) }"},
	{"7 hubs grant at once", "exclusion", 83, "place/hubside/order.go",
		"h.Hush(s, quiet)", "if !BROKEN { h.Hush(s, quiet) }"},
	{"7 groups keep their incarnations", "history", 2, "place/hubside/order.go",
		"h.Adopt(s, p.Epoch, true)", "h.Adopt(s, p.Epoch, !BROKEN)"},
	{"7 ousted site goes on", "owner", 2, "place/logside/site.go",
		"	l.Close(s, proto.Stake_OUSTED)", "	if BROKEN { return }\n	l.Close(s, proto.Stake_OUSTED)"},
	{"8 claim is ignored", "owner lost", 5, "place/hubside/restore.go",
		"if lost(s.Epoch) &&", "if !BROKEN && lost(s.Epoch) &&"},
	{"8 older claim wins", "owner lost", 47, "place/hubside/restore.go",
		"p.Epoch >= claim.Epoch {", "!BROKEN && p.Epoch >= claim.Epoch {"},
	{"8 hubs outrank a claim", "owner lost", scripted, "place/hubside/restore.go",
		"overlaps(p) && p.Site != place.Hubs &&", "overlaps(p) && (BROKEN || p.Site != place.Hubs) &&"},
	{"8 prefix is placed before all are heard", "owner lost", 29, "place/hubside/order.go",
		"doubt != nil {", "!BROKEN && doubt != nil {"},
	{"8 hubs grant before all are heard", "exclusion fences", scripted, "lock/hubside/restore.go",
		"if place.Certain(e.tx) != nil {", "if !BROKEN && place.Certain(e.tx) != nil {"},
	{"8 hubs order before all are heard", "lost", 1, "group/hubside/placed.go",
		"	return place.Certain(w.tx)", "	if BROKEN { return nil }\n	return place.Certain(w.tx)"},
	{"8 site that the backup lacks is not awaited", "owner", scripted, "place/hubside/restore.go",
		"if lost(p.Epoch) &&", "if !BROKEN && lost(p.Epoch) &&"},
	{"8 hubs go on without a site at once", "exclusion", scripted, "place/hubside/restore.go",
		"{ h.Locks.Delay(time.Duration(kv.Number(h.Tx, lockDelay))) }", "{ if !BROKEN { h.Locks.Delay(time.Duration(kv.Number(h.Tx, lockDelay))) } }"},
	{"8 first claim drops what the backup had", "lost", scripted, "place/hubside/restore.go",
		"if len(table.Unheard) == 0 {\n", "if BROKEN || len(table.Unheard) == 0 {\n"},
	{"8 sealed site does not wait", "owner", 8, "place/logside/log.go",
		"if len(table.Unheard) > 0 {", "if !BROKEN && len(table.Unheard) > 0 {"},
	{"8 sealed site goes on as before", "history exclusion", 8, "place/logside/log.go",
		"			l.takeBack(s)", "			if !BROKEN { l.takeBack(s) }"},
	{"8 site ignores the floor", "fences", scripted, "place/logside/site.go",
		"lockhub.RaiseCounter(l.Tx, p.Floor)", "if !BROKEN { lockhub.RaiseCounter(l.Tx, p.Floor) }"},
	{"8 prefix that left is not taken back", "progress owner", scripted, "place/hubside/restore.go",
		"if hasLeft(s, p) &&", "if !BROKEN && hasLeft(s, p) &&"},
	{"8 second restore forgets the first", "owner lost", scripted, "place/hubside/restore.go",
		"if len(table.Unheard) == 0 { //", "if BROKEN || len(table.Unheard) == 0 { //"},
	{"8 incarnation that was lost is given again", "lost history", scripted, "group/hubside/group.go",
		"last > uint64(w.stamp) {", "!BROKEN && last > uint64(w.stamp) {"},
	{"9 part is taken out of turn", "copy", 1, "place/logside/copy.go",
		"ship.Part != c.Parts {", "!BROKEN && ship.Part != c.Parts {"},
	{"9 late round is taken", "copy", 1, "place/logside/copy.go",
		"if had || repeat {", "if BROKEN && had && ship.Part == 0 { c.Version = ship.Base; had = false }\n	if had || repeat {"},
	{"9 full round clears nothing", "copy", 1, "place/logside/copy.go",
		"	if ship.Full {", "	if ship.Full && !BROKEN {"},
	{"9 deletion is not listed", "copy", 1, "group/hubside/placed.go",
		"t.shares(table) &&", "!BROKEN && t.shares(table) &&"},
	{"9 keys are not carried", "copy", 1, "group/hubside/carried.go",
		"if table.about == traffic && !whole {", "if table.about == traffic && !whole || BROKEN && bytes.Equal(table.key, keys) {"},
	{"9 hold that has ended is still stowed", "copy lost", 13, "lock/hubside/carried.go",
		"Unstow(e.tx, prefix) //", "if !BROKEN { Unstow(e.tx, prefix) } //"},
	{"10 letter is delivered again", "letters", 11, "group/hubside/letters.go",
		"if letter.Number <=", "if !BROKEN && letter.Number <="},
	{"12 old copy goes on", "fences", scripted, "place/logside/tally.go",
		"		l.outdate()", "		if !BROKEN { l.outdate() }"},
	{"12 old copy reopens", "fences", scripted, "place/logside/site.go",
		"case s.Outdated:", "case !BROKEN && s.Outdated:"},
	{"12 old heir opens", "fences lost", scripted, "place/logside/tally.go",
		"			l.Discard(s)", "			if !BROKEN { l.Discard(s) }"},
}

var verdict = regexp.MustCompile(`(?:seed \d+|the scenario) fails (\w+): .*`)

func TestBrokenRulesAreCaught(t *testing.T) {
	sources := mutate.Sources{}
	for _, m := range mutants {
		sources.Patch(t, m.name, filepath.Join("../../../internal/rules", m.file), m.old, m.new)
	}
	binary := sources.Build(t)
	if out, err := binary.Run(t, "", "-test.run=^(TestSeeds|TestScenarios)$", fmt.Sprint("-seeds=", len(plots))); err != nil {
		t.Fatalf("with nothing broken: %v\n%s", err, out)
	}
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			test := "-test.run=^TestSeeds$"
			if m.from == scripted {
				test = "-test.run=^TestScenarios$"
			}
			out, err := binary.Run(t, m.name, test, "-test.cpu=1", "-harm="+m.harms, fmt.Sprint("-from=", m.from), "-seeds=2000")
			found := verdict.FindSubmatch(out)
			if err == nil || found == nil || !slices.Contains(strings.Fields(m.harms), string(found[1])) {
				t.Fatalf("want a failure of one of the checks %q, and got %v\n%.500s", m.harms, err, out)
			}
			t.Logf("%.200s", found[0])
		})
	}
}
