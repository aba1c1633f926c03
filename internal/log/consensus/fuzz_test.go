package consensus

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/fuzzing"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
)

func encodeEntry(c contents) []byte {
	data := appendEntryHeader(nil, c.stamp)
	for _, s := range c.spans {
		data = binary.AppendUvarint(appendBatchHeader(data, s.origin, s.class, 1), s.number)
		data = append(data, encodeCommands(c.commands[s.from:s.to])...)
	}
	return data
}

func FuzzEntry(f *testing.F) {
	hub := origin{hub: 2, boot: 7}
	seeds := [][]byte{
		encodeEntry(contents{1, [][]byte{[]byte("a"), {}, []byte("ccc")}, []span{{hub, Urgent, 0, 0, 2}, {hub, Bulk, 300, 2, 3}}}),
		encodeEntry(contents{0, [][]byte{change{proto.RaftChange_ADD, Member{ID: 3, Name: "hub3", Address: "a:1"}}.encode()}, []span{{hub, membership, 1, 0, 1}}}),
	}
	fuzzing.Run(f, 3000, seeds, func(t *testing.T, data []byte) {
		c, err := decodeEntry(data)
		if err != nil {
			return
		}
		if again, err := decodeEntry(encodeEntry(c)); err != nil || again.stamp != c.stamp || !slices.Equal(again.spans, c.spans) ||
			!slices.EqualFunc(again.commands, c.commands, bytes.Equal) {
			t.Fatalf("%+v comes back as %+v, %v", c, again, err)
		}
		// A change that is applied must leave a roster that the next start can read.
		if change, err := decodeChange(c); err == nil {
			var saved kv.Memory
			next, _ := (&roster{members: []Member{{ID: 2, Name: "hub2", Address: "b:1", Voter: true}}}).with(change)
			next.save(&saved)
			if err := new(roster).decode(saved.Get(rosterKey)); err != nil {
				t.Fatalf("after %+v: %v", change, err)
			}
		}
	})
}

// recording is a connection that has been written down.
type recording struct {
	net.Conn
	bytes *bytes.Buffer
}

func (r recording) Read(p []byte) (int, error)       { return r.bytes.Read(p) }
func (r recording) Write(p []byte) (int, error)      { return r.bytes.Write(p) }
func (r recording) Close() error                     { return nil }
func (r recording) SetDeadline(time.Time) error      { return nil }
func (r recording) SetReadDeadline(time.Time) error  { return nil }
func (r recording) SetWriteDeadline(time.Time) error { return nil }

func FuzzSnapshotStream(f *testing.F) {
	var (
		sent kv.Memory
		seed bytes.Buffer
		sum  uint32
	)
	s := state{applied: position{9, 2}, roster: &roster{members: []Member{{ID: 1, Name: "hub1", Address: "a:1", Voter: true}}}}
	s.saveProgress(&sent)
	s.roster.save(&sent)
	kv.SetNumber(&sent, countKey, 5)
	out := newConnection(f.Context(), recording{bytes: &seed}, 16, 16)
	for key, value := range sent.Scan(firstKey, endKey) {
		pair := append(appendField(nil, key), value...)
		sum = crc32.Update(sum, castagnoli, pair)
		_ = out.write(pairFrame, pair) // the next write repeats an error
	}
	_ = out.close(out.say(snapshotFrame, numbers(2, uint64(sum))))
	db, err := store.OpenDB(vfs.NewMem(), "db", slog.New(slog.DiscardHandler))
	if err != nil {
		f.Fatal(err)
	}
	defer db.Close()
	fuzzing.Run(f, 600, [][]byte{seed.Bytes()}, func(t *testing.T, data []byte) {
		in := &inbound{Node: &Node{cfg: Config{Shard: db.Shard(0)}}, connection: newConnection(t.Context(), recording{bytes: bytes.NewBuffer(data)}, 16, 16)}
		r, err := in.spool()
		if _ = in.connection.close(err); err != nil {
			if bytes.Equal(data, seed.Bytes()) {
				t.Fatal(err)
			}
			return
		}
		err = errors.Join(db.Install(r.file), db.Shard(0).State().View(func(got kv.Reader) error {
			count := 0
			for key, value := range got.Scan(firstKey, endKey) {
				if count++; !bytes.Equal(sent.Get(key), value) {
					return fmt.Errorf("the record %q is installed as %q", key, value)
				}
			}
			if count != 3 || r.state.applied != s.applied {
				return fmt.Errorf("%d records are installed, at %v", count, r.state.applied)
			}
			return nil
		}))
		if err != nil {
			t.Fatal(err)
		}
	})
}
