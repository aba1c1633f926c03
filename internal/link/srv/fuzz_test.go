package srv

import (
	"testing"

	"github.com/miekg/dns"

	"github.com/baton/baton/internal/base/fuzzing"
)

func FuzzQuery(f *testing.F) {
	plain, _ := new(dns.Msg).SetQuestion(Name, dns.TypeSRV).Pack()
	extended, _ := new(dns.Msg).SetQuestion("hub1.east.baton.internal.", dns.TypeA).SetEdns0(4096, false).Pack()
	plain[0], plain[1], extended[0], extended[1] = 0, 1, 0, 1 // their random ids
	hubs := append(many(40), some...)
	fuzzing.Run(f, 1500, [][]byte{plain, extended}, func(t *testing.T, packet []byte) {
		query := new(dns.Msg)
		if query.Unpack(packet) != nil {
			return
		}
		reply := Answer(query, hubs, true)
		if packed, err := reply.Pack(); err != nil || len(packed) > MaxUDP || reply.Id != query.Id || reply.RecursionAvailable {
			t.Fatalf("the reply has %d bytes (%v):\n%v", len(packed), err, reply)
		}
	})
}
