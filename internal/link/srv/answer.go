// Package srv is the list of hubs as DNS: how a resolver answers, and how a node asks.
// Only Ask touches the network, and only to reach the resolver that it is given.
package srv

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"github.com/baton/baton/internal/base/fault"
)

const (
	domain = "baton.internal."
	// Name is the name whose SRV records are the hubs.
	Name = "_hubs._tcp." + domain

	ttl = 1 // second: a cache must not keep a dead hub
	// MaxUDP is the longest packet, chosen so that it is never fragmented.
	MaxUDP = 1232
)

// Hub is a live hub. Its address has passed CheckAddress.
type Hub struct {
	Name, Zone, Address string
	// Priority is lower for a nearer zone.
	Priority uint16
}

// CheckAddress returns an error unless an SRV record can lead to address.
func CheckAddress(address string) error {
	if _, _, _, ok := split(address); !ok {
		return fault.Invalid.Errorf("DNS cannot carry the address %q; give --advertise a host name or an IP address, and a port", address)
	}
	return nil
}

// split takes an address apart. The IP address is not valid if the host is a name.
func split(address string) (host string, ip netip.Addr, port uint16, ok bool) {
	host, digits, _ := net.SplitHostPort(address) // on failure there are no digits
	number, err := strconv.ParseUint(digits, 10, 16)
	hasPort := err == nil && number > 0
	ip, _ = netip.ParseAddr(host)
	_, named := dns.IsDomainName(host)
	hasHost := ip.IsValid() || (named && host != ".") // a target of "." says that there is no such service
	return host, ip.Unmap(), uint16(number), hasHost && hasPort
}

// records returns a hub's SRV record, and its address record unless it has a host name of its own.
func (h Hub) records() (service *dns.SRV, address dns.RR) {
	host, ip, port, _ := split(h.Address)
	service = &dns.SRV{Hdr: header(Name, dns.TypeSRV), Priority: h.Priority, Weight: 1, Port: port, Target: dns.Fqdn(host)}
	if !ip.IsValid() {
		return service, nil
	}
	service.Target = label(h.Name) + "." + label(h.Zone) + "." + domain
	if ip.Is4() {
		return service, &dns.A{Hdr: header(service.Target, dns.TypeA), A: ip.AsSlice()}
	}
	return service, &dns.AAAA{Hdr: header(service.Target, dns.TypeAAAA), AAAA: ip.AsSlice()}
}

func header(name string, kind uint16) dns.RR_Header {
	return dns.RR_Header{Name: name, Rrtype: kind, Class: dns.ClassINET, Ttl: ttl}
}

// label returns a name as part of a host name. One that has to change gains a hash, so that no two become the same.
func label(name string) string {
	plain := strings.Trim(strings.Map(func(r rune) rune {
		if (r >= 'a' && r <= 'z') || (r >= '0' && r <= '9') {
			return r
		}
		return '-'
	}, strings.ToLower(name)), "-")
	if plain == name && len(name) <= 63 {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return strings.TrimPrefix(fmt.Sprintf("%.54s-%x", plain, sum[:4]), "-")
}

// Answer returns the reply to a query, cut to fit if it goes by UDP. It never asks another server.
func Answer(query *dns.Msg, hubs []Hub, udp bool) *dns.Msg {
	reply := new(dns.Msg).SetReply(query)
	edns := query.IsEdns0()
	switch {
	case query.Opcode != dns.OpcodeQuery:
		reply.Rcode = dns.RcodeNotImplemented
	case len(query.Question) != 1:
		reply.Rcode = dns.RcodeFormatError
	case edns != nil && edns.Version() != 0:
		reply.Rcode = dns.RcodeBadVers
	case query.Question[0].Qclass != dns.ClassINET || !dns.IsSubDomain(domain, query.Question[0].Name):
		reply.Rcode = dns.RcodeRefused
	default:
		fill(reply, query.Question[0], hubs)
	}
	size := dns.MinMsgSize
	if edns != nil {
		size = min(int(edns.UDPSize()), MaxUDP)
		reply.SetEdns0(MaxUDP, false)
	}
	if !udp {
		size = dns.MaxMsgSize
	}
	reply.Truncate(size)
	return reply
}

// fill answers a question within the domain. The addresses of SRV records go along with them, to save a second query.
func fill(reply *dns.Msg, q dns.Question, hubs []Hub) {
	reply.Authoritative = true
	wanted := func(r dns.RR) bool {
		return strings.EqualFold(q.Name, r.Header().Name) && (q.Qtype == r.Header().Rrtype || q.Qtype == dns.TypeANY)
	}
	exists := dns.IsSubDomain(q.Name, Name) // a name exists if there is one below it
	for _, hub := range hubs {
		service, address := hub.records()
		if wanted(service) {
			reply.Answer = append(reply.Answer, service)
		}
		if address == nil {
			continue
		}
		exists = exists || dns.IsSubDomain(q.Name, service.Target)
		if wanted(service) {
			reply.Extra = append(reply.Extra, address)
		} else if wanted(address) {
			reply.Answer = append(reply.Answer, address)
		}
	}
	if !exists {
		reply.Rcode = dns.RcodeNameError
	}
}
