package blob

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// shelf is a store, and every command that it has been given.
type shelf struct {
	kv.Memory
	now     int64
	history []*proto.BlobCommand
	before  func() error
}

func (s *shelf) as(uploader string) Call {
	return func(_ context.Context, f *proto.Frame) (*proto.Frame, error) {
		if s.before != nil {
			if err := s.before(); err != nil {
				return nil, err
			}
		}
		return Answer(uploader, f.GetBlob(), func(c *proto.BlobChunk) ([]byte, error) { return Get(s, c) },
			func(c *proto.BlobCommand) (*proto.BlobProgress, error) {
				s.history = append(s.history, c)
				return Apply(s, s.now, c)
			})
	}
}

func (s *shelf) sweepAfter(lifetimes int64) {
	for s.now += lifetimes*int64(Lifetime) + 1; Due(s, s.now); {
		Sweep(s, s.now)
	}
}

func (s *shelf) mustBeEmpty(t *testing.T) {
	t.Helper()
	if s.Len() > 1 || kv.Number(s, used) != 0 {
		t.Fatalf("%d keys and %d bytes are left", s.Len(), kv.Number(s, used))
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func TestUploadsSurviveRepeatsBreaksAndSweeps(t *testing.T) {
	for seed := range uint64(30) {
		random, s := rand.New(rand.NewPCG(seed, 0)), new(shelf)
		data := noise([]int{0, 1, ChunkSize - 1, ChunkSize, ChunkSize + 1, 3 * ChunkSize}[seed%6])
		s.before = func() error {
			switch n := random.IntN(20); {
			case n < 8 && len(s.history) > 0:
				_, err := Apply(s, s.now, s.history[random.IntN(len(s.history))])
				return err
			case n < 11:
				return fault.Unavailable
			case n == 11:
				s.sweepAfter(1)
			}
			return nil
		}
		for err := error(fault.Unavailable); err != nil; err = Upload(t.Context(), s.as([]string{"a", "b"}[random.IntN(2)]), Name(data), data) {
			if !errors.Is(err, fault.Unavailable) {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		s.before = nil
		if got, err := Fetch(t.Context(), s.as("c"), Name(data)); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("seed %d: read %d of %d bytes: %v", seed, len(got), len(data), err)
		}
		s.sweepAfter(1)
		s.mustBeEmpty(t)
	}
}

func TestWrongDataIsNeverNamedAndSpoilsNoOtherUpload(t *testing.T) {
	s, data := new(shelf), noise(2*ChunkSize)
	name, wrong := Name(data), make([]byte, len(data))
	if err := Upload(t.Context(), s.as("a"), name, wrong); !errors.Is(err, fault.Invalid) || Has(s, name) {
		t.Fatalf("got %v", err)
	}
	s.mustBeEmpty(t)
	if _, err := Apply(s, 0, s.history[1]); err != nil { // a's first wrong chunk again
		t.Fatal(err)
	}
	if err := Upload(t.Context(), s.as("b"), name, data); err != nil {
		t.Fatal(err)
	}
	sent := len(s.history)
	if err := Upload(t.Context(), s.as("a"), name, data); err != nil || len(s.history) != sent+1 {
		t.Fatalf("a stored blob took %d commands: %v", len(s.history)-sent, err)
	}
	s.Set(chunks.Bytes(stored(s, name).key).Number(0), wrong[:ChunkSize])
	if _, err := Fetch(t.Context(), s.as("a"), name); !errors.Is(err, fault.Damaged) {
		t.Fatalf("reading a damaged blob gave %v", err)
	}
}

func TestAPinnedBlobOutlastsItsTime(t *testing.T) {
	s, data := new(shelf), noise(100)
	name := Name(data)
	if err := Upload(t.Context(), s.as("a"), name, data); err != nil {
		t.Fatal(err)
	}
	Pin(s, name)
	Pin(s, name)
	Unpin(s, name, 0)
	if s.sweepAfter(5); !Has(s, name) {
		t.Fatal("a pinned blob was removed")
	}
	Unpin(s, name, s.now+2*int64(Lifetime))
	if s.sweepAfter(1); !Has(s, name) {
		t.Fatal("a blob was removed before its time")
	}
	s.sweepAfter(1)
	s.mustBeEmpty(t)
}

func TestLimitsAndMalformedRequests(t *testing.T) {
	s, name := new(shelf), Name(noise(10))
	kv.SetNumber(s, used, Capacity-9)
	for want, chunks := range map[fault.Code][]*proto.BlobChunk{
		fault.Full:     {{Blob: name, Data: noise(10)}},
		fault.TooLarge: {{Blob: &proto.Blob{Hash: name.Hash, Size: MaxSize + 1}}},
		fault.Invalid: {
			{}, {Blob: name, Data: noise(9)}, {Blob: name, Offset: 1, Data: noise(9)}, {Blob: name, Offset: ChunkSize},
			{Blob: &proto.Blob{Hash: name.Hash, Size: 1, Data: []byte{1}}, Data: []byte{1}},
		},
	} {
		for _, chunk := range chunks {
			if _, err := s.as("a")(t.Context(), (&proto.BlobFrame{Body: &proto.BlobFrame_Put{Put: chunk}}).Frame()); !errors.Is(err, want) {
				t.Errorf("%v: got %v, want %v", chunk, err, want)
			}
		}
	}
}
