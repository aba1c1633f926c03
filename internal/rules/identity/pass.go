package identity

// A pass is a station's record of a console link that the hubs accepted through it. Only the hubs can enrol anybody.
// But while they are out of reach, the station lets the first browser that opens the link watch its site, and enrols
// that browser when they are back. These functions take the station's mirror, and go by its clock.

import (
	"bytes"
	"crypto/ed25519"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// NewPass returns the pass for a link that an admin has just made.
func NewPass(mirror kv.Reader, now int64, admin string, link *proto.Voucher) *proto.ConsolePass {
	return &proto.ConsolePass{Made: now, Voucher: &proto.Voucher{
		Name:     link.Name,
		TokenKey: link.TokenKey,
		Expires:  expiryOf(link, now),
		Replaces: Find(mirror, link.Name).GetRevision(),
		Maker:    admin,
	}}
}

// CheckPass returns an error if the station has heard of anything that voids a pass.
func CheckPass(mirror kv.Reader, pass *proto.ConsolePass) error {
	v := pass.Voucher
	maker := Find(mirror, v.Maker)
	if err := Current(maker, v.Maker, maker.GetKey()); err != nil {
		return err
	}
	if Find(mirror, v.Name).GetRevision() != v.Replaces {
		return fault.Unidentified.Errorf("%s was enrolled or changed after this link was made; ask an admin for a new one", v.Name)
	}
	return nil
}

// SpendPass records in a pass that a browser has used its link. A repeat changes nothing.
func SpendPass(mirror kv.Reader, now int64, pin []byte, pass *proto.ConsolePass, e *proto.Enrol) error {
	v := pass.Voucher
	if len(e.Key) != ed25519.PublicKeySize || !Verify(v.TokenKey, e.Signature, ForEnrol, pin, enrolParts(e.Key, "")...) {
		return fault.Unidentified.Errorf("the token's signature is wrong")
	}
	if err := CheckPass(mirror, pass); err != nil {
		return err
	}
	switch {
	case bytes.Equal(pass.Enrol.GetKey(), e.Key):
		return nil
	case pass.Enrol != nil:
		return fault.Unidentified.Errorf("the link for %s has already been used, and a link works once", v.Name)
	case now > v.Expires:
		return tokenExpired(v)
	case now < pass.Made:
		return fault.Unavailable.Errorf("this station's clock has gone back, so only the hubs can tell whether the link has expired; set the clock")
	}
	pass.Enrol = &proto.Enrol{TokenKey: v.TokenKey, Key: e.Key, Signature: e.Signature}
	return nil
}
