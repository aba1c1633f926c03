package sim

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/test/sim/mutate"
)

// patch replaces text that occurs exactly once in a file below internal/rules/lock.
// In the new text, BROKEN is true only when that mutant has been chosen.
type patch struct{ file, old, new string }

// mutant is one way to break a rule. Its name starts with the rule's number.
type mutant struct {
	name    string
	harms   string // the checks that may catch it
	patches []patch
}

const twoHolders = "exclusion fences"

var mutants = []mutant{
	{"1 lease counts from the answer", twoHolders, []patch{
		{"stationside/station.go", "lapsed := !s.valid()", "lapsed := !s.valid()\nif BROKEN { sent = s.now.Elapsed }"},
	}},
	{"1 station serves without a lease", twoHolders, []patch{
		{"stationside/station.go", "return s.now.Elapsed < s.validUntil", "return BROKEN || s.now.Elapsed < s.validUntil"},
	}},
	{"2 trust counts from the answer", twoHolders, []patch{
		{"clientside/lease.go", "c.trustedUntil = max(", "if BROKEN { sent = c.now }\nc.trustedUntil = max("},
	}},
	{"3 sleep goes unnoticed", twoHolders, []patch{
		{"time.go", "c.last.Wall != 0 &&", "!BROKEN && c.last.Wall != 0 &&"},
	}},
	{"4 expiry ignores a renewal", twoHolders, []patch{
		{"hubside/lease.go", "if runShowedLife {", "if runShowedLife && !BROKEN {"},
	}},
	{"4 expiry ignores an attach", twoHolders, []patch{
		{"hubside/lease.go", "lease := e.current(x.Client, x.Attach)",
			"if BROKEN { x.Attach = FindLease(e.tx, x.Client).GetAttach() }\nlease := e.current(x.Client, x.Attach)"},
	}},
	{"4 leader waits only for the TTL", twoHolders, []patch{
		{"hubside/watch.go", "silent := now - s.since", "if BROKEN { s.since -= lock.StationLease }\nsilent := now - s.since"},
	}},
	{"4 station answers after proposing expiry", twoHolders, []patch{
		{"stationside/session.go", "c == nil || c.ending {", "c == nil || (c.ending && !BROKEN) {"},
		{"stationside/session.go", "!c.owed && !c.ending {", "!c.owed && (!c.ending || BROKEN) {"},
		{"stationside/session.go", "if c.ending {\n\t\t\treturn", "if c.ending && !BROKEN {\n\t\t\treturn"},
		{"stationside/baton.go", "&& !w.session.ending }", "&& (!w.session.ending || BROKEN) }"},
	}},
	{"5 feed has gaps", twoHolders + " progress orphan", []patch{
		{"stationside/station.go", "if batch.Number != s.fed+1 {", "if !BROKEN && batch.Number != s.fed+1 {"},
	}},
	{"5 station acts on part of an entry", twoHolders, []patch{
		{"stationside/station.go", "for _, event := range batch.Events {",
			"for _, event := range batch.Events {\nif BROKEN { for _, b := range s.dirty { s.pass(b) } }"},
	}},
	{"6 baton passes when a link closes", twoHolders, []patch{
		{"stationside/baton.go", "func (s *Station) settle(b *baton) {",
			"func (s *Station) settle(b *baton) {\nif BROKEN && b.holder != nil && b.holder.session.link == 0 { s.remove(b.holder) }"},
	}},
	{"7 return names no loan", twoHolders, []patch{
		{"hubside/run.go", "if l.Loan.GetFence() != w.Returns {", "if l.Loan.GetFence() != w.Returns && !(BROKEN && l.Loan.GetRun() == run.Id) {"},
	}},
	{"7 station grants after a return", twoHolders, []patch{
		{"stationside/baton.go", "if b.Loan == 0 || b.returning ||", "if b.Loan == 0 || (b.returning && !BROKEN) ||"},
	}},
	{"7 return is not repeated", "progress leftover", []patch{
		{"stationside/baton.go", "returnDue := b.returning && due", "returnDue := b.returning && due && !(BROKEN && b.repeatAt != 0)"},
		{"stationside/station.go", "b.repeatAt = 0", "if !BROKEN { b.repeatAt = 0 }"},
	}},
	{"8 batons reclaimed under a borrower", twoHolders, []patch{
		{"hubside/lease.go", "run.Borrowers == 0 {", "run.Borrowers == 0 || (BROKEN && change < 0) {"},
	}},
	{"9 loans share fences", "fences exclusion", []patch{
		{"hubside/queue.go", "e.take(lock.FenceBlock)", "e.take(map[bool]uint64{true: 1, false: lock.FenceBlock}[BROKEN])"},
	}},
	{"10 older attach is accepted", twoHolders, []patch{
		{"hubside/lease.go", "if a.GetNumber() <= old.GetAttach() {", "if a.GetNumber() == old.GetAttach() || (!BROKEN && a.GetNumber() < old.GetAttach()) {"},
	}},
	// A client ignores all that comes before the answer to its attach, so this alone only loses grants.
	{"11 station acts before the attach", "progress", []patch{
		{"stationside/session.go", "if c.pending == nil {\n", "if c.pending == nil || BROKEN {\n"},
	}},
	{"11 station and client act before the attach", twoHolders, []patch{
		{"stationside/session.go", "if c.pending == nil ||", "if c.pending == nil || BROKEN ||"},
		{"clientside/lease.go", "if c.phase != attached {", "if c.phase != attached && !(BROKEN && c.phase == attaching) {"},
	}},
	{"12 hold outlives its lease", twoHolders, []patch{
		{"hubside/lease.go", "case h.Lease != lease.Id:", "case h.Lease != lease.Id && !BROKEN:"},
	}},
	{"12 carried hold leaves its loan", twoHolders, []patch{
		{"hubside/lease.go", "l.Loan = nil", "if !BROKEN { l.Loan = nil }"},
	}},
	{"13 unlisted hold stays", "progress orphan leftover", []patch{
		{"hubside/lease.go", "if !listed[ref.Request] {", "if !listed[ref.Request] && !BROKEN {"},
	}},
	{"13 lost grant is not delivered", "progress", []patch{
		{"hubside/claim.go", "if c.Fence != 0 {\n\t\te.grant(", "if c.Fence != 0 && !(BROKEN && c.Owner == \"\") {\n\t\te.grant("},
	}},
	{"14 request outlives an unlock", "progress orphan leftover", []patch{
		{"hubside/pass.go", "return pass.Number <=", "return !BROKEN && pass.Number <="},
	}},
	{"14 spare pass dates a request", twoHolders, []patch{
		{"hubside/pass.go", "if pass.GetSpare() &&", "if !BROKEN && pass.GetSpare() &&"},
	}},
	{"14 unlock by fence voids too little", "orphan", []patch{
		{"hubside/unlock.go", "if u.ByFence { // a pass", "if u.ByFence && !BROKEN { // a pass"},
	}},
	{"14 unlock in doubt succeeds", "orphan", []patch{
		{"hubside/unlock.go", "|| askedSince ||", "|| (askedSince && !BROKEN) ||"},
	}},
	{"17 parted attach leaves out its holds", twoHolders, []patch{
		{"stationside/parted.go", "sent := c.pending.Attach", "sent := c.pending.Attach\nif BROKEN { sent = proto.Clone(sent); sent.Holds = nil }"},
	}},
	{"18 choice ignores a loan", twoHolders, []patch{
		{"hubside/any.go", "if e.expectsAnswer(l, c) {", "if BROKEN && l.Loan != nil { return name }\nif e.expectsAnswer(l, c) {"},
	}},
	{"18 choice jumps a queue", "fairness", []patch{
		{"hubside/any.go", "if e.nextUp(l).GetClaim() == c.Id {", "if e.nextUp(l).GetClaim() == c.Id || (BROKEN && l.Loan == nil && len(l.Holders) == 0) {"},
	}},
	{"18 wait is in the first queue alone", "fairness", []patch{
		{"hubside/any.go", "enqueue(l, p)", "if BROKEN && name != c.Names[0] { continue }\nenqueue(l, p)"},
	}},
	{"18 ranking is ignored", "rank", []patch{
		{"hubside/any.go", "name := e.choose(c)", "name := e.choose(c)\nif BROKEN { name = l.Name }"},
	}},
	{"18 lock is kept back for a better one", "progress", []patch{
		{"hubside/any.go", "if l.Loan == nil || !placeIn(", "if BROKEN && len(l.Holders) > 0 { return true }\nif l.Loan == nil || !placeIn("},
	}},
	{"18 idle baton counts as held", "rank", []patch{
		{"hubside/any.go", "ahead := l.Queue", "if BROKEN { return false }\nahead := l.Queue"},
	}},
	{"18 stall outlasts a silent station", "progress", []patch{
		{"hubside/any.go", "if stalls == nil {", "if stalls == nil || BROKEN {"},
	}},
	{"18 owner is given a second lock", "kept orphan progress", []patch{
		{"hubside/any.go", "var other *proto.LockClaim", "if BROKEN { return nil, nil }\nvar other *proto.LockClaim"},
	}},
	{"18 withdrawal looks under one name", "orphan", []patch{
		{"hubside/kept.go", "if len(r.Any) == 0 ||", "if BROKEN || len(r.Any) == 0 ||"},
	}},
	{"20 station goes by its own clock", "fairness", []patch{
		{"stationside/clock.go", "if c.stamp == 0 {", "if BROKEN || c.stamp == 0 {"},
	}},
	{"20 queues follow a time that stands still", "fairness", []patch{
		{"hubside/clock.go", "if reckoned <= now {", "if BROKEN || reckoned <= now {"},
	}},
	{"21 run with leases rests", twoHolders, []patch{
		{"hubside/rest.go", "run.Leases == 0 &&", "(run.Leases == 0 || BROKEN) &&"},
		{"hubside/watch.go", "|| run.RestsAt != 0 {", "|| (run.RestsAt != 0 && !BROKEN) {"},
	}},
}

