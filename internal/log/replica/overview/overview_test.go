package overview

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
)

func TestTheViewOfAHugeClusterFitsInAFrame(t *testing.T) {
	long := strings.Repeat("n", names.MaxBytes)
	v := &proto.ConsoleView{Status: &proto.Status{Places: new(proto.PlaceList)}}
	for i := range 2000 {
		name := fmt.Sprintf("%0*d", names.MaxBytes, i)
		v.Status.Nodes = append(v.Status.Nodes, &proto.Node{Name: name, Site: long, Address: long})
		v.Status.Places.Views = append(v.Status.Places.Views, &proto.PlaceView{Placement: &proto.Placement{Prefix: name, Site: long}})
		v.Sites = append(v.Sites, &proto.ConsoleSite{Name: name, Hub: long, Clients: slices.Repeat([]string{long}, 40), ClientCount: 40})
		v.Locks = append(v.Locks, &proto.ConsoleLock{Name: name, Waiters: slices.Repeat([]*proto.LockParty{{Name: name, Identity: long, Owner: long}}, shownParties)})
		v.Forces = append(v.Forces, &proto.LockForce{Name: name, Identity: long, Owner: long, By: long, Why: long})
		v.Groups = append(v.Groups, &proto.ConsoleGroup{Name: name, Readers: slices.Repeat([]*proto.ConsoleReader{{Identity: long, Cursor: long}}, shownReaders)})
		v.Members = append(v.Members, &proto.GroupListing_Member{Name: name, Stations: slices.Repeat([]string{long}, 20)})
		v.Identities = append(v.Identities, &proto.Identity{Name: name, Rights: slices.Repeat([]string{long}, 256)})
		v.Tokens = append(v.Tokens, &proto.Voucher{Name: name, Rights: slices.Repeat([]string{long}, 256)})
	}
	Bound(v)
	if size := proto.Size(v.Frame()); size > wire.MaxFrame {
		t.Errorf("the view has %d bytes, and a frame holds %d", size, wire.MaxFrame)
	}
	if slices.Contains([]bool{v.MoreNodes, v.MorePlaces, v.MoreLocks, v.MoreForces, v.MoreGroups, v.MoreMembers, v.MoreIdentities, v.MoreTokens}, false) {
		t.Error("the view does not say that every list was cut short")
	}
	if first, last := v.Sites[0], v.Sites[len(v.Sites)-1]; len(first.Clients) != 40 || len(last.Clients) != 0 || last.ClientCount != 40 {
		t.Errorf("the first site names %d clients; the last names %d, and counts %d", len(first.Clients), len(last.Clients), last.ClientCount)
	}
}

func TestASitesWordReplacesTheHubsCopy(t *testing.T) {
	force := &proto.LockForce{Name: "wh/lift", Fence: 7, Time: 1}
	hubs := &proto.ConsoleView{
		Locks:  []*proto.ConsoleLock{{Name: "zone"}},
		Forces: []*proto.LockForce{force},
		Groups: []*proto.ConsoleGroup{
			{Name: "far/ops", Site: "far", Copy: true, Last: 3},
			{Name: "wh/ops", Site: "wh", Copy: true, Last: 5, Readers: []*proto.ConsoleReader{{Cursor: "c", Next: 2}, {Station: "hub", Next: 6}}},
		},
	}
	part := func() *proto.ConsoleView {
		return &proto.ConsoleView{
			Sites:  []*proto.ConsoleSite{{Name: "wh"}},
			Locks:  []*proto.ConsoleLock{{Name: "wh/lift", Site: "wh"}, {Name: "far/lift", Site: "wh"}},
			Forces: []*proto.LockForce{force, {Name: "wh/lift", Fence: 8, Time: 2}},
			Groups: []*proto.ConsoleGroup{
				{Name: "far/ops", Site: "wh", Last: 1},
				{Name: "wh/ops", Site: "wh", Last: 9, Readers: []*proto.ConsoleReader{{Cursor: "c", Next: 4}}},
			},
		}
	}
	sites := new(proto.ConsoleView)
	Merge(sites, part(), part()) // it is changing hubs, and has yet to hear that far/ has left it
	KeepPlaced(sites, &proto.Places{Placements: []*proto.Placement{{Prefix: "far/", Site: "far"}, {Prefix: "wh/", Site: "wh"}}})
	Merge(hubs, sites)
	Finish(hubs)

	want := &proto.ConsoleView{
		Sites:  []*proto.ConsoleSite{{Name: "wh"}},
		Locks:  []*proto.ConsoleLock{{Name: "wh/lift", Site: "wh"}, {Name: "zone"}},
		Forces: []*proto.LockForce{{Name: "wh/lift", Fence: 8, Time: 2}, force},
		Groups: []*proto.ConsoleGroup{
			{Name: "far/ops", Site: "far", Copy: true, Last: 3},
			{Name: "wh/ops", Site: "wh", Last: 9, Readers: []*proto.ConsoleReader{{Cursor: "c", Next: 4}, {Station: "hub", Next: 6}}},
		},
	}
	if !proto.Equal(hubs, want) {
		t.Errorf("got  %v\nwant %v", hubs, want)
	}
}
