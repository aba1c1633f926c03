package test

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/stationside"
	"github.com/baton/baton/test/rig"
)

// abandonLeases leaves as many leases at a station as n clients would that were killed.
func abandonLeases(t *testing.T, station *rig.Process, credsPath string, n uint64) {
	t.Helper()
	creds, err := credentials.Load(credsPath)
	auctionOK(t, err)
	link, err := login.Dial(rig.Context(t), station.Address, creds)
	auctionOK(t, err)
	defer link.Close()
	for i := range n {
		attach := &proto.LockAttach{Instance: i + 1, Number: i + 2, Ttl: int64(lock.MaxTTL)}
		link.Send((&proto.LockUp{Body: &proto.LockUp_Attach{Attach: attach}}).Frame())
	}
	for answered := uint64(0); answered != n+1; {
		f, err := link.Receive()
		auctionOK(t, err)
		answered = f.GetLockDown().GetAttached().GetNumber()
	}
}

func TestTheLimitOnLeasesIsARefusalAndNoOutage(t *testing.T) {
	t.Parallel()
	needShell(t)
	s := newHTTPSite(t, rig.Layout{Hubs: 1, Stations: 1})
	fleet := s.User("fleet")
	early := s.Dial(baton.Config{Creds: fleet, TTL: time.Hour}, s.station)
	held := mustLock(t, early, "lift")
	abandonLeases(t, s.station, fleet, stationside.MaxSessions-1)

	const cause = "fleet has 4096 leases at this station"
	shell := s.At(s.station).With("BATON_CREDS=" + fleet)
	shell.Fails(1, cause, "lock", "-n", "free", "true")
	shell.Fails(1, cause, "lock", "free", "true")
	shell.Fails(1, cause, "lock", "--keep", "--owner", "robot", "free")
	s.caller(baton.KeyConfig{For: "fleet"}).want(429, "POST /v1/holds", holdBody("free", ""), cause)

	late := s.Dial(baton.Config{Creds: fleet}, s.station)
	if _, err := late.Lock(rig.Context(t), "free"); !errors.Is(err, baton.ErrFull) {
		t.Fatalf("past the limit, a request gives %v", err)
	}
	auctionOK(t, late.Group("ops").Create(rig.Context(t), baton.GroupConfig{})) // it can still do all else

	t.Log("a client that has a lease can attach again, and when it closes there is room for another")
	auctionOK(t, early.MoveTo(rig.Context(t), s.station.Address))
	mustRelease(t, mustLock(t, early, "free"))
	mustRelease(t, held)
	auctionOK(t, early.Close())
	rig.Until(t, "there is room", func() bool {
		_, err := late.Lock(rig.Context(t), "free")
		return err == nil
	})
}

func TestEverybodyIsToldOfTheWaitAfterARestore(t *testing.T) {
	t.Parallel()
	needShell(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	site := c.Stations[0]
	c.Run("backup", "monday.backup")
	c.Hubs[0].Kill()
	c.Run("restore", "monday.backup", "--data", "hub2", "--name", "hub2", "--lock-delay", "50m")
	hub := c.Serve("hub", "--data", "hub2", "--listen", c.Hubs[0].Address)

	for _, node := range []*rig.Process{hub, site} {
		awaitReadiness(t, node, "restored: no lock is granted for another ")
	}
	shell := c.At(site)
	timeLeft := regexp.MustCompile(`restored.* for another (4\d|50)m\d+s`)
	if status := shell.Run("status"); !timeLeft.MatchString(status) {
		t.Errorf("the status is\n%s", status)
	}
	if status := shell.Run("status", "--json"); !regexp.MustCompile(`"locks_delayed_for":[23]\d\d\d\b`).MatchString(status) {
		t.Errorf("the status is\n%s", status)
	}
	if try := shell.Try("", "lock", "-n", "-E", "9", "free", "true"); try.Code != 9 || !timeLeft.MatchString(try.Stderr) {
		t.Errorf("a try gives %+v", try)
	}
	// On a slow machine, so short a wait may end before any answer.
	rig.Until(t, "a wait names the restore", func() bool {
		wait := shell.Try("", "lock", "-w", "0.5", "-E", "9", "free", "true")
		return wait.Code == 9 && timeLeft.MatchString(wait.Stderr)
	})
	client := c.Dial(baton.Config{}, site)
	rig.Until(t, "a wait in Go names the restore", func() bool {
		ctx, cancel := context.WithTimeout(rig.Context(t), 300*time.Millisecond)
		defer cancel()
		_, err := client.Lock(ctx, "free")
		return errors.Is(err, context.DeadlineExceeded) && errors.Is(err, baton.ErrBusy) && timeLeft.MatchString(err.Error())
	})
	caller := newCaller(t, client, site, baton.KeyConfig{})
	caller.want(409, "POST /v1/holds", holdBody("free", `, "try": true`), "restored from a backup")
	rig.Until(t, "a wait over HTTP names the restore", func() bool {
		a := caller.try(rig.Context(t), "POST /v1/holds", holdBody("free", `, "wait": 0.3`))
		return a.status == 409 && timeLeft.MatchString(a.text)
	})
}

func TestTheWaitAfterARestoreEndsEverywhere(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	c.Run("backup", "monday.backup")
	c.Hubs[0].Kill()
	c.Run("restore", "monday.backup", "--data", "hub2", "--name", "hub2", "--lock-delay", "3s")
	c.Serve("hub", "--data", "hub2", "--listen", c.Hubs[0].Address)
	client := c.Dial(baton.Config{}, c.Stations[0])
	mustLock(t, client, "lift")
	awaitReadiness(t, c.Stations[0], "ok")
	if _, err := client.TryLock(rig.Context(t), "lift"); err == nil || !strings.Contains(err.Error(), "is held") {
		t.Errorf("a try for a lock that is held gives %v", err)
	}
	if status := c.At(c.Stations[0]).Run("status"); strings.Contains(status, "restored") {
		t.Errorf("the status is\n%s", status)
	}
}

func TestStatusShowsEveryNodesVersion(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Workers: 1})
	build := strings.Fields(c.Run("version"))[1]
	rig.Until(t, "the hub, the station and the worker each show "+build, func() bool {
		return strings.Count(c.Run("status")+"\n", " "+build+"\n") == 3
	})
}
