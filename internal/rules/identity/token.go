package identity

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"strings"
	"unicode"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

const tokenPrefix = "baton1_"

// FormatToken returns a token as one word, with a checksum that catches a bad copy.
func FormatToken(t *proto.Token) (string, error) {
	body, err := proto.Marshal(t)
	if err != nil {
		return "", fault.Invalid.Errorf("the token cannot be written: %w", err)
	}
	return tokenPrefix + encodeChecked(body), nil
}

// encodeChecked returns bytes and their checksum as one word.
func encodeChecked(body []byte) string {
	checked := binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body))
	return base64.RawURLEncoding.EncodeToString(checked)
}

// decodeChecked reverses encodeChecked, and reports whether the checksum held.
func decodeChecked(text string) (body []byte, ok bool) {
	checked, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(checked) < crc32.Size {
		return nil, false
	}
	end := len(checked) - crc32.Size
	return checked[:end], crc32.ChecksumIEEE(checked[:end]) == binary.BigEndian.Uint32(checked[end:])
}

// uncopied removes what copying adds to a word: spaces, line breaks, quotes and invisible marks.
func uncopied(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.White_Space, unicode.Cf, unicode.Quotation_Mark) {
			return -1
		}
		return r
	}, text)
}

// ParseToken reverses FormatToken. It forgives what copying adds.
func ParseToken(text string) (*proto.Token, error) {
	text, ok := strings.CutPrefix(uncopied(text), tokenPrefix)
	if !ok {
		return nil, fault.Invalid.Errorf("that is not a token: one starts with %s, and comes from `baton token create`", tokenPrefix)
	}
	body, ok := decodeChecked(text)
	t := new(proto.Token)
	decoded := ok && proto.Unmarshal(body, t) == nil
	if !decoded || len(t.Secret) != ed25519.SeedSize || len(t.Pin) != sha256.Size {
		return nil, fault.Invalid.Errorf("the token is cut short or mistyped; copy all of it again")
	}
	return t, nil
}

// Spend returns the request that enrols key with a token. A fleet token must have come from [Named].
func Spend(t *proto.Token, key []byte) *proto.Enrol {
	once := ed25519.NewKeyFromSeed(t.Secret)
	e := &proto.Enrol{TokenKey: Public(once), Key: key}
	if t.Fleet {
		e.Name = t.Name
	}
	e.Signature = Sign(once, ForEnrol, t.Pin, enrolParts(key, e.Name)...)
	return e
}

// enrolParts returns what a token signs: the new key, and the name if the caller chose that.
func enrolParts(key []byte, name string) [][]byte {
	if name == "" {
		return [][]byte{key}
	}
	return [][]byte{key, []byte(name)}
}

// TokenID returns the name by which a token is listed and revoked.
func TokenID(tokenKey []byte) string {
	return hex.EncodeToString(tokenKey[:min(keyIDBytes, len(tokenKey))])
}
