package identity

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/fuzzing"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
)

// checked puts a true checksum behind a body, so that mutations reach past it.
func checked(prefix string, body []byte) string {
	return prefix + base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(body)))
}

func FuzzToken(f *testing.F) {
	body, _ := proto.Marshal(&proto.Token{Name: "robot", Role: proto.Role_ROLE_USER, Pin: make([]byte, 32), Secret: make([]byte, 32), Addresses: []string{"a:1"}})
	fuzzing.Run(f, 2000, []string{string(body), " “" + checked(tokenPrefix, body) + "”\n"}, func(t *testing.T, data []byte) {
		for _, text := range []string{string(data), checked(tokenPrefix, data)} {
			token, err := ParseToken(text)
			if fuzzing.Refused(t, err, fault.Invalid) {
				continue
			}
			text, _ = FormatToken(token)
			if again, err := ParseToken(text); err != nil || !proto.Equal(again, token) {
				t.Fatalf("%v comes back as %v, %v", token, again, err)
			}
			if e := Spend(token, []byte("key")); !Verify(e.TokenKey, e.Signature, ForEnrol, token.Pin, e.Key) {
				t.Fatalf("%v cannot sign", token)
			}
		}
	})
}

func FuzzBearerKey(f *testing.F) {
	body := append(make([]byte, 32), "robot"...)
	fuzzing.Run(f, 2000, []string{string(body), checked(bearerPrefix, body)}, func(t *testing.T, data []byte) {
		for _, text := range []string{string(data), checked(bearerPrefix, data)} {
			key, err := ParseBearerKey(text, nil)
			if fuzzing.Refused(t, err, fault.Unidentified) {
				continue
			}
			again, err := ParseBearerKey(checked(bearerPrefix, append(key.Key().Seed(), key.Name...)), nil)
			if err != nil || names.Check("identity", key.Name) != nil || !key.Bearer || again.Name != key.Name || !again.Key().Equal(key.Key()) {
				t.Fatalf("%+v comes back as %+v, %v", key, again, err)
			}
		}
	})
}

func FuzzPatterns(f *testing.F) {
	fuzzing.Run(f, 3000, []string{"lift/*|lift/3|*/3", "a*b*a|aba|ab*", "*||**", "a*a|a|*a*"}, func(t *testing.T, data []byte) {
		parts := append(strings.SplitN(strings.ToValidUTF8(string(data), "?"), "|", 3), "", "")
		pattern, name, other := parts[0], parts[1], parts[2]
		model, err := regexp.Compile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + `$`)
		if err != nil {
			return // too large for the model
		}
		if got := match(pattern, name); got != model.MatchString(name) {
			t.Fatalf("that %q fits %q is %v", name, pattern, got)
		}
		if match(pattern, name) && match(other, name) && !overlap(pattern, other) {
			t.Fatalf("%q fits both %q and %q, which are said not to overlap", name, pattern, other)
		}
		user := &proto.Identity{Role: proto.Role_ROLE_USER, Rights: []string{Lock + ":" + pattern}}
		if CheckRights(user.Rights) == nil && ((Allow(user, Lock, name) == nil) != match(pattern, name) || Allow(user, Group, name) == nil) {
			t.Fatalf("the right %q is misjudged for %q", user.Rights, name)
		}
	})
}