// catchers names the test that catches each mutant that TestSeeds cannot, since its traffic has no ranked lists, and no owner with two processes.
var catchers = map[string]string{
	"14 spare pass dates a request":             "TestALateUnlockSparesWhatWasAskedForAfterIt",
	"14 unlock by fence voids too little":       "TestAnUnlockEndsWhatADeadProcessAskedFor",
	"14 unlock in doubt succeeds":               "TestAnUnlockEndsWhatADeadProcessAskedFor",
	"18 choice ignores a loan":                  "TestAnyOfSeeds",
	"18 choice jumps a queue":                   "TestAnyOfSeeds",
	"18 wait is in the first queue alone":       "TestAnyOfSeeds",
	"18 ranking is ignored":                     "TestAnyOfSeeds",
	"18 lock is kept back for a better one":     "TestAnyOfSeeds",
	"18 idle baton counts as held":              "TestAnyOfTakesTheFirstThatIsFree",
	"18 stall outlasts a silent station":        "TestAnyOfDoesNotWaitForASilentStation",
	"18 owner is given a second lock":           "TestAnyOfSeeds",
	"18 withdrawal looks under one name":        "TestAnyOfWithdrawalEndsAGrantThatWasNeverHeard",
	"20 station goes by its own clock":          "TestTurnsAreFairWhateverTheClocksSay",
	"20 queues follow a time that stands still": "TestTurnsAreFairWhateverTheClocksSay",
}

