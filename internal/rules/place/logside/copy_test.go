package logside

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/ruleset"
)

const (
	prefix = "wh/"
	epoch  = 5
	start  = int64(20_000 * 24 * time.Hour)
)

// testLog is one log's state, with the user ann.
type testLog struct {
	*kv.Memory
	nonce uint64
}

func newLog(t *testing.T, site string, stake *proto.Stake) *testLog {
	l := &testLog{Memory: new(kv.Memory)}
	if err := ruleset.Raise(l, ruleset.Placements); err != nil {
		t.Fatal(err)
	}
	identity.Mirror(l, &proto.Identity{Name: "ann", Role: proto.Role_ROLE_USER, Rights: []string{"group:*"}, Revision: 1})
	if site != place.Hubs {
		place.Found(l, site)
	}
	place.SetShard(l, uint32(len(site)))
	place.SaveTable(l, &proto.Places{Placements: []*proto.Placement{{Prefix: prefix, Site: "east", Epoch: epoch}}})
	place.SaveStake(l, stake)
	return l
}

// newPair returns a site with something of every kind under its prefix, and hubs with the same outside it.
func newPair(t *testing.T) (site, hubs *testLog) {
	site = newLog(t, "east", &proto.Stake{Prefix: prefix, Epoch: epoch, State: proto.Stake_OPEN, Share: proto.Stake_WHOLE})
	hubs = newLog(t, place.Hubs, &proto.Stake{Prefix: prefix, Epoch: epoch})
	site.use(prefix, start)
	hubs.use("office/", start)
	return site, hubs
}

func (l *testLog) at(stamp int64) Log {
	return Log{Tx: l, Stamp: stamp, Locks: lockhub.Begin(l, stamp), Groups: grouphub.Begin(l, stamp)}
}

func (l *testLog) origin(name string) *proto.GroupOrigin {
	l.nonce++
	return &proto.GroupOrigin{Group: name, Sender: "ann", Birth: start, Nonce: l.nonce}
}

func (l *testLog) send(name, key string, stamp int64, labels ...*proto.GroupLabel) {
	l.at(stamp).Groups.Send(&proto.GroupSend{Origin: l.origin(name), First: 1, Key: key, Packed: group.Pack(nil, []byte("text")), Labels: labels}, nil)
}

// use does some of everything under a prefix. Refusals are passed over, since a copy that was tampered with may cause any.
func (l *testLog) use(under string, stamp int64) {
	rules := l.at(stamp)
	name := under + "ops"
	create := &proto.GroupChange_Create{History: true, Retention: &proto.GroupRetention{Age: int64(time.Hour)}}
	_ = rules.Groups.Change(&proto.GroupChange{Origin: l.origin(name), Body: &proto.GroupChange_Create_{Create: create}})
	l.send(name, "key", stamp)
	l.send(name, "", stamp, &proto.GroupLabel{Topic: "state", Retain: true, Life: int64(time.Hour)})
	cursor := &proto.GroupCursor{Group: name, Reader: "ann", Next: 1}
	_, _ = rules.Groups.Mark(&proto.GroupMark{Name: "desk", Cursor: cursor})
	_, _ = grouphub.Fetch(l, cursor)
	_, _ = grouphub.Retained(l, &proto.GroupRetainedQuery{Cursor: cursor, Last: 9}, stamp)
	_ = rules.Locks.SetLimit(&proto.LockLimit{Name: under + "pool", Limit: 2})
}

func (l *testLog) stake() *proto.Stake { return place.StakeIn(l, prefix) }

// round returns the parts that would bring the hubs' copy up to the site's state.
func round(site, hubs *testLog, id uint64, size int) []*proto.Shipment {
	theirs := hubs.stake()
	planned := Plan(site, site.stake(), theirs.Copy, id)
	parts := slices.Collect(planned.Shipments(size, func(id uint64) uint64 { return grouphub.Reached(hubs, theirs, prefix+"ops", id) }))
	for _, part := range parts {
		part.From = "east"
	}
	return parts
}

