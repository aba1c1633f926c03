package identity

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

func TestPatternsMatchAsARegularExpressionWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters string) string {
		b := make([]byte, random.IntN(7))
		for i := range b {
			b[i] = letters[random.IntN(len(letters))]
		}
		return string(b)
	}
	matched := 0
	for range 5000 {
		pattern, name := word("ab/**."), word("ab/.")
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(name)
		if match(pattern, name) != want {
			t.Fatalf("match(%q, %q) is not %v", pattern, name, want)
		}
		if want {
			matched++
		}
	}
	if matched < 100 {
		t.Errorf("only %d cases matched", matched)
	}
}

func TestARightIsForOneService(t *testing.T) {
	user := &proto.Identity{Name: "robot", Role: proto.Role_ROLE_USER, Rights: DefaultRights(new(kv.Memory))}
	if err := Allow(user, Lock, "lift/3"); err != nil {
		t.Error(err)
	}
	if err := Allow(user, Agent, "wasm"); !errors.Is(err, fault.Denied) {
		t.Errorf("a user runs agents by default: %v", err)
	}
	for _, right := range []string{"lift/*", "locks:*", "lock:", "lock:a\n"} {
		if CheckRights([]string{right}) == nil {
			t.Errorf("%q passes for a right", right)
		}
	}
}

func newToken(name string, pin []byte) (*proto.Token, *proto.Voucher) {
	once := NewKey()
	return &proto.Token{Name: name, Role: proto.Role_ROLE_USER, Pin: pin, Secret: once.Seed(), Addresses: []string{"depot:7400"}},
		&proto.Voucher{Name: name, Role: proto.Role_ROLE_USER, TokenKey: Public(once), Lifetime: 100}
}

func TestATokenSurvivesCopyingButNotDamage(t *testing.T) {
	token, _ := newToken("robot", Random(32))
	text, err := FormatToken(token)
	if err != nil {
		t.Fatal(err)
	}
	for _, copied := range []string{text, "\ufeff " + text + "\r\n", "“" + text[:40] + "\n" + text[40:] + "”"} {
		if got, err := ParseToken(copied); err != nil || !proto.Equal(got, token) {
			t.Errorf("%q: %v", copied, err)
		}
	}
	for i := range len(text) - 1 { // the last letter has spare bits
		other := map[bool]string{true: "B", false: "A"}[text[i] == 'A']
		for _, damaged := range []string{text[:i], text[:i] + other + text[i+1:]} {
			if _, err := ParseToken(damaged); !errors.Is(err, fault.Invalid) {
				t.Fatalf("%q: %v", damaged, err)
			}
		}
	}
}

func TestATokenEnrolsOneKeyOnce(t *testing.T) {
	var state kv.Memory
	pin, key := Random(32), Public(NewKey())
	token, voucher := newToken("robot", pin)
	spare, spareVoucher := newToken("robot", pin)
	unknown, _ := newToken("robot", pin)
	if err := errors.Join(CreateToken(&state, 1000, "admin", voucher), CreateToken(&state, 1000, "admin", spareVoucher)); err != nil {
		t.Fatal(err)
	}
	swapped := Spend(token, key)
	swapped.Key = Public(NewKey())
	for _, step := range []struct {
		stamp int64
		enrol *proto.Enrol
		want  string
	}{
		{1000, swapped, "signature is wrong"},
		{1000, Spend(unknown, key), "does not know that token"},
		{1101, Spend(token, key), "expired"},
		{1100, Spend(token, key), ""},
		{5000, Spend(token, key), ""}, // a repeat
		{1100, Spend(token, Public(NewKey())), "already been used"},
		{1100, Spend(spare, Public(NewKey())), "enrolled or changed after"},
	} {
		_, err := Enrol(&state, step.stamp, pin, step.enrol)
		if (err == nil) != (step.want == "") || (err != nil && !strings.Contains(err.Error(), step.want)) {
			t.Errorf("want %q, got %v", step.want, err)
		}
	}
	if changes := Since(&state, 0, 10); len(changes) != 1 || Current(changes[0], "robot", key) != nil || Revision(&state) != 1 {
		t.Errorf("the directory holds %v", changes)
	}
}

func TestASignatureIsForOnePurposeInOneCluster(t *testing.T) {
	creds := &Creds{Name: "admin", Pin: Random(32), Seed: NewKey().Seed()}
	key := Public(creds.Key())
	signed, err := creds.Seal(ForOrder, &proto.Order{Id: []byte("1")})
	if err != nil {
		t.Fatal(err)
	}
	order := new(proto.Order)
	if err := Unseal(signed, key, ForOrder, creds.Pin, order); err != nil || string(order.Id) != "1" {
		t.Fatal(order, err)
	}
	renamed := proto.Clone(signed)
	renamed.Signer = "other"
	for what, err := range map[string]error{
		"purpose": Unseal(signed, key, ForAgent, creds.Pin, order),
		"cluster": Unseal(signed, key, ForOrder, Random(32), order),
		"key":     Unseal(signed, nil, ForOrder, creds.Pin, order),
		"signer":  Unseal(renamed, key, ForOrder, creds.Pin, order),
	} {
		if !errors.Is(err, fault.Denied) {
			t.Errorf("with another %s: %v", what, err)
		}
	}
}

func TestOnlyThePinnedAuthorityCertifies(t *testing.T) {
	now := time.Now()
	chain := func() ([]*x509.Certificate, []byte) {
		authority, err := NewAuthority(now)
		if err != nil {
			t.Fatal(err)
		}
		text, err := Issue(authority, &proto.Identity{Name: "depot", Role: proto.Role_ROLE_STATION, Key: Public(NewKey())}, nil, now)
		if err != nil {
			t.Fatal(err)
		}
		leaf, _ := pem.Decode(text)
		certificates, err := x509.ParseCertificates(append(leaf.Bytes, authority.Certificate...))
		if err != nil {
			t.Fatal(err)
		}
		return certificates, Pin(authority)
	}
	ours, pin := chain()
	theirs, _ := chain()
	for _, at := range []time.Time{now, time.Unix(0, 0)} {
		if id, err := Certified(ours, pin, at); err != nil || id.Name != "depot" || id.Role != proto.Role_ROLE_STATION {
			t.Errorf("at %v: %v, %v", at, id, err)
		}
	}
	if _, err := Certified(ours, pin, now.Add(CertificateLife+time.Hour)); err == nil {
		t.Error("an expired certificate passes")
	}
	for i, bad := range [][]*x509.Certificate{nil, ours[:1], theirs, {theirs[0], ours[1]}, {ours[1], ours[1]}} {
		if _, err := Certified(bad, pin, now); !errors.Is(err, fault.WrongCluster) {
			t.Errorf("chain %d: %v", i, err)
		}
	}
}

func TestDenyingLeavesNoWayIn(t *testing.T) {
	for _, try := range []struct{ rights, pattern, want string }{
		{"lock:a lock:ab* group:a", "lock:a*", "group:a"},
		{"lock:b* lock:*c", "lock:a*d", "lock:b* lock:*c"},
		{"lock:*", "lock:a", "refused"},
		{"lock:*b", "lock:a*", "refused"},
		{"lock:a*b*c", "lock:a*x*c", "refused"},
	} {
		id := &proto.Identity{Rights: strings.Fields(try.rights)}
		got := "refused"
		if deny(id, try.pattern) == nil {
			got = strings.Join(id.Rights, " ")
		}
		if got != try.want {
			t.Errorf("%+v: got %s", try, got)
		}
	}
}
