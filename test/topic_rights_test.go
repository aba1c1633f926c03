package test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// topicRig is one group of its own, in which an admin has sent and retained a message on some topics, and one with none.
type topicRig struct {
	*rig.Cluster
	t     *testing.T
	name  string
	admin *baton.Client
}

func TestRightsToTopics(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	for name, check := range map[string]func(topicRig){
		"reader": checkNarrowReader, "sender": checkNarrowSender, "halves": checkHalvesOfAGroup, "changed": checkRightsChangeUnderAReader, "key": checkNarrowKey,
	} {
		t.Run(name, func(t *testing.T) {
			own := *c
			own.T = t
			r := topicRig{&own, t, name, own.Dial(baton.Config{}, c.Stations...)}
			r.Run("group", "create", name, "--open", "--history")
			r.send("r1/orders", "r2/orders", "", "r1/state", "$sys")
			check(r)
		})
	}
}

// send has the admin send each topic as its own text.
func (r topicRig) send(topics ...string) {
	for _, topic := range topics {
		options := []baton.PublishOption{baton.Topic(topic), baton.Retain()}
		if topic == "" {
			options = nil
		}
		_, err := r.admin.Group(r.name).Publish(rig.Context(r.t), []byte("on "+topic), options...)
		auctionOK(r.t, err)
	}
}

// member enrols a user who joins the group. In its rights, % stands for the group.
func (r topicRig) member(name string, rights ...string) (rig.Shell, *baton.Group) {
	for i := range rights {
		rights[i] = strings.ReplaceAll(rights[i], "%", r.name)
	}
	creds := r.User(name, rights...)
	sh := r.At(r.Stations...).With("BATON_CREDS=" + creds)
	sh.Run("group", "join", r.name)
	return sh, r.Dial(baton.Config{Creds: creds}, r.Stations...).Group(r.name)
}

func (r topicRig) expectRead(sh rig.Shell, want string, flags ...string) {
	r.t.Helper()
	if got := sh.Run(append([]string{"sub", r.name, "--no-follow"}, flags...)...); got != want {
		r.t.Errorf("with %v it read %q, not %q", flags, got, want)
	}
}

func checkNarrowReader(r topicRig) {
	sh, g := r.member("r1", "sub:%:{self}/#")
	r.expectRead(sh, "on r1/orders\non r1/state", "--from", "1")
	r.expectRead(sh, "on r1/orders\non r1/state", "--retained")
	r.expectRead(sh, "on r1/orders", "--retained", "--topic", "+/orders")
	r.expectRead(sh, "on r1/orders", "--from", "1", "--cursor", "mine", "--topic", "+/orders")
	for _, start := range []string{"--retained", "--from=1"} {
		sh.Fails(77, "lacks the right sub:reader:r2/#", "sub", r.name, "--no-follow", start, "--topic", "r2/#")
	}
	wantError(r.t, baton.ErrDenied)(g.Latest(rig.Context(r.t), "r2/orders"))
}

func checkNarrowSender(r topicRig) {
	sh, g := r.member("r3", "pub:%:{self}/state")
	sh.Run("pub", r.name, "mine", "--topic", "r3/state", "--retain")
	sh.Fails(77, "lacks the right pub:sender:r3/orders", "pub", r.name, "forged", "--topic", "r3/orders")
	sh.Fails(77, "lacks the right pub:sender:r1/orders", "pub", r.name, "", "--topic", "r1/orders", "--retain")
	sh.Fails(77, "lacks the right pub:sender:r3/orders", "pub", r.name, "forged", "--topic", "r3/orders", "--stored")
	sh.Fails(77, "this message has none", "pub", r.name, "bare")

	// Messages that travel together each have their own fate.
	ctx := rig.Context(r.t)
	var pending []*baton.Pending
	for i := range 40 {
		p, err := g.PublishAsync(ctx, fmt.Append(nil, i), baton.Topic([]string{"r3/state", "r1/state"}[i%2]))
		auctionOK(r.t, err)
		pending = append(pending, p)
	}
	for i, p := range pending {
		wantError(r.t, []error{nil, baton.ErrDenied}[i%2])(p.Wait(ctx))
	}
	r.expectRead(r.Shell, "on r1/orders\non r1/state", "--from", "1", "--topic", "r1/#", "--topic", "r3/orders")
}

func checkHalvesOfAGroup(r topicRig) {
	sensor, _ := r.member("sensor", "pub:%*")
	sensor.Run("pub", r.name, "21 degrees")
	sensor.Fails(77, "lacks the right sub:halves", "sub", r.name, "--from", "1", "--no-follow")
	sensor.Fails(77, "lacks the right sub:halves", "sub", r.name, "--retained", "--no-follow")
	sensor.Fails(77, "lacks the right group:halves2", "group", "create", "halves2")
	if list := sensor.Run("group", "list"); !strings.Contains(list, r.name) {
		r.t.Errorf("the sender's list of groups:\n%s", list)
	}
	sensor.Run("group", "leave", r.name)

	screen, _ := r.member("screen", "sub:%")
	r.expectRead(screen, "on r1/orders\non r2/orders\non \non r1/state\non $sys\n21 degrees", "--from", "1")
	screen.Fails(77, "lacks the right pub:halves", "pub", r.name, "hello")
	screen.Run("group", "members", r.name)
}

func checkRightsChangeUnderAReader(r topicRig) {
	sh, g := r.member("r4", "sub:%:r1/orders", "sub:%:r2/orders")
	var got []string
	for entry, err := range g.Entries(rig.Context(r.t), baton.From(1)) {
		auctionOK(r.t, err)
		if entry.Kind != baton.KindMessage {
			continue
		}
		got = append(got, entry.Topic)
		if len(got) == 2 {
			r.Run("identity", "deny", "r4", "sub:changed:r2/#")
			rig.Until(r.t, "the station knows", func() bool {
				return sh.Try("", "sub", r.name, "--no-follow", "--topic", "r2/orders").Code == 77
			})
			r.send("r2/orders", "r1/orders")
		}
		if len(got) == 3 {
			break
		}
	}
	if !slices.Equal(got, []string{"r1/orders", "r2/orders", "r1/orders"}) {
		r.t.Errorf("it read %q", got)
	}
}

// The key is the admin's, so only the station can hold it to its topics.
func checkNarrowKey(r topicRig) {
	key := newCaller(r.t, r.admin, r.Stations[0], baton.KeyConfig{Allow: []string{"sub:key:r1/#", "pub:key:r1/state"}})
	ctx := rig.Context(r.t)
	read := key.try(ctx, "GET /v1/groups/key/entries?from=1&follow=false", "")
	if read.status != http.StatusOK || strings.Count(read.text, `"on `) != 2 || strings.Count(read.text, `"on r1/`) != 2 {
		r.t.Errorf("the key read %v", read)
	}
	for _, request := range []string{"POST /v1/groups/key/messages", "POST /v1/groups/key/invite"} {
		body := map[bool]string{true: `{"text":"bare"}`, false: `{"who":["admin"]}`}[strings.HasSuffix(request, "messages")]
		if answer := key.try(ctx, request, body); answer.status != http.StatusForbidden {
			r.t.Errorf("%s: %v", request, answer)
		}
	}
}
