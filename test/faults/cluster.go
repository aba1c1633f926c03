//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/test/faults/history"
)

// patience bounds every wait. It is far longer than any should take, since the machine may be busy.
const patience = 2 * time.Minute

// setting describes a cluster.
type setting struct {
	layout
	programs, plant string
	haste           float64
	verbose, keep   bool
	out             io.Writer
	// stuckAfter is how long a check waits for progress.
	stuckAfter time.Duration
}

// cluster is the processes of one run, and all that surrounds them.
type cluster struct {
	setting
	*network
	dir     string
	began   time.Time
	store   string
	history *history.Writer
	reading sync.Mutex // guards events
	events  history.Reader
	admin   *baton.Client
	// hubMachines has one more than there are hubs, for the next to join.
	hubMachines []*machine
	// siteMachines are the warehouse's. If it has several stations, there is a spare one too.
	siteMachines []*machine
	metricsKey   string

	ctx          context.Context // of the chores
	chores       sync.WaitGroup
	lives        sync.WaitGroup
	replacing    sync.Mutex
	reseating    sync.Mutex // a station is being replaced
	cutting      sync.Mutex // a long cut is under way
	reseated     atomic.Int64
	insisting    atomic.Bool // a move is being seen through
	replacements sync.WaitGroup

	mu        sync.Mutex
	seats     map[string]*process
	processes []*process
	findings  []finding
	replaced  int
}

// withCluster runs a cluster and its workloads while use runs. If either fails, it keeps the cluster's directory.
func withCluster(ctx context.Context, s setting, use func(*cluster) error) (err error) {
	c := &cluster{setting: s, network: newNetwork(), began: time.Now(), seats: map[string]*process{}}
	if c.dir, err = os.MkdirTemp("", "baton-faults-"); err != nil {
		return err
	}
	defer func() {
		if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
			err = fmt.Errorf("%w\nthe logs, the history and the data are in %s", err, c.dir)
		} else if !s.keep {
			_ = os.RemoveAll(c.dir) // it is a temporary directory
		}
	}()
	log, err := os.Create(filepath.Join(c.dir, "faults.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	c.out, c.events.Path = io.MultiWriter(s.out, log), filepath.Join(c.dir, "history.jsonl")
	if c.history, err = history.Append(c.events.Path, "runner", 1); err != nil {
		return err
	}
	defer c.history.Close()
	defer c.link.Close()
	fenced := httptest.NewServer(newStore())
	defer fenced.Close()
	c.store = fenced.Listener.Addr().String()

	var stop context.CancelFunc
	c.ctx, stop = context.WithCancel(ctx)
	defer func() {
		stop()
		c.chores.Wait()
		c.replacements.Wait()
		c.retireAll(syscall.SIGKILL)
		c.lives.Wait()
		if c.admin != nil {
			_ = c.admin.Close() // it has sent no messages
		}
	}()
	if err := c.start(ctx); err != nil {
		return fmt.Errorf("starting the cluster: %w", err)
	}
	return use(c)
}

func (c *cluster) retireAll(s syscall.Signal) {
	c.mu.Lock()
	processes := slices.Clone(c.processes)
	c.mu.Unlock()
	for _, p := range slices.Backward(processes) {
		p.retire(s)
	}
}

func (c *cluster) elapsed() string { return fmt.Sprintf("%6.1fs", time.Since(c.began).Seconds()) }

func (c *cluster) say(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprintln(c.out, c.elapsed(), fmt.Sprintf(format, args...))
}

// seat puts a new process, which has yet to be launched, in a seat.
func (c *cluster) seat(seat, name string, m *machine) *process {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := &process{machine: m, name: name, cluster: c}
	c.seats[seat], c.processes = p, append(c.processes, p)
	return p
}

func (c *cluster) seated(seat string) *process {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.seats[seat]
}

func (c *cluster) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*patience)
	defer cancel()
	for _, seat := range append(c.all(), "") {
		m, err := c.addMachine(c.dir)
		if err != nil {
			return err
		}
		if seat != "" {
			c.seat(seat, seat, m)
		}
		if seat == "" || slices.Contains(c.hubs, seat) {
			c.hubMachines = append(c.hubMachines, m)
		}
		if slices.Contains(c.stations(), seat) {
			c.siteMachines = append(c.siteMachines, m)
		}
	}
	if len(c.siblings) > 0 {
		spare, err := c.addMachine(c.dir)
		if err != nil {
			return err
		}
		c.siteMachines = append(c.siteMachines, spare)
	}
	if err := c.startServers(ctx); err != nil {
		return err
	}
	if len(c.siblings) > 0 {
		if err := c.awaitThree(); err != nil {
			return err
		}
	}
	if err := c.admin.Place(ctx, history.Settled, baton.PlaceConfig{Site: warehouse}); err != nil {
		return err
	}
	key, _, err := c.admin.CreateKey(ctx, baton.KeyConfig{Allow: []string{"metrics:*"}})
	if err != nil {
		return err
	}
	c.metricsKey = key
	for _, name := range history.Groups {
		if err := c.admin.Group(name).Create(ctx, baton.GroupConfig{Open: true, History: true}); err != nil {
			return err
		}
	}
	for i, name := range c.clients {
		if err := c.startClient(ctx, i, name); err != nil {
			return err
		}
	}
	c.chores.Go(func() { c.holdAuctions(c.ctx) })
	deviceKey, _, err := c.admin.CreateKey(ctx, baton.KeyConfig{Allow: []string{"group:" + brokerGroup}})
	if err != nil {
		return err
	}
	for _, name := range history.Devices {
		c.chores.Go(func() { c.runDevice(c.ctx, name, deviceKey) })
	}
	return c.startRebooters(ctx)
}