func (l *testLog) take(ship *proto.Shipment) error {
	refusal, _ := l.at(start).receive(proto.Clone(ship)).(error)
	return refusal
}

func pairs(r kv.Reader) map[string]string {
	all := map[string]string{}
	for key, value := range r.Scan(kv.Key{0}, kv.Key{0xff}) {
		all[string(key)] = string(value)
	}
	return all
}

// checkHarmless gives the hubs a shipment, and then has them take the prefix over and use it. Memory panics where a hub would stop.
func checkHarmless(t *testing.T, clean *testLog, ship *proto.Shipment) (refusal error) {
	t.Helper()
	hubs := &testLog{Memory: clean.Clone()}
	refusal = hubs.take(ship)
	hubs.at(start).Adopt(hubs.stake(), epoch+1, true)
	before, after := pairs(clean), pairs(hubs)
	for key, value := range before {
		counterRose := (key == "lock/#\x00" || key == "group/i\x00") && after[key] > value
		if after[key] != value && !counterRose && key != "place/s\x00"+prefix+"\x00" {
			t.Fatalf("%q was changed by %v", key, ship)
		}
	}
	for key := range after {
		if _, had := before[key]; !had && bytes.Contains([]byte(key), []byte("\x00office/")) {
			t.Fatalf("%q was added by %v", key, ship)
		}
	}
	hubs.use(prefix, start+1)
	hubs.at(start + int64(2*time.Hour)).Groups.Trim()
	hubs.at(start).Groups.Reincarnate()
	return refusal
}

func encode(m proto.Message) []byte {
	encoded, _ := proto.Marshal(m) // the tests' text is valid
	return append([]byte{}, encoded...)
}

func TestAForeignOrMalformedShipmentIsHarmless(t *testing.T) {
	site, hubs := newPair(t)
	good := round(site, hubs, 1, 1<<20)[0]
	if err := checkHarmless(t, hubs, good); err != nil {
		t.Fatal(err)
	}
	ours, theirs := good.Hauls[0].Id, grouphub.Reaches(hubs, "office/")[0].Id
	add := func(name string, key kv.Key, value []byte) func(*proto.Shipment) {
		return func(s *proto.Shipment) { s.Items = append(s.Items, &proto.Item{Name: name, Key: key, Value: value}) }
	}
	block := func(b *proto.GroupBlock) func(*proto.Shipment) {
		return func(s *proto.Shipment) { s.Hauls[0].Blocks = [][]byte{encode(b)} }
	}
	record := func(name string) kv.Key { return kv.Table("group/g").Text("").Text(name) }
	const ops = prefix + "ops"

	refused := map[string]func(*proto.Shipment){
		"from another site":         func(s *proto.Shipment) { s.From = "west" },
		"from another epoch":        func(s *proto.Shipment) { s.Source++ },
		"for another prefix":        func(s *proto.Shipment) { s.Prefix = "office/" },
		"for every name":            func(s *proto.Shipment) { s.Prefix = "" },
		"a counter near its end":    func(s *proto.Shipment) { s.Fences = math.MaxUint64 },
		"entries of a foreign name": func(s *proto.Shipment) { s.Hauls[0].Group = "office/ops" },
		"entries of a foreign id":   func(s *proto.Shipment) { s.Hauls[0].Id, s.Ids = theirs, max(s.Ids, theirs) },
		"more entries than text":    block(&proto.GroupBlock{First: 1, Last: 1 << 60, Packed: group.Pack(nil, nil)}),
		"text that is cut short":    block(&proto.GroupBlock{First: 1, Last: 1, Packed: []byte{9}}),
		"a foreign group":           add("office/ops", record("office/ops"), nil),
		"one under its own name":    add(ops, record("office/ops"), nil),
		"a foreign limit":           add(prefix+"pool", kv.Table("lock/limit").Text("office/pool"), nil),
		"a lock's own state":        add(prefix+"pool", kv.Table("lock/n").Text(prefix+"pool"), []byte{}),
		"an identity":               add(ops, kv.Table("identity/n").Text("ann"), nil),
		"a record that is damaged":  add(ops, record(ops), []byte{0xff}),
		"a cursor with no position": add(ops, kv.Table("group/c").Text("ann").Text("").Text(ops).Text("desk"), []byte{}),
		"a topic with no name":      add(ops, kv.Table("group/ri").Number(ours), []byte{}),
		"a retained message of air": add(ops, kv.Table("group/rb").Number(ours).Text("state"), []byte{}),
	}
	passedOver := map[string]func(*proto.Shipment){
		"a long hole in the entries": func(s *proto.Shipment) {
			block(&proto.GroupBlock{First: 1 << 60, Last: 1 << 60, Packed: group.Pack(nil, nil)})(s)
			g := grouphub.RecordIn(s.Items[0])
			g.Last = 1 << 60
			s.Items[0].Value = encode(g)
		},
		"a foreign group's member": add(ops, kv.Table("group/m").Number(theirs).Text("ann"), nil),
		"a foreign id in a record": add(ops, record(ops), encode(&proto.GroupRecord{Id: theirs, Incarnation: ours, First: 9})),
		"a foreign incarnation": func(s *proto.Shipment) {
			s.Ids = max(s.Ids, theirs)
			add(ops, record(ops), encode(&proto.GroupRecord{Id: ours, Incarnation: theirs}))(s)
		},
	}
	for wantRefusal, cases := range map[bool]map[string]func(*proto.Shipment){true: refused, false: passedOver} {
		for name, spoil := range cases {
			ship := proto.Clone(good)
			spoil(ship)
			if err := checkHarmless(t, hubs, ship); (err != nil) != wantRefusal {
				t.Errorf("%s: the answer is %v", name, err)
			}
		}
	}

	random := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		encoded := encode(good)
		for range 1 + random.IntN(2) {
			encoded[random.IntN(len(encoded))] ^= 1 << random.IntN(8)
		}
		if ship := new(proto.Shipment); proto.Unmarshal(encoded, ship) == nil {
			_ = checkHarmless(t, hubs, ship) // it may be refused or not
		}
	}
}