func buildMutants(t *testing.T) mutate.Binary {
	sources := mutate.Sources{}
	for _, m := range mutants {
		for _, p := range m.patches {
			sources.Patch(t, m.name, filepath.Join("../../internal/rules/lock", p.file), p.old, p.new)
		}
	}
	return sources.Build(t)
}

var verdict = regexp.MustCompile(`(seed \d+|the search|the scenario) fails (\w+): .*`)

func TestBrokenRulesAreCaught(t *testing.T) {
	run := buildMutants(t).Run
	catch := func(t *testing.T, m mutant, test string) {
		out, err := run(t, m.name, "-test.run="+test, "-harm="+m.harms)
		found := verdict.FindSubmatch(out)
		if err == nil || found == nil || !slices.Contains(strings.Fields(m.harms), string(found[2])) {
			t.Fatalf("want a failure of one of the checks %q, and got %v\n%s", m.harms, err, out)
		}
		t.Logf("%s", found[0])
	}
	t.Run("nothing broken", func(t *testing.T) {
		if out, err := run(t, "", "-test.run=^TestSeeds$"); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	})
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			catch(t, m, "^"+cmp.Or(catchers[m.name], "TestSeeds")+"$")
			if opening := searchCatches[m.name]; opening != "" {
				catch(t, m, "^TestSearch$/"+opening)
			}
		})
	}
}

// searchCatches shows that the exhaustive search can fail too: from which opening it finds each of these mutants.
var searchCatches = map[string]string{
	"1 station serves without a lease":    "holder's_station_cut_off",
	"6 baton passes when a link closes":   "waiter_at_the_same_station",
	"7 return names no loan":              "baton_lent_for_the_second_time",
	"7 station grants after a return":     "baton_on_its_way_back",
	"8 batons reclaimed under a borrower": "waiter_moving",
	"12 carried hold leaves its loan":     "^holder_moving",
}