// rotated returns the proxies of some machines, from the i-th on and round again.
func rotated(machines []*machine, i int) (proxies []string) {
	for j := range machines {
		proxies = append(proxies, machines[(i+j)%len(machines)].proxy)
	}
	return proxies
}

// machinesAt returns those on which a site's stations may run.
func (c *cluster) machinesAt(site string) []*machine {
	if site == warehouse {
		return c.siteMachines
	}
	return []*machine{c.seated(site).machine}
}

func (c *cluster) startServers(ctx context.Context) (err error) {
	founder := c.seated(c.hubs[0])
	c.serve(founder, "hub", "--name", founder.name)
	if err := founder.ready(ctx); err != nil {
		return err
	}
	if c.admin, err = c.dial(ctx, c.hubMachines...); err != nil {
		return err
	}
	for _, seat := range c.servers()[1:] {
		p, role, join, flags := c.seated(seat), "hub", []string{founder.proxy}, []string(nil)
		if i := slices.Index(c.sites, seat); i >= 0 {
			role, join = "station", rotated(c.hubMachines, i)
		}
		site := ""
		if i := slices.Index(c.siblings, seat); i >= 0 {
			role, join, site = "station", rotated(c.hubMachines, 2*i), warehouse
		}
		if i := slices.Index(c.workers, seat); i >= 0 {
			step := fmt.Sprintf("step='%s' -step -name step -history '%s' -store %s", filepath.Join(c.programs, "client"), c.events.Path, c.store)
			role, join, flags = "worker", rotated(c.machinesAt(c.sites[i]), 0), []string{"--slots", "2", "--lock-ttl", "4s", "--service", step}
		}
		token, err := c.admin.CreateToken(ctx, baton.TokenConfig{Name: p.name, Role: role, Site: site})
		if err != nil {
			return err
		}
		c.serve(p, role, append(flags, "--join", strings.Join(join, ","), "--token", token)...)
		if err := p.ready(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) serve(p *process, role string, flags ...string) {
	args := append([]string{filepath.Join(c.programs, "baton"), role, "--data", p.name, fmt.Sprint("--verbose=", c.verbose)}, flags...)
	if role != "worker" {
		args = append(args, "--listen", p.direct, "--advertise", p.proxy)
	}
	if role == "station" { // the devices come by WebSocket, whose address they know
		args = append(args, "--mqtt", "127.0.0.1:0="+brokerGroup)
	}
	if role == "hub" { // so that one which has been away needs a snapshot
		args = append(args, "--log-size", "512k")
	}
	p.launch(func(int) []string { return args })
}

// ready waits until a server has said so, in any life.
func (p *process) ready(ctx context.Context) error {
	for !p.wasReady.Load() {
		if !bell.Sleep(ctx, 20*time.Millisecond) {
			return fmt.Errorf("%s never became ready: %s", p.name, p.lastWords())
		}
	}
	return nil
}

func (c *cluster) adminCreds() string { return filepath.Join(c.dir, c.hubs[0], "admin.creds") }

// dial connects the admin to the first of some servers that answers, past the proxies.
func (c *cluster) dial(ctx context.Context, servers ...*machine) (*baton.Client, error) {
	config := baton.Config{Creds: c.adminCreds()}
	for _, m := range servers {
		config.Stations = append(config.Stations, m.direct)
	}
	return baton.Dial(ctx, config)
}

// transient is the client that also visits hubs.
const transient = "client4"

// startClient gives each roaming client another lease, and every other one a state directory.
func (c *cluster) startClient(ctx context.Context, i int, name string) error {
	creds := filepath.Join(c.dir, name+".creds")
	token, err := c.admin.CreateToken(ctx, baton.TokenConfig{Name: name, Role: "user", Allow: []string{"lock:*", "group:*", "auction:*", "agent:step"}})
	if err != nil {
		return err
	}
	config := baton.Config{Creds: creds, Stations: []string{c.hubMachines[0].direct}}
	if _, err := baton.Login(ctx, token, config); err != nil {
		return err
	}
	user, err := baton.Dial(ctx, config)
	if err != nil {
		return err
	}
	defer user.Close()
	for _, group := range history.Groups {
		if err := user.Group(group).Join(ctx); err != nil {
			return err
		}
	}
	var stations []*machine
	for _, site := range c.sites {
		stations = append(stations, c.machinesAt(site)...)
	}
	if slices.Contains(pythons, name) {
		return c.startPython(ctx, name, rotated(stations, i))
	}
	args := []string{
		filepath.Join(c.programs, "client"), "-name", name, "-creds", creds, "-history", c.events.Path, "-store", c.store,
		"-sites", strings.Join(c.sites, ","), "-ttl", fmt.Sprint(2+i%4, "s"), "-haste", fmt.Sprint(c.haste),
	}
	if name == resident {
		args, stations = append(args, "-resident"), c.siteMachines
	}
	if name == transient {
		args, stations = append(args, "-transient"), append(stations, c.hubMachines...)
	}
	if args = append(args, "-stations", strings.Join(rotated(stations, i), ",")); i%2 == 0 {
		args = append(args, "-state", name)
	}
	c.seated(name).launch(func(life int) []string { return append(slices.Clip(args), "-life", fmt.Sprint(life)) })
	return nil
}