func TestALateRoundLeavesTheEntriesThatTheNextCountsOn(t *testing.T) {
	site, hubs := newPair(t)
	late := round(site, hubs, 1, 1<<20)[0]
	site.send(prefix+"ops", "", start)
	for _, part := range round(site, hubs, 2, 1) { // only its entries arrive
		if len(part.Items) == 0 {
			_ = hubs.take(part)
		}
	}
	next := round(site, hubs, 3, 1<<20)[0]
	if len(next.Hauls) != 0 {
		t.Fatalf("the round sends again what went ahead: %v", next.Hauls)
	}
	if hubs.take(late) == nil {
		t.Error("an older round was taken after a newer one had begun")
	}
	if err := hubs.take(next); err != nil {
		t.Fatal(err)
	}
	reach := grouphub.Reaches(site, prefix)[0]
	if !slices.EqualFunc(slices.Collect(grouphub.Blocks(hubs, reach)), slices.Collect(grouphub.Blocks(site, reach)), bytes.Equal) {
		t.Error("the copy lacks some entries")
	}
}

func TestALargeRoundIsUnpackedInSteps(t *testing.T) {
	site, hubs := newPair(t)
	for i := range unpackStep {
		site.send(prefix+"ops", fmt.Sprint(i), start)
	}
	if err := hubs.take(round(site, hubs, 1, 1<<30)[0]); err != nil {
		t.Fatal(err)
	}
	steps := 0
	for ; hubs.stake().Copy.Unpacking && steps < 9; steps++ {
		_ = hubs.take(&proto.Shipment{Prefix: prefix, Source: epoch, From: "east"})
	}
	same := func(a, b *proto.Item) bool { return proto.Equal(a, b) }
	if !slices.EqualFunc(slices.Collect(grouphub.Items(hubs, prefix, true)), slices.Collect(grouphub.Items(site, prefix, true)), same) || steps != 2 {
		t.Errorf("after %d more steps, the copy is not its source", steps)
	}
}
