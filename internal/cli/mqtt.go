package cli

import (
	"log/slog"
	"net"
	"strings"

	"github.com/spf13/pflag"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/door/mqtt"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/role/station"
	"github.com/baton/baton/internal/rules/group"
)

type mqttFlags struct {
	listeners []string
	lent      string
}

func (f *mqttFlags) add(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.listeners, "mqtt", nil,
		"be an MQTT broker for a group, as `ADDR=GROUP`; plain://ADDR=GROUP also takes other machines without TLS; may be repeated")
	flags.StringVar(&f.lent, "mqtt-as", "", "let MQTT clients that give no password act as the identity `NAME`")
}

// mqttListener is one --mqtt.
type mqttListener struct {
	address, group string
	plain          bool
}

func parseMQTTListener(text string) (l mqttListener, err error) {
	rest, plain := strings.CutPrefix(strings.TrimSpace(text), "plain://")
	address, name, _ := strings.Cut(rest, "=")
	l = mqttListener{address: strings.TrimSpace(address), group: strings.TrimSpace(name), plain: plain}
	if _, _, err := net.SplitHostPort(l.address); err != nil || l.group == "" || strings.Contains(l.address, "/") {
		return l, fault.Usage.Errorf("--mqtt %q is not HOST:PORT=GROUP; write it as in --mqtt 127.0.0.1:1883=fleet", text)
	}
	if (group.Ref{Name: l.group}).BuiltIn() {
		return l, fault.Usage.Errorf("the group %q is built in, and cannot be an MQTT broker; name another", l.group)
	}
	return l, names.Check("group", l.group)
}

// doors returns the doors that a station's flags ask for, and adds their ports to the node's.
func (f *serverFlags) doors(log *slog.Logger) (station.Doors, error) {
	if len(f.mqtt.listeners) == 0 {
		if f.mqtt.lent != "" {
			return nil, fault.Usage.Errorf("--mqtt-as is for MQTT's clients; add --mqtt ADDR=GROUP")
		}
		return Doors, nil
	}
	if err := names.Check("identity", f.mqtt.lent); err != nil && f.mqtt.lent != "" {
		return nil, err
	}
	var door *mqtt.Door // no port serves until the station has been made
	config := mqtt.Config{Lent: f.mqtt.lent, Proxied: f.port.PublicURL != "", Log: log}
	for _, text := range f.mqtt.listeners {
		l, err := parseMQTTListener(text)
		if err != nil {
			return nil, err
		}
		config.Groups = append(config.Groups, l.group)
		serve := func(conn net.Conn) { door.Serve(conn, l.group, l.plain) }
		f.port.Sides = append(f.port.Sides, node.Side{Flag: "--mqtt", Listen: l.address, Serve: serve})
	}
	return func(s *station.Station) []station.Door {
		door = mqtt.New(s, config)
		return append(Doors(s), station.Door{Routes: door.Routes, Run: door.Run})
	}, nil
}
