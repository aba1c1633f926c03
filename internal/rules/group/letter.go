package group

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
)

// CheckLetter returns an error unless a site's letter is an invitation or a refusal that an inbox can hold.
func CheckLetter(letter *proto.Letter) error {
	if err := names.Check("identity", letter.To); err != nil {
		return err
	}
	if letter.Heir != "" {
		if err := names.Check("identity", letter.Heir); err != nil {
			return err
		}
	}
	if err := names.Check("identity", letter.Block.GetSender()); err != nil {
		return err
	}
	count, err := countMessages(letter.Block.Packed)
	kind := letter.Block.Kind
	known := kind == proto.GroupBlock_INVITATION || kind == proto.GroupBlock_REFUSED
	if err != nil || count == 0 || count != letter.Count || !known {
		return fault.Protocol.Errorf("a letter to %s is malformed", letter.To)
	}
	return nil
}
