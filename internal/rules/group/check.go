package group

import (
	"crypto/ed25519"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
)

const (
	// MaxInvited is how many identities one invitation may name.
	MaxInvited = 1024
	// maxBatch bounds an encoded send, so that it fits in a frame whatever a station or a page adds to it.
	maxBatch = MaxMessage + 4<<10
	// MaxBatchCount bounds the messages of a send, and so the outcomes of its answer.
	MaxBatchCount = 1024
	// MaxUnconfirmed bounds the messages of a stream whose outcomes the hubs keep.
	MaxUnconfirmed = 1 << 16
)

// CheckChange returns an error if c is malformed, whatever the state.
func CheckChange(c *proto.GroupChange) error {
	if err := RefOf(c.Origin).Check(); err != nil {
		return err
	}
	if proto.Size(c) > maxBatch {
		return fault.TooLarge.Errorf("the change to the group has %d bytes; send it in parts", proto.Size(c))
	}
	switch body := c.Body.(type) {
	case nil:
		return fault.Protocol.Errorf("this change to a group is not understood here; the client may be a newer baton")
	case *proto.GroupChange_Create_:
		return CheckAge(body.Create.GetRetention().GetAge())
	case *proto.GroupChange_Shrink:
		return CheckAge(body.Shrink.GetAge())
	case *proto.GroupChange_Remove:
		return names.Check("identity", body.Remove)
	case *proto.GroupChange_Forget:
		return names.Check("cursor", body.Forget)
	}
	invited := c.GetInvite().GetNames()
	if len(invited) > MaxInvited {
		return fault.TooLarge.Errorf("the invitation has %d names, and the limit is %d; send it in parts", len(invited), MaxInvited)
	}
	for _, name := range invited {
		if err := names.Check("identity", name); err != nil {
			return err
		}
	}
	return nil
}

// CheckAge returns an error unless entries could be trimmed at that age.
func CheckAge(age int64) error {
	if age < 0 {
		return fault.Invalid.Errorf("the age at which entries are trimmed is negative; use 0 for no limit")
	}
	return nil
}

// CheckSend returns the number of messages in s, or an error if it is malformed, whatever the state.
func CheckSend(s *proto.GroupSend) (count uint64, err error) {
	if err := RefOf(s.Origin).Check(); err != nil {
		return 0, err
	}
	for _, key := range Keys(s) {
		if key == "" {
			continue
		}
		if err := names.Check("key", key); err != nil {
			return 0, err
		}
	}
	count, err = countMessages(s.Packed)
	if err != nil {
		return 0, err
	}
	labelBytes, err := checkLabels(s, count)
	if err != nil {
		return 0, err
	}
	size := proto.Size(s)
	tooLarge := count > MaxBatchCount || size > maxBatch+labelBytes || len(s.Signature) > ed25519.SignatureSize
	mustBeAlone := s.Expect != nil || (s.Key != "" && RefOf(s.Origin) == All) // a signature covers one key
	keysFit := (s.Key == "" && len(s.MoreKeys) == 0) || uint64(len(Keys(s))) == count
	if count == 0 || tooLarge || (mustBeAlone && count > 1) || !keysFit {
		return 0, fault.Protocol.Errorf("malformed batch: it has %d messages in %d bytes", count, size)
	}
	// The whole batch must lie within MaxUnconfirmed counters after the confirmed one.
	if s.First <= s.Confirmed || s.First-s.Confirmed > MaxUnconfirmed-count+1 {
		return 0, fault.Protocol.Errorf("malformed batch: it starts at counter %d, and confirms %d", s.First, s.Confirmed)
	}
	return count, nil
}

// Keys returns nil, or for each message of a well-formed batch its key or "".
func Keys(s *proto.GroupSend) []string {
	if s.Key == "" {
		return nil
	}
	return append([]string{s.Key}, s.MoreKeys...)
}

// countMessages returns how many messages are packed, or an error if one is cut short or too large.
func countMessages(packed []byte) (count uint64, err error) {
	for len(packed) > 0 {
		message, rest, ok := Unpack(packed)
		if !ok {
			return 0, fault.Protocol.Errorf("malformed batch: message %d is cut short", count+1)
		}
		if err := CheckSize(len(message)); err != nil {
			return 0, err
		}
		packed = rest
		count++
	}
	return count, nil
}

// CheckMark returns an error if m is malformed, whatever the state.
func CheckMark(m *proto.GroupMark) error {
	if err := RefOf(m.Cursor).Check(); err != nil {
		return err
	}
	return names.Check("cursor", m.Name)
}
