package srv

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"github.com/baton/baton/internal/base/fault"
)

// Ask returns the addresses of the hubs that a resolver lists, nearest zone first. Within a zone the order is
// random, which spreads the stations. Nothing vouches for the answer: whoever dials must check the pin.
func Ask(ctx context.Context, resolver string) ([]string, error) {
	query := new(dns.Msg).SetQuestion(Name, dns.TypeSRV).SetEdns0(MaxUDP, false)
	query.RecursionDesired = false
	reply, err := exchange(ctx, "udp", resolver, query)
	if err == nil && reply.Truncated {
		reply, err = exchange(ctx, "tcp", resolver, query)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	if err != nil {
		return nil, fault.Unavailable.Errorf("the resolver %s does not answer (%s)", resolver, err.Error())
	}
	hubs := addresses(reply)
	if len(hubs) == 0 {
		return nil, fault.Unavailable.Errorf("the resolver %s lists no hubs", resolver)
	}
	return hubs, nil
}

func exchange(ctx context.Context, network, resolver string, query *dns.Msg) (*dns.Msg, error) {
	client := &dns.Client{Net: network}
	conn, err := client.DialContext(ctx, resolver)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() }) // the client heeds only a deadline
	defer stop()
	reply, _, err := client.ExchangeWithConnContext(ctx, query, conn)
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return reply, err
}

// addresses returns the hubs of a reply in the order to try them, each by its IP address if the reply has that.
func addresses(reply *dns.Msg) (hubs []string) {
	hosts := map[string]string{}
	for _, record := range reply.Extra {
		switch r := record.(type) {
		case *dns.A:
			hosts[dns.CanonicalName(r.Hdr.Name)] = r.A.String()
		case *dns.AAAA:
			hosts[dns.CanonicalName(r.Hdr.Name)] = r.AAAA.String()
		}
	}
	var services []*dns.SRV
	for _, record := range reply.Answer {
		if service, ok := record.(*dns.SRV); ok {
			services = append(services, service)
		}
	}
	rand.Shuffle(len(services), func(i, j int) { services[i], services[j] = services[j], services[i] })
	slices.SortStableFunc(services, func(a, b *dns.SRV) int { return cmp.Compare(a.Priority, b.Priority) })
	for _, service := range services {
		ip := hosts[dns.CanonicalName(service.Target)]
		name := strings.TrimSuffix(service.Target, ".")
		host := cmp.Or(ip, name)
		if host != "" {
			hubs = append(hubs, net.JoinHostPort(host, strconv.Itoa(int(service.Port))))
		}
	}
	return hubs
}
