package test

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/baton/baton/internal/link/srv"
	"github.com/baton/baton/test/rig"
)

// zoned is a cluster whose nodes are started one by one, since they need each other's addresses.
type zoned struct {
	*rig.Cluster
	advertised map[*rig.Process]string
}

func newZoned(t *testing.T) *zoned {
	c := &rig.Cluster{Shell: rig.NewShell(t)}
	c.Admin = filepath.Join(c.Home, "hub1", "admin.creds")
	c.Shell = c.With("BATON_CREDS=" + c.Admin)
	return &zoned{c, map[*rig.Process]string{}}
}

// spareAddress returns an address for a server that others must know of before it starts.
func spareAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", rig.FreeAddress())
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// start runs a node. With a delay, others reach it through a slow link. The first must be hub1.
func (z *zoned) start(role, name, listen string, delay time.Duration, flags ...string) *rig.Process {
	z.T.Helper()
	address := listen
	if delay > 0 {
		address = rig.NewLink(z.T, delay, listen).Addresses[0]
		flags = append(flags, "--advertise", address)
	}
	if len(z.Hubs) == 0 {
		flags = append(flags, "--name", name)
	} else {
		flags = append(flags, "--token", z.At(z.Hubs...).Run("token", "create", name, "--role", role))
	}
	p := z.Serve(append([]string{role, "--data", filepath.Join(z.Home, name), "--listen", listen}, flags...)...)
	p.Name, z.advertised[p] = name, address
	if role == "hub" {
		z.Hubs = append(z.Hubs, p)
	}
	return p
}

// lookUpHubs returns a resolver's answer in its own order, as "PRIORITY ADDRESS".
func lookUpHubs(network, resolver string) (hubs []string, err error) {
	reply, _, err := (&dns.Client{Net: network}).Exchange(new(dns.Msg).SetQuestion(srv.Name, dns.TypeSRV), resolver)
	if err != nil {
		return nil, err
	}
	for _, record := range reply.Answer {
		service := record.(*dns.SRV)
		for _, extra := range reply.Extra {
			if extra.Header().Name == service.Target {
				hubs = append(hubs, fmt.Sprintf("%d %s:%d", service.Priority, extra.(*dns.A).A, service.Port))
			}
		}
	}
	return hubs, nil
}

// awaitHubs waits until a resolver lists exactly these hubs: a list for each zone, the nearest first.
func (z *zoned) awaitHubs(resolver *rig.Process, zones ...[]*rig.Process) {
	z.T.Helper()
	var want []string
	for priority, hubs := range zones {
		for _, hub := range hubs {
			want = append(want, fmt.Sprint(priority, " ", z.advertised[hub]))
		}
	}
	for _, network := range []string{"udp", "tcp"} {
		rig.Until(z.T, fmt.Sprintf("%s lists %q by %s", resolver.Name, want, network), func() bool {
			got, err := lookUpHubs(network, resolver.Address)
			return err == nil && slices.Equal(got, want)
		})
	}
}

// checkDig has the real dig list the hubs of a zone, if it is installed.
func (z *zoned) checkDig(resolver *rig.Process, zone string, hubs ...*rig.Process) {
	z.T.Helper()
	if _, err := exec.LookPath("dig"); err != nil {
		z.T.Log("dig is not installed, so only the library has asked")
		return
	}
	host, port, _ := net.SplitHostPort(resolver.Address)
	for _, transport := range []string{"+notcp", "+tcp"} {
		rig.Until(z.T, "dig lists the hubs", func() bool {
			out, err := z.Command("dig", "@"+host, "-p", port, transport, "SRV", "_hubs._tcp.baton.internal").Output()
			text := strings.Join(strings.Fields(string(out)), " ")
			return err == nil && !slices.ContainsFunc(hubs, func(hub *rig.Process) bool {
				ip, port, _ := net.SplitHostPort(z.advertised[hub])
				target := hub.Name + "." + zone + ".baton.internal."
				return !strings.Contains(text, "IN SRV 0 1 "+port+" "+target) || !strings.Contains(text, target+" 1 IN A "+ip)
			})
		})
	}
}

func (z *zoned) awaitState(node *rig.Process, role, state string) {
	z.T.Helper()
	want := strings.Join([]string{node.Name, role, z.advertised[node], state}, " ")
	rig.Until(z.T, "the status has "+want, func() bool {
		return strings.Contains(strings.Join(strings.Fields(z.At(z.Hubs...).Try("", "status").Stdout), " "), want)
	})
}

// awaitLink waits until a station started with --verbose has linked to this hub.
func (z *zoned) awaitLink(station, hub *rig.Process) {
	z.T.Helper()
	rig.Until(z.T, station.Name+" is linked to "+hub.Name, func() bool {
		return strings.Contains(station.Stderr.String(), `"linked to a hub" hub=`+z.advertised[hub]+"\n")
	})
}

func zoneOf(hubs ...*rig.Process) []*rig.Process { return hubs }
