package test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestAnAdminClearsUpGroupsThatItCannotRead(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	admin := c.At(c.Hubs...)
	hog, _ := groupUser(c, c.Hubs[0], "hog")
	ann, _ := groupUser(c, c.Hubs[0], "ann")
	groupUser(c, c.Hubs[0], "lift", "lock:*")
	hog.Run("group", "create", "big", "--history")
	hog.Run("group", "create", "junk")
	hog.Run("pub", "big", strings.Repeat("x", 50_000))
	admin.Run("identity", "revoke", "hog")

	var listed struct {
		Name, Status string
		Bytes        int
	}
	first, _, _ := strings.Cut(admin.Run("group", "list", "--json"), "\n")
	auctionOK(t, json.Unmarshal([]byte(first), &listed))
	if listed.Name != "big" || listed.Status != "closed" || listed.Bytes < 50_000 || listed.Bytes > 51_000 {
		t.Errorf("the admin is shown %s", first)
	}
	if list := ann.Run("group", "list", "--json"); list != "" {
		t.Errorf("a user is shown %s", list)
	}
	ann.Fails(77, "only the owner", "group", "delete", "junk")
	ann.Fails(77, "only an admin", "group", "owner", "big", "ann")
	admin.Fails(77, "could read it", "group", "owner", "big", "admin")
	admin.Fails(77, "group:big", "group", "owner", "big", "lift")

	admin.Run("group", "delete", "junk")
	admin.Run("group", "owner", "big", "ann")
	admin.Fails(77, "not a member", "sub", "big", "--from", "1", "--no-follow")
	groupPrints(admin, "group list", "NAME  STATUS  OWNER  SIZE    ENTRIES  RETAINED\nbig   closed  ann    49 KiB  3        0")
	ann.Run("group", "remove", "big", "hog")
	ann.Run("group", "delete", "big")
}

func TestNobodyErasesAnotherSendersUnreadMessages(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	robot, _ := groupUser(c, c.Stations[0], "robot", "lock:lift/*")
	robot.Fails(77, "send:admin", "send", "admin", "hello")
	robot.Fails(77, "send:admin", "send", "admin", "hello", "--stored")
	c.At(c.Hubs...).Run("send", "robot", "stop")

	inbox := c.Dial(baton.Config{Creds: c.User("flood")}, c.Stations...).Inbox("robot")
	send := func() error {
		_, err := inbox.Publish(rig.Context(t), []byte(strings.Repeat("x", 1_000_000)))
		return err
	}
	taken := 0
	for range 70 {
		if err := send(); err == nil {
			taken++
		} else if baton.ErrorCode(err) != "full" || !strings.Contains(err.Error(), "its share") {
			t.Fatal(err)
		}
	}
	if read := robot.Run("inbox", "--no-follow"); taken != 16 || !strings.Contains(read[:20], "stop") {
		t.Errorf("%d messages were taken, and the inbox starts with %.20q", taken, read)
	}
	rig.Until(t, "reading has made room", func() bool { return send() == nil })
}
