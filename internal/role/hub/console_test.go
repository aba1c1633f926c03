package hub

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
	v := &proto.ConsoleView{Status: new(proto.Status)}
	for i := range 2000 {
		name := fmt.Sprintf("%0*d", names.MaxBytes, i)
		v.Status.Nodes = append(v.Status.Nodes, &proto.Node{Name: name, Site: long, Address: long})
		v.Sites = append(v.Sites, &proto.ConsoleSite{Name: name, Hub: long, Clients: slices.Repeat([]string{long}, 40), ClientCount: 40})
		v.Locks = append(v.Locks, &proto.ConsoleLock{Name: name, Waiters: slices.Repeat([]*proto.LockParty{{Name: name, Identity: long, Owner: long}}, shownParties)})
		v.Groups = append(v.Groups, &proto.ConsoleGroup{Name: name, Readers: slices.Repeat([]*proto.ConsoleReader{{Identity: long, Cursor: long}}, shownReaders)})
		v.Identities = append(v.Identities, &proto.Identity{Name: name, Rights: slices.Repeat([]string{long}, 256)})
		v.Tokens = append(v.Tokens, &proto.Voucher{Name: name, Rights: slices.Repeat([]string{long}, 256)})
	}
	v.Sites = abridge(v.Sites)
	bound(v)
	if size := proto.Size(v.Frame()); size > wire.MaxFrame {
		t.Errorf("the view has %d bytes, and a frame holds %d", size, wire.MaxFrame)
	}
	if !v.MoreNodes || !v.MoreLocks || !v.MoreGroups || !v.MoreIdentities || !v.MoreTokens {
		t.Error("the view does not say that every list was cut short")
	}
	if first, last := v.Sites[0], v.Sites[len(v.Sites)-1]; len(first.Clients) != 40 || len(last.Clients) != 0 || last.ClientCount != 40 {
		t.Errorf("the first site names %d clients; the last names %d, and counts %d", len(first.Clients), len(last.Clients), last.ClientCount)
	}
}
