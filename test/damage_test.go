package test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// largestFile returns the largest file that fits a pattern.
func largestFile(t *testing.T, pattern ...string) (path string, data []byte) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(pattern...))
	for _, p := range paths {
		if d, _ := os.ReadFile(p); len(d) > len(data) {
			path, data = p, d
		}
	}
	if path == "" {
		t.Fatalf("there is no file %s", filepath.Join(pattern...))
	}
	return path, data
}

func flipAt(at func(data []byte) int) func([]byte) []byte {
	return func(data []byte) []byte {
		data[at(data)] ^= 1
		return data
	}
}

func TestADamagedHubStopsAndIsRebuilt(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 3, HubFlags: []string{"--log-size", "64KiB"}})
	ctx, victim := rig.Context(t), c.Hubs[2]
	log := c.Dial(baton.Config{}, c.Hubs[:2]...).Group("log")
	if err := log.Create(ctx, baton.GroupConfig{History: true}); err != nil {
		t.Fatal(err)
	}
	var sent [][]byte
	publish := func(through *baton.Group, count int) {
		for range count {
			data := make([]byte, 8<<10)
			_, _ = rand.NewChaCha8([32]byte{byte(len(sent))}).Read(data)
			if _, err := through.Publish(ctx, data); err != nil {
				t.Fatal(err)
			}
			sent = append(sent, data)
		}
	}
	publish(log, 20)
	rig.Restart(victim) // a start moves what was in the write-ahead log to a table
	near := c.Dial(baton.Config{}, victim)
	publish(near.Group("log"), 2) // so the victim has synced them
	_ = near.Close()
	victim.Kill()

	var (
		middle = flipAt(func(data []byte) int { return len(data) / 2 })
		halve  = func(data []byte) []byte { return data[:len(data)/2] }
		// A recycled log has an older one's bytes after its own.
		inLastMessage = func(data []byte) int {
			return max(bytes.Index(data, sent[len(sent)-1][:16]), bytes.Index(data, sent[len(sent)-1][4096:4112]))
		}
		inField = func(name string) func([]byte) []byte {
			return flipAt(func(data []byte) int { return bytes.Index(data, []byte(`"`+name+`": "`)) + len(name) + 8 })
		}
	)
	for i, damage := range []struct {
		pattern string
		change  func([]byte) []byte
	}{
		{"db/*.log", flipAt(inLastMessage)},
		{"db/*.log", func(data []byte) []byte { return data[:inLastMessage(data)] }},
		{"db/MANIFEST-*", flipAt(func(data []byte) int { return len(data) - 1 })},
		{"db/MANIFEST-*", halve},
		{"db/*.sst", halve},
		{"node.creds", inField("key")},
		{"node.creds", inField("cluster")},
		{"node.creds", halve},
		{"FORMAT", halve},
		{"db/*.sst", middle}, // last, since this start gets far enough to change the directory
	} {
		dir := filepath.Join(c.Home, fmt.Sprint("copy", i))
		if err := os.CopyFS(dir, os.DirFS(victim.Dir)); err != nil {
			t.Fatal(err)
		}
		pattern := damage.pattern
		if pattern == "db/*.log" { // the newest
			logs, _ := filepath.Glob(filepath.Join(dir, pattern))
			pattern = "db/" + filepath.Base(slices.Max(logs))
		}
		path, data := largestFile(t, dir, pattern)
		data = damage.change(data)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		r := c.Try("", "hub", "--data", dir, "--listen", victim.Address)
		number, _, _ := strings.Cut(filepath.Base(path), ".sst")
		if r.Code != 65 || !strings.Contains(r.Stderr, number) || !strings.Contains(r.Stderr, "damaged") ||
			(pattern != "FORMAT" && !strings.Contains(r.Stderr, "baton identity revoke")) {
			t.Errorf("with damage to %s, the hub ended with %+v", path, r)
		}
		if left, _ := os.ReadFile(path); !bytes.Equal(left, data) {
			t.Errorf("%s was not left as it was", path)
		}
	}

	publish(log, 1)
	rig.Until(t, "the sound hubs are up", func() bool {
		return c.At(c.Hubs[:2]...).Try("", "identity", "revoke", victim.Name).Code == 0
	})
	for _, hub := range []*rig.Process{c.Hubs[0], c.Hubs[1], c.AddHub()} {
		var got [][]byte
		for entry, err := range c.Dial(baton.Config{}, hub).Group("log").Entries(ctx, baton.From(2), baton.NoFollow()) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, entry.Data)
		}
		if !slices.EqualFunc(got, sent, bytes.Equal) {
			t.Errorf("%s has %d messages, which are not the %d that were sent", hub.Name, len(got), len(sent))
		}
	}
}

func TestDamageIsNotPassedOnInASnapshot(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, HubFlags: []string{"--log-size", "16KiB"}})
	first := c.Hubs[0]
	c.Run("group", "create", "log")
	var sent []string
	for i := range 100 {
		line := make([]byte, 2000)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(line)
		sent = append(sent, base64.StdEncoding.EncodeToString(line))
	}
	if r := c.Try(strings.Join(sent, "\n"), "pub", "log"); r.Code != 0 {
		t.Fatalf("%+v", r)
	}
	token := c.Run("token", "create", "hub2", "--role", "hub")
	rig.Restart(first)

	// The state comes after the log in a table, and nobody has read this part of it since the start.
	path, data := largestFile(t, first.Dir, "db/*.sst")
	at := int64(max(bytes.LastIndex(data, []byte(sent[50][:40])), len(data)*3/4))
	write := func(b byte) {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err == nil {
			_, err = file.WriteAt([]byte{b}, at)
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	write(data[at] ^ 1)
	second := c.Start("baton", "hub", "--data", "hub2", "--listen", rig.FreeAddress(), "--join", first.Address, "--token", token)
	if code, log := first.Wait(), first.Stderr.String(); code != 65 || !strings.Contains(log, path+" is damaged") {
		t.Fatalf("the damaged hub ended with %d:\n%s", code, log)
	}
	if log := second.Stderr.String(); strings.Contains(log, "installed a snapshot") {
		t.Fatalf("the new hub took a snapshot from the damaged one:\n%s", log)
	}

	write(data[at])
	rig.Restart(first)
	if got := c.Run("sub", "log", "--from", "1", "--no-follow"); got != strings.Join(sent, "\n") {
		t.Errorf("with the bit put back, the hub has %d bytes of other messages", len(got))
	}
}
