package srv

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
)

var some = []Hub{
	{"hub1", "east", "127.0.0.1:7401", 0},
	{"Hub 2", "São Paulo", "[::1]:7402", 1},
	{"hub3", "west", "localhost:7403", 2},
}

func many(n int) (hubs []Hub) {
	for i := range n {
		hubs = append(hubs, Hub{fmt.Sprint("hub", i), "east", fmt.Sprintf("127.0.0.%d:7400", i+1), uint16(i)})
	}
	return hubs
}

func TestAnswers(t *testing.T) {
	for _, c := range []struct {
		name                 string
		kind                 uint16
		code, answers, extra int
	}{
		{Name, dns.TypeSRV, dns.RcodeSuccess, 3, 2},
		{strings.ToUpper(Name), dns.TypeSRV, dns.RcodeSuccess, 3, 2},
		{Name, dns.TypeA, dns.RcodeSuccess, 0, 0},
		{"hub1.east.baton.internal.", dns.TypeA, dns.RcodeSuccess, 1, 0},
		{"hub1.east.baton.internal.", dns.TypeAAAA, dns.RcodeSuccess, 0, 0},
		{"east.baton.internal.", dns.TypeA, dns.RcodeSuccess, 0, 0},
		{"hub9.east.baton.internal.", dns.TypeA, dns.RcodeNameError, 0, 0},
		{"localhost.", dns.TypeA, dns.RcodeRefused, 0, 0},
		{".", dns.TypeNS, dns.RcodeRefused, 0, 0},
	} {
		reply := Answer(new(dns.Msg).SetQuestion(c.name, c.kind), some, true)
		if reply.Rcode != c.code || len(reply.Answer) != c.answers || len(reply.Extra) != c.extra || reply.RecursionAvailable {
			t.Errorf("want %+v, got\n%v", c, reply)
		}
	}
	if reply := Answer(new(dns.Msg), some, true); reply.Rcode != dns.RcodeFormatError {
		t.Errorf("a query with no question got\n%v", reply)
	}
}

func TestALongAnswerFitsWhatTheCallerTakes(t *testing.T) {
	for offer, limit := range map[uint16]int{0: 512, 1: 512, 700: 700, 65000: MaxUDP} {
		query := new(dns.Msg).SetQuestion(Name, dns.TypeSRV)
		if offer > 0 {
			query.SetEdns0(offer, false)
		}
		reply := Answer(query, many(100), true)
		packet, err := reply.Pack()
		if err != nil || len(packet) > limit || len(packet) < limit-100 || !reply.Truncated {
			t.Errorf("offering %d: %d bytes, truncated %v, %v", offer, len(packet), reply.Truncated, err)
		}
	}
}

// serve runs a DNS server on loopback, by UDP and TCP.
func serve(t *testing.T, hubs []Hub) string {
	for {
		streams, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = streams.Close() })
		packets, err := net.ListenPacket("udp", streams.Addr().String())
		if err != nil {
			continue // that number is free only for TCP
		}
		for _, server := range []*dns.Server{{Listener: streams}, {PacketConn: packets}} {
			started := make(chan struct{})
			server.NotifyStartedFunc = func() { close(started) }
			server.Handler = dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
				_ = w.WriteMsg(Answer(query, hubs, server.Listener == nil))
			})
			go func() { _ = server.ActivateAndServe() }()
			<-started
			t.Cleanup(func() { _ = server.Shutdown() })
		}
		return streams.Addr().String()
	}
}

func TestAskGetsEveryHubNearestFirst(t *testing.T) {
	for _, hubs := range [][]Hub{some, many(100)} {
		var want []string
		for _, hub := range hubs {
			want = append(want, hub.Address)
		}
		backwards := slices.Clone(hubs)
		slices.Reverse(backwards)
		if got, err := Ask(t.Context(), serve(t, backwards)); !slices.Equal(got, want) {
			t.Errorf("want %q, got %q, %v", want, got, err)
		}
	}
	if _, err := Ask(t.Context(), serve(t, nil)); err == nil || !strings.Contains(err.Error(), "lists no hubs") {
		t.Errorf("an empty answer gave %v", err)
	}
}

func TestAnyNameMakesALabelOfItsOwn(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{"hub-1", "hub.1", "hub 1", "Hub-1", "東", "西", "-", strings.Repeat("a", 64), strings.Repeat("a", 255)} {
		l := label(name)
		if seen[l] || len(l) > 63 || l == "" || strings.Trim(l, "-") != l || strings.Trim(l, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			t.Errorf("%q became %q", name, l)
		}
		seen[l] = true
	}
}

func TestAddressesThatDNSCannotCarry(t *testing.T) {
	for _, address := range []string{"", ":7400", "localhost", "localhost:0", "a..b:1", ".:1", strings.Repeat("a", 64) + ":1"} {
		if CheckAddress(address) == nil {
			t.Errorf("%q was accepted", address)
		}
	}
}
